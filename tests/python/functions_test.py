"""The typed functions, against plain NumPy in float64."""

import concurrent.futures
import tracemalloc

import numpy as np
import opwright
import pytest


def normal(*shape, seed=0, dtype=np.float32):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def channels_last(values):
    return np.moveaxis(np.ascontiguousarray(np.moveaxis(values, 1, -1)), -1, 1)


def expected_norm(x, groups, gamma=None, beta=None, epsilon=1e-5, silu=False):
    grouped = x.astype(np.float64).reshape(len(x), groups, -1)
    centred = grouped - grouped.mean(-1, keepdims=True)
    y = (centred / np.sqrt(grouped.var(-1, keepdims=True) + epsilon)).reshape(x.shape)
    per_channel = (-1,) + (1,) * (x.ndim - 2)
    y = y if gamma is None else y * gamma.reshape(per_channel)
    y = y if beta is None else y + beta.reshape(per_channel)
    return y / (1 + np.exp(-y)) if silu else y


def assert_close(kind, got, want):
    got = kind.numpy(got)
    tolerance = 2e-3 if got.dtype == np.float16 else 1e-5
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("layout", [np.asarray, channels_last])
def test_group_norm_keeps_kind_type_and_layout(kind, dtype, layout):
    x, gamma, beta = layout(normal(2, 8, 5, 3, dtype=dtype)), normal(8, seed=1), normal(8, seed=2)
    given = kind.array(x)
    y = opwright.group_norm(
        given, 4, kind.array(gamma), kind.array(beta), epsilon=0.1, activation="silu"
    )
    assert (type(y), y.dtype, kind.strides(y)) == (type(given), given.dtype, x.strides)
    assert_close(kind, y, expected_norm(x, 4, gamma, beta, 0.1, silu=True))


@pytest.mark.parametrize("given", [(), ("gamma",), ("beta",)])
def test_gamma_and_beta_may_be_absent(kind, given):
    x, weights = normal(2, 6, 7), {name: normal(6, seed=1) for name in given}
    y = opwright.group_norm(kind.array(x), 3, **{k: kind.array(v) for k, v in weights.items()})
    assert_close(kind, y, expected_norm(x, 3, **weights))


@pytest.mark.parametrize("skip_shape", [(2, 6, 4, 3), (2, 6), (2, 6, 1, 1)])
@pytest.mark.parametrize("layout", [np.asarray, channels_last])
def test_skip_group_norm(kind, skip_shape, layout):
    x, skip, bias = layout(normal(2, 6, 4, 3)), normal(*skip_shape, seed=1), normal(6, seed=2)
    total = x + skip.reshape(skip.shape + (1,) * (4 - skip.ndim)) + bias[:, None, None]
    arguments = kind.array(x), kind.array(skip), 2
    y, s = opwright.skip_group_norm(*arguments, bias=kind.array(bias), return_sum=True)
    assert_close(kind, s, total)
    assert_close(kind, y, expected_norm(total, 2))
    assert kind.strides(y) == kind.strides(s) == x.strides
    assert_close(kind, opwright.skip_group_norm(*arguments, bias=kind.array(bias)), kind.numpy(y))


def test_crop_and_resize(kind):
    image = np.array([[[[1, 2], [3, 4]]]], np.float32)
    box = np.array([[[0, 0, 1, 1]]], np.float32)
    crops = opwright.crop_and_resize(kind.array(image), kind.array(box), (2, 3))
    assert kind.numpy(crops).tolist() == [[[[[1, 1.5, 2], [3, 3.5, 4]]]]]


def test_scatter_elements_leaves_data_alone(kind):
    data = kind.array(np.ones((2, 3), np.int64))
    indices, updates = kind.array(np.array([[2, -1], [0, 1]])), kind.array(np.full((2, 2), 5))
    output = opwright.scatter_elements(data, indices, updates, axis=1, reduction="add")
    assert kind.numpy(output).tolist() == [[1, 1, 11], [6, 6, 1]]
    assert kind.numpy(data).tolist() == [[1, 1, 1], [1, 1, 1]]


def test_gather_scatter_takes_every_option(kind):
    data = kind.array(np.array([7, 9], np.float32))
    x = kind.array(np.arange(6, dtype=np.float32).reshape(3, 2))
    sources, targets = kind.array(np.array([[0, -1], [1, 1]]))
    weights = kind.array(np.array([3, 2], np.float32))
    summed = opwright.gather_scatter(data, x, sources, targets)
    assert kind.numpy(summed).tolist() == [[7, 7], [13, 15]]
    mean = opwright.gather_scatter(
        data, x, sources, targets, weights, reduction="mean", include_self=False, deterministic=True
    )
    assert kind.numpy(mean).tolist() == [[7, 7], [4, 6.5]]


def test_other_strides_give_the_same_result(kind):
    x = normal(2, 8, 10)
    assert_close(
        kind, opwright.group_norm(kind.array(x)[:, 2:, ::3], 2), expected_norm(x[:, 2:, ::3], 2)
    )


def test_empty_arrays(kind):
    assert opwright.group_norm(kind.array(normal(0, 4, 3)), 2).shape == (0, 4, 3)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: opwright.group_norm(x, 4), ValueError, "C % groups"),
        (lambda x: opwright.group_norm(x, 2, x[0, :2, 0]), ValueError, "gamma"),
        (lambda x: opwright.group_norm(x, 2, activation="mish"), ValueError, "'mish'"),
        (lambda x: opwright.group_norm(x, "2"), (TypeError, RuntimeError), "groups"),
        (lambda x: opwright.group_norm(x[0, 0], 1), ValueError, "X"),
        (lambda x: opwright.group_norm(x > 0, 2), ValueError, "bool"),
        (lambda x: opwright.skip_group_norm(x, x[:, :, :2], 2), ValueError, "skip"),
        (lambda x: opwright.crop_and_resize(x, x, 7), ValueError, "height, width"),
        (lambda x: opwright.group_norm([1.0], 1), TypeError, "list"),
    ],
)
def test_a_bad_call_names_the_cause(kind, call, error, words):
    with pytest.raises(error, match=words):
        call(kind.array(normal(2, 6, 3)))


def scatter_at(kind, index):
    ones = kind.array(np.ones(1, np.float32))
    return opwright.scatter_elements(ones, kind.array(np.array([index])), ones)


def test_a_bad_index_is_reported_once(kind):
    with pytest.raises(ValueError, match="indices"):
        scatter_at(kind, 1)
        opwright.check_errors()
    opwright.check_errors()


def test_the_next_call_on_the_stream_raises_a_bad_index(gpu_kind):
    gpu_kind.numpy(scatter_at(gpu_kind, 1))
    with pytest.raises(ValueError, match="earlier call.*indices"):
        scatter_at(gpu_kind, 0)
    opwright.check_errors()


def test_inputs_on_two_devices_are_refused(gpu_kind):
    x = gpu_kind.array(normal(1, 2, 3))
    with pytest.raises(ValueError, match="gamma.*cpu"):
        opwright.group_norm(x, 1, normal(2))


def test_threads_call_at_once(kind):
    inputs = [normal(1, 16, 1000 + seed, seed=seed) for seed in range(16)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: opwright.group_norm(kind.array(x), 4), inputs))
    for x, y in zip(inputs, results, strict=True):
        assert_close(kind, y, expected_norm(x, 4))


@pytest.mark.parametrize("layout", [np.asarray, channels_last])
def test_numpy_inputs_are_not_copied(layout):
    x = layout(normal(1, 32, 128, 128))
    x.flags.writeable = False
    tracemalloc.start()
    opwright.group_norm(x, 8)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert x.nbytes <= peak < 1.5 * x.nbytes


@pytest.mark.parametrize(
    "disguise",
    [
        lambda x: x.astype(">f4"),
        lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
        lambda x: np.frombuffer(b"?" + x.tobytes(), x.dtype, offset=1).reshape(x.shape),
        np.asfortranarray,
    ],
)
def test_awkward_numpy_arrays(disguise):
    x = normal(2, 4, 5)
    np.testing.assert_allclose(opwright.group_norm(disguise(x), 2), expected_norm(x, 2), atol=1e-5)


def test_a_masked_array_is_refused():
    x = np.ma.masked_greater(np.float32([[1, 2, 3, 99]]), 50)
    with pytest.raises(TypeError, match="masked"):
        opwright.group_norm(x, 1)
    with pytest.raises(TypeError, match="masked"):
        opwright.group_norm(x.data, 1, x[0])
