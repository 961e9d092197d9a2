"""`optimize` on the detection operators."""

import importlib
import warnings

import numpy as np
import pytest
from onnx.backend.test.case import node as node_cases
from support import BUILD, attributes, model_of, parse, run

RANDOM = np.random.default_rng(0)
X = RANDOM.standard_normal((2, 4, 9, 11), "f")
CONVOLUTION = {
    "x": X,
    "offset": RANDOM.standard_normal((2, 24, 5, 13), "f"),
    "mask": RANDOM.standard_normal((2, 12, 5, 13), "f"),
    "weight": RANDOM.standard_normal((6, 2, 3, 2), "f"),
    "bias": RANDOM.standard_normal(6, "f"),
}
WINDOW = {
    "strides": [2, 1],
    "pads": [1, 2, 1, 2],
    "dilations": [1, 2],
    "group": 2,
    "offset_group": 2,
}
ROIS = {
    "x": X,
    "rois": np.float32([[1, 2, 15, 9], [-3, 0.5, 8, 20]]),
    "images": np.int64([1, 0]),
}
BINS = {"output_height": 2, "output_width": 3, "spatial_scale": 0.5}


def assert_runs_as(folder, model, feeds, standard, standard_feeds=None):
    """`standard` is a model that ONNX Runtime runs by itself."""
    (want,) = run(standard.SerializeToString(), standard_feeds or feeds)
    (folder.path / "fast.onnx").unlink(missing_ok=True)
    result = folder.optimize(model)
    assert "Left" not in result.report
    np.testing.assert_allclose(run(result.path, feeds)[0], want, atol=1e-4, rtol=1e-4, strict=True)


def deform_conv(names="x weight offset bias mask", **changes):
    inputs = [name.strip("_") for name in names.split()]
    feeds = {name: CONVOLUTION[name] for name in inputs if name}
    return model_of("DeformConv", feeds, inputs, **WINDOW | changes), feeds


def onnx_node_tests():
    with warnings.catch_warnings(action="ignore"):
        for module in ("roialign", "deformconv", "nonmaxsuppression"):
            importlib.import_module(f"{node_cases.__name__}.{module}")
    return [case for case in node_cases._NodeTestCases if "expanded" not in case.name]


def node_tests_of(*op_types):
    cases = [case for case in onnx_node_tests() if case.model.graph.node[0].op_type in op_types]
    assert cases
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


@node_tests_of("RoiAlign", "DeformConv")
def test_onnxs_node_tests(folder, case):
    ((inputs, (want,)),) = case.data_sets
    case.model.ir_version = 10
    result = folder.optimize(case.model)
    assert {name[:4] for name in result.operators} == {"our "}, result.report
    feeds = {value.name: array for value, array in zip(case.model.graph.input, inputs, strict=True)}
    np.testing.assert_allclose(run(result.path, feeds)[0], want, rtol=1e-3, atol=1e-4)


@node_tests_of("NonMaxSuppression")
def test_onnxs_nms_node_tests(folder, case):
    """ONNX limits and sorts each class apart, and suppresses only above the threshold."""
    (((boxes, scores, limit, iou, least), (want,)),) = case.data_sets
    centres = attributes(case.model.graph.node[0]).get("center_point_box", 0)
    feeds = {"boxes": boxes, "scores": np.ascontiguousarray(scores.transpose(0, 2, 1))}
    fields = {
        "iou_threshold": float(np.nextafter(iou.flat[0], np.float32(2))),
        "score_threshold": float(least.flat[0]),
        "box_coding": centres,
    }
    outputs = ["counts", "corners", "best", "classes", "indices"]
    result = folder.optimize(model_of("EfficientNMS_TRT", feeds, None, outputs, **fields))
    counts, _, _, classes, indices = run(result.path, feeds)
    got = [
        [image, label, index]
        for image, (count,) in enumerate(counts)
        for label in range(scores.shape[1])
        for index in indices[image, :count][classes[image, :count] == label][: limit.flat[0]]
    ]
    assert got == want.tolist()


@pytest.mark.parametrize(
    "names", ["x weight offset bias mask", "x weight offset _ mask", "x weight offset"]
)
def test_deform_conv(folder, names):
    model, feeds = deform_conv(names)
    assert_runs_as(folder, model, feeds, model)


@pytest.mark.parametrize("pads", [[0, 1, 2, 3], [2, 4, 0, 0], [1, 0, 1, 4]], ids=str)
def test_deform_conv_whose_ends_are_padded_differently(folder, pads):
    model, feeds = deform_conv(pads=pads)
    assert_runs_as(folder, model, feeds, model)


@pytest.mark.parametrize(
    "opset, fields", [(10, {}), (16, {}), (16, {"mode": "max", "sampling_ratio": 2})]
)
def test_roi_align(folder, opset, fields):
    model = model_of("RoiAlign", ROIS, opset=opset, **BINS, **fields)
    assert_runs_as(folder, model, ROIS, model)


@pytest.mark.parametrize("domain", ["", "TRT", "trt.plugins"])
def test_nvidias_nodes_in_any_domain(folder, domain):
    plugin = {"domain": domain, "plugin_version": "2", "plugin_namespace": ""}
    pairs = {"stride": [1, 2], "padding": [2, 1], "dilation": [2, 1]}  # The width is first.
    model = model_of(
        "ModulatedDeformConv2d", CONVOLUTION, group=2, deformable_group=2, **pairs, **plugin
    )
    assert_runs_as(folder, model, CONVOLUTION, *deform_conv())
    model = model_of("ROIAlign_TRT", ROIS, **BINS, **plugin)
    assert_runs_as(folder, model, ROIS, model_of("RoiAlign", ROIS, **BINS))


@pytest.mark.parametrize("domain", ["mmcv", "mmdeploy"])
def test_mmcvs_nodes(folder, domain):
    fields = {
        "stride": [2, 1],
        "dilation": [1, 2],
        "groups": 2,
        "deform_groups": 2,
        "domain": domain,
    }
    model = model_of("MMCVModulatedDeformConv2d", CONVOLUTION, padding=[1, 2], **fields)
    assert_runs_as(folder, model, CONVOLUTION, *deform_conv())

    standard, feeds = deform_conv("x weight offset")
    padding = [1, 2] if domain == "mmcv" else [1, 1, 2, 2]
    model = model_of(
        "MMCVDeformConv2d", feeds, ["x", "offset", "weight"], padding=padding, **fields
    )
    assert_runs_as(folder, model, feeds, standard)

    feeds = {"x": X, "rois": np.float32(np.column_stack([ROIS["images"], ROIS["rois"]]))}
    model = model_of("MMCVRoiAlign", feeds, domain=domain, aligned=1, mode="avg", **BINS)
    assert_runs_as(folder, model, feeds, model_of("RoiAlign", ROIS, **BINS), ROIS)


def bilinear(planes, y, x):
    """mmcv's `bilinear_interpolate`."""
    height, width = planes.shape[1:]
    if not (-1 <= y <= height and -1 <= x <= width):
        return np.zeros(len(planes))
    rows = np.maximum(1 - abs(np.arange(height) - np.clip(y, 0, height - 1)), 0)
    columns = np.maximum(1 - abs(np.arange(width) - np.clip(x, 0, width - 1)), 0)
    return rows @ planes @ columns


@pytest.mark.parametrize("aligned", [0, 1])
@pytest.mark.parametrize("ratio", [1, 3])
def test_mmcvs_maximum_is_of_whole_samples(folder, aligned, ratio):
    feeds = {"x": X, "rois": np.float32(np.column_stack([ROIS["images"], ROIS["rois"]]))}
    fields = {"aligned": aligned, "mode": "max", "sampling_ratio": ratio, **BINS}
    result = folder.optimize(model_of("MMCVRoiAlign", feeds, domain="mmcv", opset=11, **fields))
    want = np.empty((2, 4, 2, 3))
    for box, row, column in np.ndindex(2, 2, 3):
        left, top, right, bottom = np.float64(ROIS["rois"][box]) * 0.5 - 0.5 * aligned
        steps = (np.arange(ratio) + 0.5) / ratio
        ys, xs = (
            top + (row + steps) * (bottom - top) / 2,
            left + (column + steps) * (right - left) / 3,
        )
        samples = [bilinear(X[ROIS["images"][box]], y, x) for y in ys for x in xs]
        want[box, :, row, column] = np.max(samples, 0)
    np.testing.assert_allclose(run(result.path, feeds)[0], want, atol=1e-5)


@pytest.mark.parametrize(
    "op_type, shape",
    [
        ("MMCVMultiScaleDeformableAttention", (1, 1, 2)),
        ("MultiscaleDeformableAttnPlugin_TRT", (1, 1, 2, 1)),
    ],
)
def test_attention_plugins(folder, op_type, shape):
    feeds = {
        "value": np.float32([1, 10, 2, 20]).reshape(1, 2, 2, 1),
        "sides": np.int64([[1, 2]]),
        "starts": np.int64([0]),
        "locations": np.float32([0.75, 0.5, 0.5, 0.5]).reshape(1, 1, 2, 1, 1, 2),
        "weights": np.float32([3, 2]).reshape(1, 1, 2, 1, 1),
    }
    (got,) = run(folder.optimize(model_of(op_type, feeds, domain="mmdeploy")).path, feeds)
    np.testing.assert_array_equal(got, np.float32([6, 30]).reshape(shape), strict=True)


def test_nms_in_a_function_keeps_its_output_types(folder):
    model = parse("""
        g (float16[1, 2, 4] boxes, float16[1, 2, 1] scores)
            => (int32[1, 1] n, float16[1, 2, 4] b, float16[1, 2] s, int32[1, 2] c) {
          n, b, s, c = local.Detect(boxes, scores)
        }
        <domain: "local", opset_import: ["": 18, "mine": 1]>
        Detect (boxes, scores) => (n, b, s, c) {
          n, b, s, c = mine.EfficientNMS_TRT<max_output_boxes = 2, score_threshold = 0,
                                             background_class = [-1]>(boxes, scores)
        }""")
    feeds = {
        "boxes": np.float16([[[0, 0, 4, 4], [0, 0, 4, 3]]]),
        "scores": np.float16([[[0.25], [0.5]]]),
    }
    count, _, scores, _ = run(folder.optimize(model).path, feeds)
    assert (count.tolist(), scores.tolist()) == ([[1]], [[0.5, 0]])


@pytest.mark.parametrize("runtime", ["onnxruntime", "tensorrt"])
def test_a_mask_is_made_only_for_tensorrt(folder, runtime):
    model, feeds = deform_conv("x weight offset")
    result = folder.optimize(model, runtime)
    node = result.node("ModulatedDeformConv2d")
    assert all(node.input) == (runtime == "tensorrt")
    if runtime == "tensorrt":
        assert attributes(node)["plugin_namespace"] == b"opwright"
        for library in sorted(BUILD.glob("lib/tensorrt-*/libopwright_tensorrt.so"))[:1]:
            folder.opwright("doctor", result.path, "--library", library)
    result.check(feeds=feeds, tolerance=1e-4)


@pytest.mark.parametrize(
    "model, reason",
    [
        (model_of("RoiAlign", ROIS | {"x": np.float64(X)}), "no kernel for float64"),
        (model_of("RoiAlign", ROIS, output_height=40000), "from 1 to 32768 bins"),
        (
            model_of("MMCVRoiAlign", ROIS, ["x", "rois"], domain="mmcv", mode="max"),
            "depends on the box",
        ),
        (model_of("ROIAlign_TRT", ROIS, plugin_namespace="mine"), "asks for a plugin by namespace"),
        (model_of("ROIAlign_TRT", ROIS, plugin_version="7"), "no such version"),
        (model_of("ROIAlign_TRT", ROIS, ["x", "rois"]), "inputs of NVIDIA's plugin"),
        (model_of("ROIAlign_TRT", ROIS, mode="avg"), "'mode' is not one integer"),
        (model_of("BatchedNMS_TRT", ROIS, domain="mine"), "older NMS plugins"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_would_change_is_left_with_its_reason(folder, model, reason):
    result = folder.optimize(model)
    assert reason in result.report
    assert result.model.graph.node == model.graph.node


def test_a_users_plugin_of_a_builtins_name_keeps_its_nodes(folder):
    model = model_of(
        "ROIAlign_TRT", ROIS, domain="ai.opwright", plugin_namespace="", plugin_version="2"
    )
    assert folder.optimize(model, "tensorrt").model.graph.node == model.graph.node
