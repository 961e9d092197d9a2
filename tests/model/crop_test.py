"""The two forms that tf2onnx gives to tf.image.crop_and_resize."""

import numpy as np
import pytest
from support import parse

LOOP = """
    count = Size(owners)
    y = Loop(count, true) <body = b (int64[1] i, bool go) => (bool again, float[?,?,?] crop) {
        again = Identity(go)
        next = Add(i, one)
        row = Slice(boxes, i, next, zero)
        box = Reshape(row, four)
        first = Slice(box, zero, two)
        last = Slice(box, two, four)
        starts = Concat<axis = 0>(zeros, first)
        ends = Concat<axis = 0>(ones, last)
        region = Concat<axis = 0>(starts, ends)
        owner = Slice(owners, i, next)
        after = Add(owner, one32)
        image = Slice(x, owner, after, zero32)
        planes = Transpose<perm = [0, 3, 1, 2]>(image)
        shape = Shape(planes)
        lead = Slice(shape, zero, two)
        sizes = Concat<axis = 0>(lead, size)
        resized = Resize<coordinate_transformation_mode = "tf_crop_and_resize", mode = "linear",
                         extrapolation_value = 0.0>(planes, region, , sizes)
        pixels = Transpose<perm = [0, 2, 3, 1]>(resized)
        crop = Squeeze(pixels, zero)
    }>"""
MICROSOFT = """
    planes = Transpose<perm = [0, 3, 1, 2]>(x)
    size32 = Cast<to = 6>(size)
    y = com.microsoft.CropAndResize<mode = "bilinear", extrapolation_value = 0.0>(
        planes, boxes, owners, size32)"""
CONSTANTS = {
    **{name: np.array([n]) for name, n in {"zero": 0, "one": 1, "two": 2, "four": 4}.items()},
    "zero32": np.int32([0]),
    "one32": np.int32([1]),
    "zeros": np.zeros(2, "f"),
    "ones": np.ones(2, "f"),
    "size": np.array([7, 5]),
    "true": np.array(True),
}
BOXES = np.random.default_rng(0).uniform(-0.2, 1.2, (4, 4)).astype("f")


def crop(body, batch, owners=None):
    inputs = f"float[{batch},H,W,3] x, float[B,4] boxes" + ("" if owners else ", int32[M] owners")
    weights = CONSTANTS | ({"owners": np.int32(owners)} if owners else {})
    return parse(f"g ({inputs}) => (float[?,?,?,?] y) {{ {body} }}", **weights)


@pytest.mark.parametrize("body", [LOOP, MICROSOFT], ids=["loop", "microsoft"])
class TestBothForms:
    @pytest.mark.parametrize(
        "batch, owners", [(1, None), ("N", [0] * 4), (2, [0, 0, 1, 1]), ("N", [0, 0, 1, 1])]
    )
    def test_equal_runs_of_boxes_are_replaced(self, folder, body, batch, owners):
        result = folder.optimize(crop(body, batch, owners))
        feeds = {"boxes": BOXES} | ({} if owners else {"owners": np.zeros(4, "i")})
        result.check(feeds=feeds, N=3, H=9, W=8, B=4, M=4)
        assert result.operators["our CropAndResizeDynamic"] == 1
        assert not result.operators.keys() & {"Loop", "CropAndResize"}

    def test_no_boxes(self, folder, body):
        model = crop(body.replace("float[?,?,?] crop", "float[7,5,3] crop"), 1)
        folder.optimize(model).check(H=9, W=8, B=0, M=0)

    @pytest.mark.parametrize("owners", [None, [0, 1, 0, 1], [0, 0, 0, 1], [1, 1, 1, 1]])
    def test_other_owners_are_left(self, folder, body, owners):
        assert "equal runs" in folder.optimize(crop(body, 2, owners)).report

    def test_other_sampling_is_left(self, folder, body):
        assert "is not 0" in folder.optimize(crop(body.replace("= 0.0", "= 1.0"), 1)).report


@pytest.mark.parametrize(
    "old, new",
    [
        ("(starts, ends)", "(ends, starts)"),
        ("Slice(box, zero, two)", "Slice(box, two, four)"),
        ("Add(i, one)", "Add(i, two)"),
        ("Size(owners)", "Size(size)"),
        ("Identity(go)", "Not(go)"),
        ("(lead, size)", "(size, lead)"),
        ("[0, 2, 3, 1]", "[0, 3, 2, 1]"),
        ('"linear"', '"nearest"'),
    ],
)
def test_a_loop_that_differs_is_left(folder, old, new):
    model = crop(LOOP.replace(old, new), 1)
    result = folder.optimize(model)
    assert result.model == model
    assert "Loop: " in result.report
