"""The built-in operators as typed functions.

Channels come first in a shape, and its strides say whether memory is channels last. A result is a
new array of the same kind, device and memory format as the first argument.
"""

from typing import Any, Literal, overload

from opwright import _native
from opwright._arrays import Array, Arrays, ArrayT, arrays_like
from opwright._fused_norms import CHANNELS_FIRST, Activation, Steps, fused_group_norm

Reduction = Literal["none", "add", "mul", "min", "max", "mean"]


def group_norm(
    x: ArrayT,
    groups: int,
    gamma: Array | None = None,
    beta: Array | None = None,
    *,
    epsilon: float = 1e-5,
    activation: Activation = None,
    process_group: Any = None,
) -> ArrayT:
    """Normalises groups of the channels of `x`, which is (N, C, ...).

    Then multiplies each channel by `gamma`, adds `beta`, and applies `activation`. With a
    `process_group`, `x` is this process's share of the pixels, as for `fused_group_norm`.
    """
    if _needs_fused(activation, process_group):
        return fused_group_norm(
            x,
            groups,
            gamma,
            beta,
            epsilon=epsilon,
            activation=activation,
            process_group=process_group,
        )
    arrays = arrays_like(x)
    y: ArrayT = arrays.call(
        "GroupNorm",
        *_norm_inputs(arrays, x, gamma, beta),
        *_norm_attributes(groups, epsilon, activation),
    )
    return y


@overload
def skip_group_norm(
    x: ArrayT,
    skip: Array,
    groups: int,
    gamma: Array | None = None,
    beta: Array | None = None,
    *,
    bias: Array | None = None,
    epsilon: float = 1e-5,
    activation: Activation = None,
    process_group: Any = None,
    return_sum: Literal[False] = False,
) -> ArrayT: ...


@overload
def skip_group_norm(
    x: ArrayT,
    skip: Array,
    groups: int,
    gamma: Array | None = None,
    beta: Array | None = None,
    *,
    bias: Array | None = None,
    epsilon: float = 1e-5,
    activation: Activation = None,
    process_group: Any = None,
    return_sum: Literal[True],
) -> tuple[ArrayT, ArrayT]: ...


def skip_group_norm(
    x: ArrayT,
    skip: Array,
    groups: int,
    gamma: Array | None = None,
    beta: Array | None = None,
    *,
    bias: Array | None = None,
    epsilon: float = 1e-5,
    activation: Activation = None,
    process_group: Any = None,
    return_sum: bool = False,
) -> ArrayT | tuple[ArrayT, ArrayT]:
    """`group_norm` of `x + skip + bias`; with `return_sum`, the pair of that and the sum.

    `skip` has the shape of `x`, or is (N, C) or (N, C, 1, ...). `bias` is (C,).
    """
    arrays = arrays_like(x)
    adopted = arrays.adopt(skip)
    # The operator also takes ONNX Runtime's (N, 1, 1, C), which here would look like one row.
    if adopted.ndim == 4 and adopted.shape != x.shape and adopted.shape[3] != 1:
        raise ValueError(
            f"skip is {tuple(adopted.shape)}, but must be {tuple(x.shape)} as x is,"
            " or (N, C) or (N, C, 1, ...)"
        )
    if _needs_fused(activation, process_group):
        if adopted.shape != x.shape and all(extent == 1 for extent in adopted.shape[2:]):
            adopted = adopted.reshape(adopted.shape[:2])
        steps: Steps = {"skip": adopted, "bias": bias, "epsilon": epsilon, "activation": activation}
        if return_sum:
            return fused_group_norm(
                x, groups, gamma, beta, return_sum=True, process_group=process_group, **steps
            )
        return fused_group_norm(x, groups, gamma, beta, process_group=process_group, **steps)
    outputs: list[ArrayT] = arrays.call(
        "SkipGroupNorm",
        *_norm_inputs(arrays, x, gamma, beta),
        adopted,
        None if bias is None else arrays.adopt(bias),
        *_norm_attributes(groups, epsilon, activation),
        2 if return_sum else 1,
    )
    return (outputs[0], outputs[1]) if return_sum else outputs[0]


def crop_and_resize(feature_maps: ArrayT, rois: Array, size: tuple[int, int]) -> ArrayT:
    """Samples boxes of (N, C, H, W) bilinearly, to (N, B, C, height, width).

    `rois` is float32 (N, B, 4), of (y1, x1, y2, x2) in [0, 1]. `size` is (height, width).
    """
    if not hasattr(size, "__len__") or len(size) != 2:
        raise ValueError(f"size must be (height, width), but is {size!r}")
    arrays = arrays_like(feature_maps)
    crops: ArrayT = arrays.call(
        "CropAndResizeDynamic", arrays.adopt(feature_maps), arrays.adopt(rois), *size
    )
    return crops


def scatter_elements(
    data: ArrayT,
    indices: Array,
    updates: Array,
    *,
    axis: int = 0,
    reduction: Reduction = "none",
    deterministic: bool = False,
) -> ArrayT:
    """A copy of `data` in which each update is combined with the element that its index names.

    An index out of range is a ValueError: at once on the CPU, and on a GPU from a later call on
    that stream or from `check_errors`. `deterministic` makes a GPU give the same bits on every run.
    """
    arrays = arrays_like(data)
    output: ArrayT = arrays.call(
        "ScatterElements",
        arrays.adopt(data),
        arrays.adopt(indices),
        arrays.adopt(updates),
        axis,
        reduction,
        1 if deterministic else 0,
    )
    return output


def gather_scatter(
    data: ArrayT,
    x: Array,
    sources: Array,
    targets: Array,
    weights: Array | None = None,
    *,
    reduction: Reduction = "add",
    include_self: bool = True,
    deterministic: bool = False,
) -> ArrayT:
    """Message passing: for each edge e, `out[targets[e]] += weights[e] * x[sources[e]]`.

    `out` starts as `data`, which has its shape or is one value for each row. `weights` is (E,), or
    (E, heads) for an `x` of (S, heads, ...). Without `include_self`, a row that has edges leaves
    its data out. Indices and `deterministic` are as in `scatter_elements`.
    """
    arrays = arrays_like(data)
    output: ArrayT = arrays.call(
        "GatherScatter",
        arrays.adopt(data),
        arrays.adopt(x),
        arrays.adopt(sources),
        arrays.adopt(targets),
        None if weights is None else arrays.adopt(weights),
        reduction,
        1 if include_self else 0,
        1 if deterministic else 0,
    )
    return output


def check_errors() -> None:
    """Waits for the GPUs that opwright has used, and raises what a kernel has reported."""
    _native.check_used_gpus()


def _norm_inputs(
    arrays: Arrays, x: Array, gamma: Array | None, beta: Array | None
) -> tuple[Any, Any, Any]:
    return (
        arrays.adopt(x),
        None if gamma is None else arrays.adopt(gamma),
        None if beta is None else arrays.adopt(beta),
    )


def _norm_attributes(
    groups: int, epsilon: float, activation: Activation
) -> tuple[int, float, int, int]:
    return groups, epsilon, 0 if activation is None else 1, CHANNELS_FIRST


def _needs_fused(activation: Activation, process_group: Any) -> bool:
    return activation not in (None, "silu") or process_group is not None
