"""The detection operators: their tensors, and each as PyTorch, ONNX and opwright write it."""

import itertools
from typing import Any

import numpy as np
import opwright
import torch
from torch.nn import functional

Workload = dict[str, Any]
Tensors = dict[str, torch.Tensor]


def uniform(low: float, high: float, *shape: int) -> torch.Tensor:
    return torch.empty(shape).uniform_(low, high)


class Family:
    """`graph` is an `in_onnxruntime.Graph`, whose inputs have the names of the tensors."""

    operator: str
    output_count = 1

    def __init__(self, line: Workload) -> None:
        self.line = line

    def tensors(self) -> Tensors:
        """In the operator's order."""
        dtype = getattr(torch, self.line.get("dtype", "float32"))
        made = {k: t.to(dtype) if t.is_floating_point() else t for k, t in self.make().items()}
        if self.line.get("channels_last"):
            made["x"] = made["x"].contiguous(memory_format=torch.channels_last)
        return made

    def make(self) -> Tensors:
        raise NotImplementedError

    def in_torch(self, given: Tensors) -> Any:
        raise NotImplementedError

    def in_opwright(self, given: dict[str, Any]) -> Any:
        raise NotImplementedError

    def in_onnx(self, graph: Any) -> str:
        raise NotImplementedError

    def attributes(self) -> dict[str, Any]:
        """Of opwright's node."""
        return {}


class Nms(Family):
    """The first output of each contestant but ONNX Runtime is the number of detections."""

    operator = "EfficientNMS_TRT"
    output_count = 4

    def attributes(self) -> dict[str, Any]:
        return {
            "score_threshold": float(self.line.get("score_threshold", 0.25)),
            "iou_threshold": float(self.line.get("iou_threshold", 0.5)),
            "max_output_boxes": self.line.get("max_output_boxes", 100),
        }

    def make(self) -> Tensors:
        line = self.line
        images, boxes, classes = line["batch"], line["boxes"], line["classes"]
        objects, hits = line.get("objects", 0), line.get("hits_per_object", 1)
        centres, sides = uniform(0, 640, images, boxes, 2), uniform(8, 200, images, boxes, 2)
        scores = (1.8 * torch.randn(images, boxes, classes) - 11.5).sigmoid()
        for image in range(images):
            found = torch.randperm(boxes)[: objects * hits].view(objects, hits)
            low, high = line.get("object_side", (20, 250))
            side, jitter = uniform(low, high, objects, 1, 2), torch.randn(2, objects, hits, 2)
            centres[image, found] = uniform(0, 640, objects, 1, 2) + 0.02 * jitter[0] * side
            sides[image, found] = side * (1 + 0.04 * jitter[1])
            labels = torch.randint(classes, (objects, 1))
            scores[image, found, labels] = uniform(0.3, 0.95, objects, hits)
        corners = torch.cat([centres - sides / 2, centres + sides / 2], -1)
        if line.get("boxes_per_class"):
            corners = corners[:, :, None] + torch.randn(images, boxes, classes, 4)
        return {"boxes": corners, "scores": scores}

    def in_torch(self, given: Tensors) -> Any:
        from torchvision.ops import batched_nms

        least, iou, most = self.attributes().values()
        kept = []
        for boxes, scores in zip(given["boxes"], given["scores"], strict=True):
            at, label = (scores >= least).nonzero().unbind(1)
            chosen = boxes[at, label] if boxes.ndim == 3 else boxes[at]
            kept.append(batched_nms(chosen.float(), scores[at, label].float(), label, iou)[:most])
        return torch.tensor([[len(each)] for each in kept], device=given["boxes"].device), kept

    def in_opwright(self, given: dict[str, Any]) -> Any:
        return opwright.nms(**given, **self.attributes())

    def in_onnx(self, graph: Any) -> str:
        """It has no box for each class, and leaves sorting the classes together to the model."""
        least, iou, most = self.attributes().values()
        scores = graph.add("Transpose", "scores", perm=[0, 2, 1])
        limits = [most], np.array([iou], np.float32), np.array([least], np.float32)
        return str(graph.add("NonMaxSuppression", "boxes", scores, *limits))


class DeformableAttention(Family):
    operator = "MultiscaleDeformableAttnPlugin_TRT"

    def make(self) -> Tensors:
        line, sides = self.line, torch.tensor(self.line["levels"], dtype=torch.int32)
        sizes = sides.prod(1)
        if "queries" in line:
            origins = torch.rand(line["batch"], line["queries"], 2)
        else:
            pixels = [torch.cartesian_prod(*map(torch.arange, side)) for side in line["levels"]]
            centres = [(each + 0.5) / side for each, side in zip(pixels, sides, strict=True)]
            origins = torch.cat(centres).flip(1).expand(line["batch"], -1, -1)
        shape = (*origins.shape[:2], line["heads"], len(sides), line["points"])
        offsets = 3 * torch.randn(*shape, 2) / sides.flip(1)[:, None]
        return {
            "value": torch.randn(line["batch"], int(sizes.sum()), line["heads"], line["head_size"]),
            "spatial_shapes": sides,
            "level_start_index": (sizes.cumsum(0) - sizes).int(),
            "sampling_locations": (origins[:, :, None, None, None] + offsets).contiguous(),
            "attention_weights": torch.randn(shape).flatten(3).softmax(3).view(shape),
        }

    def levels(self) -> list[tuple[int, int, int]]:
        """The start, the height and the width of each."""
        starts = itertools.accumulate((h * w for h, w in self.line["levels"]), initial=0)
        return [(start, h, w) for start, (h, w) in zip(starts, self.line["levels"], strict=False)]

    def in_torch(self, given: Tensors) -> Any:
        planes = given["value"].permute(0, 2, 3, 1).flatten(0, 1)
        grids = (2 * given["sampling_locations"] - 1).transpose(1, 2).flatten(0, 1)
        samples = [
            functional.grid_sample(
                planes[..., start : start + h * w].unflatten(2, (h, w)).contiguous(),
                grids[:, :, level],
                align_corners=False,
            )
            for level, (start, h, w) in enumerate(self.levels())
        ]
        weights = given["attention_weights"].transpose(1, 2).flatten(0, 1).flatten(2)[:, None]
        sums = (torch.cat(samples, 3) * weights).sum(3).unflatten(0, (len(given["value"]), -1))
        return sums.permute(0, 3, 1, 2).contiguous()

    def in_opwright(self, given: dict[str, Any]) -> Any:
        return opwright.deformable_attention(**given)

    def in_onnx(self, graph: Any) -> str:
        line = self.line
        planes, size = line["batch"] * line["heads"], line["head_size"]
        value = graph.add("Transpose", "value", perm=[0, 2, 3, 1])
        one = graph.add("CastLike", 1.0, "value")
        grids = graph.add("Sub", graph.add("Add", "sampling_locations", "sampling_locations"), one)
        grids = graph.add("Transpose", grids, perm=[3, 0, 2, 1, 4, 5])
        samples = []
        for level, (start, h, w) in enumerate(self.levels()):
            image = graph.add("Slice", value, [start], [start + h * w], [3])
            grid = graph.add("Gather", grids, level)
            samples.append(
                graph.add(
                    "GridSample",
                    graph.add("Reshape", image, [planes, size, h, w]),
                    graph.add("Reshape", grid, [planes, -1, line["points"], 2]),
                )
            )
        weights = graph.add("Transpose", "attention_weights", perm=[0, 2, 1, 3, 4])
        weights = graph.add("Reshape", weights, [planes, 1, -1, len(samples) * line["points"]])
        sums = graph.add(
            "ReduceSum", graph.add("Mul", graph.add("Concat", *samples, axis=3), weights), [3]
        )
        sums = graph.add("Reshape", sums, [line["batch"], line["heads"], size, -1])
        return str(graph.add("Transpose", sums, perm=[0, 3, 1, 2]))


class DeformableConvolution(Family):
    """3 x 3, with a padding of 1."""

    operator = "ModulatedDeformConv2d"

    def attributes(self) -> dict[str, Any]:
        return {
            "stride": self.line.get("stride", [1, 1])[::-1],
            "padding": [1, 1],
            "group": self.line.get("group", 1),
            "deformable_group": self.line.get("deformable_group", 1),
        }

    def make(self) -> Tensors:
        (images, channels, *sides), outputs = self.line["nchw"], self.line["out_channels"]
        stride, _, groups, offset_groups = self.attributes().values()
        sides = [(side - 1) // step + 1 for side, step in zip(sides, stride[::-1], strict=True)]
        return {
            "x": torch.randn(self.line["nchw"]),
            "offset": 1.5 * torch.randn(images, 18 * offset_groups, *sides),
            "mask": torch.rand(images, 9 * offset_groups, *sides),
            "weight": torch.randn(outputs, channels // groups, 3, 3)
            / (9 * channels / groups) ** 0.5,
            "bias": torch.randn(outputs),
        }

    def call(self, function: Any, given: dict[str, Any]) -> Any:
        x, offset, mask, weight, bias = given.values()
        return function(x, offset, weight, bias, self.line.get("stride", 1), 1, 1, mask)

    def in_torch(self, given: Tensors) -> Any:
        from torchvision.ops import deform_conv2d

        return self.call(deform_conv2d, given)

    def in_opwright(self, given: dict[str, Any]) -> Any:
        return self.call(opwright.deform_conv2d, given)

    def in_onnx(self, graph: Any) -> str:
        stride, _, groups, offset_groups = self.attributes().values()
        fields = {"strides": stride[::-1], "group": groups, "offset_group": offset_groups}
        inputs = "x", "weight", "offset", "bias", "mask"
        return str(graph.add("DeformConv", *inputs, pads=[1] * 4, **fields))


class RoiAlign(Family):
    """The average, with half-pixel coordinates."""

    operator = "ROIAlign_TRT"

    def attributes(self) -> dict[str, Any]:
        height, width = self.line["output"]
        ratio = self.line.get("sampling_ratio", 0)
        return {"output_height": height, "output_width": width, "sampling_ratio": ratio}

    def make(self) -> Tensors:
        (images, _, height, width), count = self.line["nchw"], self.line["rois"]
        low, high = self.line["box_pixels"]
        sides = uniform(low, high, count, 2)
        corners = torch.rand(count, 2) * (torch.tensor([width, height]) - sides)
        return {
            "x": torch.randn(self.line["nchw"]),
            "rois": torch.cat([corners, corners + sides], 1),
            "images": torch.arange(count) * images // count,
        }

    def in_torch(self, given: Tensors) -> Any:
        from torchvision.ops import roi_align

        x, rois, images = given.values()
        height, width, ratio = self.attributes().values()
        boxes = torch.cat([images[:, None].to(rois.dtype), rois], 1)
        return roi_align(x, boxes, (height, width), 1.0, ratio, True)

    def in_opwright(self, given: dict[str, Any]) -> Any:
        x, rois, images = given.values()
        height, width, ratio = self.attributes().values()
        return opwright.roi_align(x, rois, (height, width), 1.0, ratio, True, batch_indices=images)

    def in_onnx(self, graph: Any) -> str:
        return str(graph.add("RoiAlign", "x", "rois", "images", **self.attributes()))


FAMILIES: dict[str, type[Family]] = {
    "nms": Nms,
    "deformable_attention": DeformableAttention,
    "deformable_convolution": DeformableConvolution,
    "roi_align": RoiAlign,
}
# The keys that would change the job in a way that these classes do not follow.
OTHER_KEYS = {
    "anchors",
    "centres",
    "sigmoid",
    "scores",
    "class_agnostic",
    "mode",
    "kernel",
    "dilation",
}


def would_crawl(line: Workload) -> bool:
    """torchvision's NMS never stops early, so it is quadratic where every score passes."""
    return line.get("score_threshold") == 0


def family_of(line: Workload) -> Family | None:
    return FAMILIES[line["op"]](line) if line["op"] in FAMILIES else None
