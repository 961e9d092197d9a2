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
from onnx_exports import EXPORTERS, Subject  # noqa: E402
from transformers.models.rt_detr.modeling_rt_detr import MultiScaleDeformableAttention  # noqa: E402

OURS = "our MultiscaleDeformableAttnPlugin_TRT"


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("make", detectors.ATTENTIONS, ids=lambda make: make.__name__)
def test_every_attention_is_replaced(folder, make, exporter):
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


class Attention(MultiScaleDeformableAttention):
    def forward(self, value, locations, weights):
        return super().forward(value, None, [(2, 3), (3, 2)], None, locations, weights, 1)


def set_attribute(op_type, name, value):
    def change(nodes):
        node = next(node for node in nodes if node.op_type == op_type)
        next(item for item in node.attribute if item.name == name).CopyFrom(
            onnx.helper.make_attribute(name, value)
        )

    return change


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
        (set_attribute("Transpose", "perm", [0, 1, 2]), 0),
    ],
)
def test_a_near_miss_keeps_its_meaning(folder, change, replaced):
    shapes = {"value": (2, 12, 2, 3), "locations": (2, 2, 2, 2, 2, 2), "weights": (2, 2, 2, 2, 2)}
    inputs = {name: torch.rand(shape) for name, shape in shapes.items()}
    source = folder.path / "exported.onnx"
    Subject(Attention(), inputs, {}).export(source, exporter="torchscript", opset=18, dynamic=False)
    model = onnx.load(source)
    change(model.graph.node)
    result = folder.optimize(model)
    assert result.operators[OURS] == replaced
    assert replaced or "GridSample: " in result.report
    result.check(feeds={name: value.numpy() for name, value in inputs.items()})
