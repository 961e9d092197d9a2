"""The detection functions, held to torchvision and to `transformers`' attention."""

import numpy as np
import opwright
import pytest

REASON = "`make test-torch` installs PyTorch and torchvision, and runs these"


@pytest.fixture
def vision():
    return pytest.importorskip("torchvision.ops", reason=REASON)


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason=REASON)


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, "f")


def scattered_boxes(count, extent):
    random = np.random.default_rng(0)
    corners = random.uniform(-2, extent, (count, 2))
    return np.float32(np.hstack([corners, corners + random.uniform(0, extent / 2, (count, 2))]))


def assert_close(kind, got, want):
    np.testing.assert_allclose(kind.numpy(got), want.numpy(), rtol=1e-4, atol=1e-4, strict=True)


def test_nms_names_its_outputs(kind):
    boxes = kind.array(np.float32([[[5, 5, 10, 10], [5, 5, 10, 9], [25, 25, 10, 10]]]))
    scores = kind.array(np.float32([[[9, 0], [9, 1], [9, 2]]]))
    options = {"box_coding": "centre_and_size", "background_class": 0, "sigmoid": True}
    found = opwright.nms(boxes, scores, max_output_boxes=3, **options)
    assert kind.numpy(found.counts).tolist() == [[2]]
    assert kind.numpy(found.indices).tolist() == [[2, 1, 0]]
    assert kind.numpy(found.classes).tolist() == [[1, 1, 0]]
    assert kind.numpy(found.boxes)[0, 0].tolist() == [20, 20, 30, 30]
    np.testing.assert_allclose(kind.numpy(found.scores), [[0.880797, 0.731059, 0]], atol=1e-6)


def test_roi_align_takes_boxes_in_three_forms(kind):
    x = kind.array(np.arange(8, dtype="f").reshape(2, 1, 2, 2))
    rois = np.float32([[1, 0, 2, 1], [0, 1, 1, 2], [0, 0, 2, 2]])
    images = np.int64([0, 1, 1])
    for boxes, indices in [
        (kind.array(rois), kind.array(images)),
        (kind.array(np.float32(np.column_stack([images, rois]))), None),
        ([kind.array(rois[:1]), kind.array(rois[1:])], None),
    ]:
        pooled = opwright.roi_align(x, boxes, 1, aligned=True, batch_indices=indices)
        assert kind.numpy(pooled).ravel().tolist() == [1, 6, 5.5]


def test_bad_arguments_are_named():
    x, offset, weight = normal(0, 1, 4, 5, 5), normal(1, 1, 18, 3, 3), normal(2, 2, 4, 3, 3)
    for call, message in [
        (lambda: opwright.roi_align(x, normal(0, 3, 4), 2), r"boxes must be \(R, 5\)"),
        (lambda: opwright.roi_align(x, [], 2), "for each image"),
        (lambda: opwright.roi_align(x, normal(0, 3, 5), (1, 2, 3)), "output_size must be"),
        (lambda: opwright.roi_align(x, normal(0, 3, 5), 2, mode="min"), "mode must be"),
        (lambda: opwright.nms(x[0, :, :, :4], x[0], box_coding="xywh"), "box_coding must be"),
        (lambda: opwright.nms(x[0, :, :, :4], x[0], iou_threshold=0), "iou_threshold"),
        (lambda: opwright.deform_conv2d(x, offset, weight, padding=1), "out_height"),
        (lambda: opwright.deform_conv2d(x, offset[:, :17], weight), "offset_channels"),
        (lambda: opwright.deform_conv2d(x, offset, weight[:, :3]), "group_channels"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("class_agnostic", [False, True])
def test_nms_is_torchvisions(kind, torch, vision, class_agnostic):
    count, classes = 2500, 3
    boxes = scattered_boxes(count, 100)
    scores = np.float32(np.random.default_rng(1).permutation(count * classes) / (count * classes))
    found = opwright.nms(
        kind.array(boxes[None]),
        kind.array(scores.reshape(1, count, classes)),
        score_threshold=0,
        iou_threshold=0.3,
        max_output_boxes=2000,
        class_agnostic=class_agnostic,
    )
    labels = torch.arange(count * classes) % (1 if class_agnostic else classes)
    each = torch.from_numpy(boxes).repeat_interleave(classes, 0)
    want = vision.batched_nms(each, torch.from_numpy(scores), labels, 0.3).tolist()
    got = kind.numpy(found.indices * classes + found.classes)[0, : int(found.counts[0, 0])]
    assert 100 < len(want) < 2000
    assert got.tolist() == want


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("sampling_ratio", [-1, 2])
def test_roi_align_is_torchvisions(kind, torch, vision, aligned, sampling_ratio):
    x = normal(0, 2, 19, 24, 31)
    boxes = np.float32(np.column_stack([np.arange(60) % 2, scattered_boxes(60, 64)]))
    arguments = (3, 5), 0.5, sampling_ratio, aligned
    want = vision.roi_align(torch.from_numpy(x), torch.from_numpy(boxes), *arguments)
    assert_close(kind, opwright.roi_align(kind.array(x), kind.array(boxes), *arguments), want)


@pytest.mark.parametrize("groups, offset_groups, has_mask", [(1, 1, True), (2, 3, False)])
def test_deform_conv2d_is_torchvisions(kind, torch, vision, groups, offset_groups, has_mask):
    taps = 6 * offset_groups
    arrays = {
        "input": normal(0, 2, 24, 11, 14),
        "offset": 2 * normal(1, 2, 2 * taps, 6, 16),
        "weight": normal(2, 10, 24 // groups, 3, 2) / 8,
        "bias": normal(3, 10),
    } | ({"mask": normal(4, 2, taps, 6, 16)} if has_mask else {})
    options = {"stride": (2, 1), "padding": (1, 2), "dilation": (1, 2)}
    want = vision.deform_conv2d(**{k: torch.from_numpy(v) for k, v in arrays.items()}, **options)
    got = opwright.deform_conv2d(**{k: kind.array(v) for k, v in arrays.items()}, **options)
    assert_close(kind, got, want)


def test_deformable_attention_is_that_of_transformers(kind, torch):
    models = pytest.importorskip("transformers.models.rt_detr.modeling_rt_detr", reason=REASON)
    sides, starts = [(6, 9), (3, 5)], np.int64([0, 54])
    value, weights = normal(0, 2, 69, 3, 10), normal(1, 2, 7, 3, 2, 4)
    locations = 0.5 + 0.4 * normal(2, 2, 7, 3, 2, 4, 2)
    arrays = value, np.int64(sides), starts, locations, weights
    tensors = [torch.from_numpy(array) for array in arrays]
    want = models.MultiScaleDeformableAttention()(*tensors[:2], sides, *tensors[2:], 1)
    got = opwright.deformable_attention(*map(kind.array, arrays))
    assert_close(kind, got, want.reshape(2, 7, 3, 10))
