"""Writes SkipGroupNorm.json and GroupNormalizationPlugin.json, with NumPy's float64 answers."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Json = dict[str, Any]

RANDOM = np.random.default_rng(2024)


def rounded(values: Array, dtype: str) -> Array:
    if dtype != "bfloat16":
        return values.astype(dtype).astype(np.float64)
    fraction, exponent = np.frexp(values)
    return np.asarray(np.ldexp(np.round(fraction * 256) / 256, exponent))


def draw(shape: tuple[int, ...], dtype: str, mean: float = 0) -> Array:
    return rounded(np.round(RANDOM.standard_normal(shape) + mean, 3), dtype)


def tensor(values: Array, dtype: str, **more: Any) -> Json:
    # The shortest decimals that give back the same float32.
    numbers = [float(str(value)) for value in values.astype(np.float32).ravel()]
    data = {"kind": "values", "values": numbers}
    return {"dtype": dtype, "shape": values.shape, "data": data, **more}


def per_channel(values: Array, rank: int) -> Array:
    return values.reshape(values.shape + (1,) * (rank - 2))


def normalise(x: Array, gamma: Array, beta: Array, groups: int, epsilon: float) -> Array:
    grouped = x.reshape(len(x), groups, -1)
    centred = grouped - grouped.mean(2, keepdims=True)
    unit = (centred / np.sqrt(grouped.var(2, keepdims=True) + epsilon)).reshape(x.shape)
    return np.asarray(unit * per_channel(gamma, x.ndim) + per_channel(beta, x.ndim))


def plugin_case(
    name: str,
    shape: tuple[int, ...],
    attributes: Json,
    dtype: str = "float32",
    mean: float = 0,
    memory: str = "linear",
    affine: tuple[int, ...] = (-1,),
) -> Json:
    x, (scale, bias) = draw(shape, dtype, mean), draw((2, shape[1]), "float32")
    y = normalise(x, scale, bias, attributes.get("num_groups", 1), attributes.get("eps", 1e-5))
    inputs = {
        "input": tensor(x, dtype, format=memory),
        "scale": tensor(scale.reshape(affine), "float32"),
        "bias": tensor(bias.reshape(affine), "float32"),
    }
    return {
        "name": name,
        "attrs": attributes,
        "inputs": inputs,
        "outputs": {"output": tensor(y, dtype)},
    }


def skip_case(
    name: str,
    dtype: str,
    skip_shape: tuple[int, ...] | None = None,
    channels_last: bool = True,
    silu: bool = False,
    has_bias: bool = True,
    has_sum: bool = True,
) -> Json:
    def laid_out(values: Array) -> Array:
        return np.moveaxis(values, 1, -1) if channels_last else values

    shape, groups = (2, 6, 2, 3), 2
    x, (gamma, beta, bias) = draw(shape, dtype), draw((3, shape[1]), dtype)
    skip = draw(shape[:2] if skip_shape else shape, dtype)
    total = x.astype(np.float32) + (per_channel(skip, 4) if skip_shape else skip).astype(np.float32)
    if has_bias:
        total += per_channel(bias, 4).astype(np.float32)
    s = rounded(total.astype(np.float64), dtype)
    y = normalise(s, gamma, beta, groups, 1e-5)

    inputs = {"X": laid_out(x), "gamma": gamma, "beta": beta}
    inputs["skip"] = skip.reshape(skip_shape) if skip_shape else laid_out(skip)
    if has_bias:
        inputs["bias"] = bias
    outputs = {"Y": tensor(laid_out(y / (1 + np.exp(-y)) if silu else y), dtype)}
    if has_sum:
        outputs["S"] = tensor(laid_out(s), dtype, tolerance=0)
    return {
        "name": name,
        "attrs": {"groups": groups, "activation": int(silu), "channels_last": int(channels_last)},
        "inputs": {key: tensor(values, dtype) for key, values in inputs.items()},
        "outputs": outputs,
    }


def refused(case: Json, word: str, **shapes: tuple[int, ...]) -> Json:
    """The case's call, with made-up values and other shapes for some inputs."""
    inputs = {
        name: {"dtype": given["dtype"], "shape": shapes.get(name, given["shape"])}
        for name, given in case["inputs"].items()
    }
    return {"name": case["name"], "attrs": case["attrs"], "inputs": inputs, "error": word}


def write(op: str, cases: list[Json]) -> None:
    lines = ",\n".join(f"  {json.dumps(case)}" for case in cases)
    Path(__file__).with_name(f"{op}.json").write_text(f'{{"op": "{op}", "cases": [\n{lines}\n]}}\n')


def main() -> None:
    write(
        "SkipGroupNorm",
        [
            skip_case("float32_adds_skip_before_bias", "float32"),
            skip_case("float16_sum_is_rounded_once", "float16", silu=True),
            skip_case("bfloat16_sum_is_rounded_once", "bfloat16", channels_last=False),
            skip_case("without_bias", "float32", has_bias=False, silu=True),
            skip_case("without_sum", "float16", has_sum=False),
            skip_case("skip_for_each_channel", "float16", (2, 6)),
            skip_case("skip_for_each_channel_first", "float32", (2, 6), channels_last=False),
            skip_case("rank_four_skip", "bfloat16", (2, 1, 1, 6)),
            skip_case("rank_four_skip_channels_first", "float32", (2, 1, 1, 6), False),
            refused(skip_case("skip_is_not_broadcast", "float32"), "skip", skip=(1, 6)),
            refused(skip_case("bias_is_too_short", "float32"), "bias", bias=(2,)),
        ],
    )
    write(
        "GroupNormalizationPlugin",
        [
            plugin_case("defaults", (2, 3, 2, 4), {}),
            plugin_case("eps_is_used", (1, 6, 3, 2), {"num_groups": 2, "eps": 0.5}),
            plugin_case("rank_two", (3, 8), {"num_groups": 2}),
            plugin_case("rank_five_float16", (1, 4, 2, 3, 2), {"num_groups": 4}, "float16"),
            plugin_case("bfloat16", (2, 6, 5), {"num_groups": 3}, "bfloat16"),
            plugin_case("large_mean", (1, 4, 3, 5), {"num_groups": 2}, mean=10000),
            plugin_case("channels_last", (2, 6, 2, 3), {"num_groups": 3}, memory="channels_last"),
            refused(
                plugin_case("groups_do_not_divide", (1, 4, 2), {"num_groups": 4}),
                "num_groups",
                input=(1, 6, 2),
                scale=(6,),
                bias=(6,),
            ),
            refused(plugin_case("scale_for_each_group", (1, 4, 2), {}), "scale", scale=(1,)),
            plugin_case("nvidias_sample", (2, 4, 2, 3), {"num_groups": 2}, affine=(4, 1, 1)),
            plugin_case("rank_four_scale", (2, 4, 2, 3), {"num_groups": 2}, affine=(1, 4, 1, 1)),
        ],
    )


if __name__ == "__main__":
    main()
