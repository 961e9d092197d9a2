"""The detection operators as typed functions, with the conventions of `_functions`."""

import sys
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from opwright._arrays import Array, Arrays, ArrayT, arrays_like

BoxCoding = Literal["corners", "centre_and_size"]
Sides = int | Sequence[int]


class Detections(NamedTuple):
    """Each image has `max_output_boxes` rows, best first. Those past its count are zeros."""

    counts: Any
    """int32 (N, 1)."""
    boxes: Any
    """As corners."""
    scores: Any
    classes: Any
    indices: Any
    """Which of the B boxes each detection is."""


def nms(
    boxes: Array,
    scores: Array,
    *,
    score_threshold: float = 0.5,
    iou_threshold: float = 0.5,
    max_output_boxes: int = 100,
    anchors: Array | None = None,
    box_coding: BoxCoding = "corners",
    background_class: int | None = None,
    sigmoid: bool = False,
    class_agnostic: bool = False,
) -> Detections:
    """Greedy NMS of `boxes`, which are (N, B, 4) or (N, B, C, 4), with `scores` (N, B, C).

    With `anchors`, which are (N, B, 4) or (1, B, 4), the boxes are relative to them. `sigmoid` says
    that the scores are logits.
    """
    arrays = arrays_like(boxes)
    outputs = arrays.call(
        "EfficientNMS_TRT",
        *_adopted(arrays, boxes, scores, anchors),
        score_threshold,
        iou_threshold,
        max_output_boxes,
        -1 if background_class is None else background_class,
        1 if sigmoid else 0,
        1 if class_agnostic else 0,
        _position("box_coding", box_coding, ("corners", "centre_and_size")),
        5,
    )
    return Detections(*outputs)


def deformable_attention(
    value: ArrayT,
    spatial_shapes: Array,
    level_start_index: Array,
    sampling_locations: Array,
    attention_weights: Array,
) -> ArrayT:
    """Sums weighted samples of `value` (N, pixels, heads, head size), to (N, Q, heads, head size).

    `spatial_shapes` has the height and the width of each level, and `level_start_index` its first
    pixel. `sampling_locations` is (N, Q, heads, levels, points, 2), of (x, y) in [0, 1].
    """
    arrays = arrays_like(value)
    inputs = (value, spatial_shapes, level_start_index, sampling_locations, attention_weights)
    output: ArrayT = arrays.call("MultiscaleDeformableAttnPlugin_TRT", *_adopted(arrays, *inputs))
    return output


def deform_conv2d(
    input: ArrayT,
    offset: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Sides = 1,
    padding: Sides = 0,
    dilation: Sides = 1,
    mask: Array | None = None,
) -> ArrayT:
    """As `torchvision.ops.deform_conv2d`: the shapes give the numbers of groups."""
    arrays = arrays_like(input)
    x, moves, scales, taps, shifts = _adopted(arrays, input, offset, mask, weight, bias)
    # Shapes that give no whole number of groups are left for the operator's rules to name.
    groups = offset_groups = 1
    if x.ndim == moves.ndim == taps.ndim == 4 and 0 not in taps.shape[1:]:
        groups = max(x.shape[1] // taps.shape[1], 1)
        offset_groups = max(moves.shape[1] // (2 * taps.shape[2] * taps.shape[3]), 1)
    output: ArrayT = arrays.call(
        "ModulatedDeformConv2d",
        x,
        moves,
        scales,
        taps,
        shifts,
        _pair("stride", stride)[::-1],  # The operator has the width first.
        _pair("padding", padding)[::-1],
        _pair("dilation", dilation)[::-1],
        groups,
        offset_groups,
    )
    return output


def roi_align(
    input: ArrayT,
    boxes: Array | Sequence[Array],
    output_size: Sides,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    batch_indices: Array | None = None,
    mode: Literal["avg", "max"] = "avg",
) -> ArrayT:
    """As `torchvision.ops.roi_align`, from (N, C, H, W) to (R, C, height, width).

    `boxes` is (R, 5) of (image, x1, y1, x2, y2), or a list with (L, 4) for each image. With
    `batch_indices` it is (R, 4), which saves taking it apart.
    """
    arrays = arrays_like(input)
    if batch_indices is None:
        rois, images = _rois_and_images(arrays, input, boxes)
    else:
        rois, images = _adopted(arrays, boxes, batch_indices)
    output: ArrayT = arrays.call(
        "ROIAlign_TRT",
        arrays.adopt(input),
        rois,
        images,
        1 if aligned else 0,
        _position("mode", mode, ("max", "avg")),
        *_pair("output_size", output_size),
        max(sampling_ratio, 0),
        spatial_scale,
    )
    return output


def _rois_and_images(arrays: Arrays, like: Array, boxes: Any) -> tuple[Any, Any]:
    # These functions have the same names in all three libraries.
    is_tensor = hasattr(like, "__torch_function__")
    library = sys.modules["torch" if is_tensor else type(arrays.adopt(like)).__module__]
    if isinstance(boxes, list | tuple):
        parts = _adopted(arrays, *boxes)
        if not parts or any(part.ndim != 2 for part in parts):
            raise ValueError("a list of boxes must have an array of (L, 4) for each image")
        images = [library.full_like(p[:, 0], i, dtype=library.int32) for i, p in enumerate(parts)]
        return library.concatenate(parts), library.concatenate(images)
    table = arrays.adopt(boxes)
    if table.ndim != 2 or table.shape[1] != 5:
        raise ValueError(f"without batch_indices, boxes must be (R, 5), not {tuple(table.shape)}")
    return table[:, 1:], table[:, 0].int() if is_tensor else table[:, 0].astype("int32")


def _adopted(arrays: Arrays, *given: Any) -> list[Any]:
    return [None if array is None else arrays.adopt(array) for array in given]


def _pair(name: str, sides: Any) -> list[int]:
    pair = list(sides) if hasattr(sides, "__len__") else [sides, sides]
    if len(pair) != 2:
        raise ValueError(f"{name} must be a number or (height, width), but is {sides!r}")
    return pair


def _position(name: str, chosen: str, choices: tuple[str, str]) -> int:
    if chosen not in choices:
        raise ValueError(f"{name} must be {choices[0]!r} or {choices[1]!r}, but is {chosen!r}")
    return choices.index(chosen)
