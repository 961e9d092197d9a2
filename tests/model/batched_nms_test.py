"""`optimize` on mmdeploy's TRTBatchedNMS, against a transcription of its CUDA kernels."""

import numpy as np
import onnx
import pytest
from support import model_of, run

FIELDS = {
    "num_classes": 3,
    "background_label_id": -1,
    "iou_threshold": 0.5,
    "score_threshold": 0.25,
    "topk": -1,
    "keep_topk": 12,
    "is_normalized": 0,
    "clip_boxes": 0,
    "return_index": 1,
}


def overlap(a, b):
    sides = np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])
    if not (sides > 0).all():
        return 0
    return sides.prod() / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - sides.prod())


def batched_nms(boxes, scores, fields):
    """Of one image. Both of the plugin's sorts are stable."""
    rows = []
    for label in set(range(scores.shape[1])) - {fields["background_label_id"]}:
        box_class = label % boxes.shape[1]
        corners, own = np.float64(boxes[:, box_class]), scores[:, label]
        passing = sorted(np.flatnonzero(own > fields["score_threshold"]), key=lambda i: -own[i])
        kept = []
        for i in passing[: fields["topk"]] if fields["topk"] > 0 else passing:
            if all(overlap(corners[i], corners[k]) <= fields["iou_threshold"] for k in kept):
                kept.append(i)
        rows += [[*corners[i], own[i], label, box_class * len(boxes) + i] for i in kept]
    rows.sort(key=lambda row: (-row[4], row[5]))
    rows += [[0, 0, 0, 0, 0, -1, -1]] * fields["keep_topk"]
    return rows[: fields["keep_topk"]]


def feeds_of(count, box_classes=1):
    """Small whole numbers make scores tie, and overlaps and scores equal their thresholds."""
    random = np.random.default_rng(count)
    starts = random.integers(3, size=(2, count, box_classes, 2))
    boxes = np.concatenate([starts, starts + random.integers(-1, 5, size=starts.shape)], -1)
    scores = random.choice([np.nan, 0, 0.25, 0.375, 0.5, 0.75, 1], (2, count, 3))
    return {"boxes": np.float32(boxes), "scores": np.float32(scores)}


def model_with(feeds, opset=11, **changes):
    fields = FIELDS | changes
    outputs = ["dets", "labels", "index"][: 2 + fields["return_index"]]
    return model_of("TRTBatchedNMS", feeds, None, outputs, "mmdeploy", opset, **fields)


def assert_is_mmdeploys(path, feeds, **changes):
    want = np.array(
        [batched_nms(*image, FIELDS | changes) for image in zip(*feeds.values(), strict=True)]
    )
    got = np.dstack(run(path, feeds))
    np.testing.assert_array_equal(got, want[..., : got.shape[2]])


@pytest.mark.parametrize("box_classes", [1, 3])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"keep_topk": 150},
        {"keep_topk": 40, "topk": 15},
        {"keep_topk": 60, "background_label_id": 1, "return_index": 0},
        {"keep_topk": 60, "iou_threshold": 0.0, "score_threshold": 0.0},
    ],
    ids=str,
)
def test_it_gives_the_plugins_rows_in_the_plugins_order(folder, box_classes, changes):
    feeds = feeds_of(50, box_classes)
    result = folder.optimize(model_with(feeds, **changes))
    assert result.operators["our EfficientNMS_TRT"] == 1
    assert_is_mmdeploys(result.path, feeds, **changes)


@pytest.mark.parametrize("opset", [11, 18])
def test_the_number_of_boxes_may_be_dynamic(folder, opset):
    model = model_with(feeds_of(50), opset, topk=14)
    for value in model.graph.input:
        value.type.tensor_type.shape.dim[1].dim_param = "boxes"
    result = folder.optimize(model)
    for count in (5, 50):
        assert_is_mmdeploys(result.path, feeds_of(count), topk=14)


@pytest.mark.parametrize("declared", [np.int32, np.int64])
def test_labels_have_their_declared_type(folder, declared):
    feeds = feeds_of(20)
    model = model_with(feeds)
    code = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(declared))
    model.graph.output[1].CopyFrom(onnx.helper.make_tensor_value_info("labels", code, [2, 12]))
    assert run(folder.optimize(model).path, feeds)[1].dtype == declared


@pytest.mark.parametrize(
    "runtime, changes, reason",
    [
        ("tensorrt", {}, "TensorRT has mmdeploy's plugin"),
        ("onnxruntime", {"clip_boxes": 1}, "it clips its boxes"),
        ("onnxruntime", {"score_threshold": -1.0}, "is negative"),
        ("onnxruntime", {"keep_topk": -1}, "keep_topk is not from 1"),
        ("onnxruntime", {"opset": 10}, "opset 11 or later"),
    ],
)
def test_the_rest_is_left_with_its_reason(folder, runtime, changes, reason):
    model = model_with(feeds_of(20), **changes)
    result = folder.optimize(model, runtime)
    assert reason in result.report
    assert result.model.graph.node == model.graph.node
