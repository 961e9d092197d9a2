"""Deformable attention as `transformers` writes it, from both of PyTorch's exporters."""

import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import run

REASON = "`make test-models` installs PyTorch and runs these"
torch = pytest.importorskip("torch", reason=REASON)
pytest.importorskip("transformers", reason=REASON)
sys.path.append(str(Path(__file__).parents[1] / "python"))

import detectors  # noqa: E402
from onnx_exports import EXPORTERS, IMAGE_AXES, Subject  # noqa: E402
from transformers.models.rt_detr.modeling_rt_detr import MultiScaleDeformableAttention  # noqa: E402
from transformers.models.rt_detr_v2.modeling_rt_detr_v2 import multi_scale_deformable_attention_v2  # noqa: E402

OURS = "our MultiscaleDeformableAttnPlugin_TRT"


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("make", detectors.ATTENTIONS, ids=lambda make: make.__name__)
def test_every_attention_is_replaced(folder, monkeypatch, make, exporter):
    # The newer exporter has no translation for RT-DETRv2's assertions.
    monkeypatch.setenv("TRANSFORMERS_DISABLE_TORCH_CHECK", "1")
    model, images = detectors.build(make)
    source = folder.path / "model.onnx"
    Subject(model, {"images": images}, {"images": {0: "batch"}}).export(
        source, exporter=exporter, opset=18, dynamic=True
    )
    result = folder.optimize(source)
    counts = result.operators
    assert (counts[OURS], counts["GridSample"]) == (detectors.ATTENTIONS[make], 0), result.report
    onnx.checker.check_model(result.path)
    with torch.no_grad():
        want = model(images).numpy()
    (got,) = run(result.path, {"images": images.numpy()})
    np.testing.assert_allclose(got, want, rtol=1e-3, atol=1e-3)
    result.check(tolerance=1e-3, batch=3)


@pytest.mark.parametrize(
    "make, exporter",
    [
        (detectors.rt_detr, "dynamo"),
        (detectors.rt_detr, "torchscript"),
        (detectors.d_fine, "torchscript"),
        (detectors.deformable_detr, "torchscript"),
    ],
    ids=lambda each: getattr(each, "__name__", each),
)
def test_the_levels_may_have_dynamic_sizes(folder, make, exporter):
    model, images = detectors.build(make)
    source = folder.path / "model.onnx"
    Subject(model, {"images": images}, {"images": IMAGE_AXES}).export(
        source, exporter=exporter, opset=18, dynamic=True
    )
    result = folder.optimize(source)
    counts = result.operators
    assert (counts[OURS], counts["GridSample"]) == (detectors.ATTENTIONS[make], 0), result.report
    onnx.checker.check_model(result.path)
    result.check(tolerance=1e-3, batch=2, height=128, width=192)
    result.check(tolerance=1e-3, batch=1, height=192, width=128)


class Attention(MultiScaleDeformableAttention):
    def forward(self, value, locations, weights):
        return super().forward(value, None, [(2, 3), (3, 2)], None, locations, weights, 1)


class FlatAttention(torch.nn.Module):
    def forward(self, value, locations, weights):
        flat = locations.flatten(3, 4), weights.flatten(3, 4)
        return multi_scale_deformable_attention_v2(value, [(2, 3), (3, 2)], *flat, [2, 2])


class ResizedAttention(MultiScaleDeformableAttention):
    """Its levels have the sizes of two more inputs."""

    def forward(self, value, locations, weights, first, second):
        sides = [first.shape, second.shape]
        return super().forward(value, None, sides, None, locations, weights, 1)


class ResizedFlatAttention(torch.nn.Module):
    def forward(self, value, locations, weights, first, second):
        flat = locations.flatten(3, 4), weights.flatten(3, 4)
        return multi_scale_deformable_attention_v2(
            value, [first.shape, second.shape], *flat, [1, 3]
        )


SHAPES = {"value": (2, 12, 2, 3), "locations": (2, 2, 2, 2, 2, 2), "weights": (2, 2, 2, 2, 2)}


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("module", [ResizedAttention, ResizedFlatAttention])
def test_one_model_serves_levels_of_any_size(folder, module, exporter):
    shapes = SHAPES | {"value": (2, 26, 2, 3), "first": (4, 5), "second": (3, 2)}
    axes = {name: {} for name in shapes} | {
        "value": {1: "pixels"},
        "first": {0: "a", 1: "b"},
        "second": {0: "c", 1: "d"},
    }
    source = folder.path / "model.onnx"
    inputs = {name: torch.rand(shape) for name, shape in shapes.items()}
    Subject(module(), inputs, axes).export(source, exporter=exporter, opset=18, dynamic=True)
    result = folder.optimize(source)
    counts = result.operators
    assert (counts[OURS], counts["GridSample"], counts["Transpose"]) == (1, 0, 0), result.report
    locations = {"locations": inputs["locations"].numpy()}
    result.check(feeds=locations, pixels=26, a=4, b=5, c=3, d=2)
    result.check(feeds=locations, pixels=41, a=2, b=3, c=5, d=7)


def set_attribute(op_type, name, value):
    def change(nodes):
        node = next(node for node in nodes if node.op_type == op_type)
        next(item for item in node.attribute if item.name == name).CopyFrom(
            onnx.helper.make_attribute(name, value)
        )

    return change


def skip_first_swap(nodes):
    orders = (node.attribute[0].ints for node in nodes if node.op_type == "Transpose")
    next(order for order in orders if order[:3] == [0, 2, 1]).sort()


def exchange_inputs(op_type, position):
    def change(nodes):
        first, second = (node for node in nodes if node.op_type == op_type)
        first.input[position], second.input[position] = (
            second.input[position],
            first.input[position],
        )

    return change


@pytest.mark.parametrize(
    "change, replaced",
    [
        (lambda nodes: None, 1),
        (exchange_inputs("GridSample", 0), 1),  # The levels are then in another order.
        (exchange_inputs("GridSample", 1), 0),
        (set_attribute("GridSample", "align_corners", 1), 0),
        (set_attribute("GridSample", "padding_mode", "border"), 0),
        (skip_first_swap, 0),
    ],
)
@pytest.mark.parametrize("module", [Attention, FlatAttention])
def test_a_near_miss_keeps_its_meaning(folder, module, change, replaced):
    inputs = {name: torch.rand(shape) for name, shape in SHAPES.items()}
    source = folder.path / "exported.onnx"
    Subject(module(), inputs, {}).export(source, exporter="torchscript", opset=18, dynamic=False)
    model = onnx.load(source)
    change(model.graph.node)
    result = folder.optimize(model)
    assert result.operators[OURS] == replaced
    assert replaced or "GridSample: " in result.report
    result.check(feeds={name: value.numpy() for name, value in inputs.items()})
