"""Writes the cases of FusedGroupNorm, ChannelNorm and GroupMoments, from NumPy in float64."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from make_cases import Array, Json, draw, normalise, per_channel, refused, rounded, tensor, write

INPUTS = ("X", "gamma", "beta", "skip", "bias", "scale", "shift", "past")
ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "none": lambda y: y,
    "silu": lambda y: y / (1 + np.exp(-y)),
    "relu": lambda y: np.maximum(y, 0),
    "leaky_relu": lambda y: np.where(y < 0, 0.25 * y, y),
    "gelu": lambda y: y * (1 + np.vectorize(math.erf)(y / math.sqrt(2))) / 2,
    "gelu_tanh": lambda y: y * (1 + np.tanh(math.sqrt(2 / math.pi) * (y + 0.044715 * y**3))) / 2,
}


def summed(given: dict[str, Array], dtype: str) -> Array:
    total = given["X"].astype(np.float32)
    if "skip" in given:
        skip = given["skip"]
        total += (skip if skip.ndim == total.ndim else per_channel(skip, total.ndim)).astype("f4")
    if "bias" in given:
        total += per_channel(given["bias"], total.ndim).astype(np.float32)
    return rounded(total.astype(np.float64), dtype)


def over_channels(x: Array, mode: str) -> Array:
    if mode == "l2":
        return np.asarray(x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-5))
    centred = x - x.mean(1, keepdims=True) if mode == "layer" else x
    return np.asarray(centred / np.sqrt((centred**2).mean(1, keepdims=True) + 1e-5))


def upsampled(coarse: Array, shape: tuple[int, ...]) -> Array:
    for axis, extent in enumerate(shape):
        coarse = coarse.repeat(extent // coarse.shape[axis], axis)
    return coarse


def placed(y: Array, past: Array | None, attributes: Json) -> Array:
    y = y if past is None else np.concatenate([past, y], 2)
    pads = zip(*(attributes.get(key, [0] * 3) for key in ("pad_before", "pad_after")), strict=True)
    widths = [(0, 0), (0, 0), *pads][: y.ndim]
    y = np.pad(y, widths, "edge") if attributes.get("pad_mode") == "edge" else np.pad(y, widths)
    return np.pad(y, [(0, 0), (0, attributes.get("pad_channels", 0))] + [(0, 0)] * (y.ndim - 2))


def case_of(
    name: str, dtype: str, attributes: Json, given: dict[str, Array], **outputs: Json
) -> Json:
    """The inputs that it skips are empty, so that TensorRT can run it."""
    names = [each for each in INPUTS if each in given or "Y" in outputs]
    inputs = {each: given.get(each, np.zeros(0)) for each in names[: names.index([*given][-1]) + 1]}
    return {
        "name": name,
        "attrs": attributes,
        "inputs": {key: laid_out(values, dtype, attributes) for key, values in inputs.items()},
        "outputs": outputs,
    }


def laid_out(values: Array, dtype: str, attributes: Json) -> Json:
    moves = attributes.get("channels_last", 1) == 1 and values.ndim > 2
    return tensor(np.moveaxis(values, 1, -1) if moves else values, dtype)


def norm_case(name: str, dtype: str, attributes: Json, **shapes: tuple[int, ...]) -> Json:
    given = {key: draw(shapes[key], dtype) for key in INPUTS if key in shapes}
    s = summed(given, dtype)
    ones = np.ones(s.shape[1])
    if "groups" in attributes:
        y = normalise(s, ones, 0 * ones, attributes["groups"], 1e-5)
    else:
        y = over_channels(s, attributes.get("mode", "rms"))
    y = y * per_channel(given.get("gamma", ones), y.ndim) + per_channel(
        given.get("beta", 0 * ones), y.ndim
    )
    y = y * upsampled(given["scale"], y.shape) if "scale" in given else y
    y = y + upsampled(given["shift"], y.shape) if "shift" in given else y
    y = placed(ACTIVATIONS[attributes.get("activation", "none")](y), given.get("past"), attributes)
    outputs = {"Y": laid_out(y, dtype, attributes)}
    if "skip" in given:
        outputs["S"] = laid_out(s, dtype, attributes) | {"tolerance": 0}
    return case_of(name, dtype, attributes, given, **outputs)


def moments_of(x: Array, groups: int) -> Array:
    grouped = x.reshape(len(x), groups, -1)
    mean = grouped.mean(2)
    rest = mean - rounded(mean, "float32")
    return np.stack([np.full_like(mean, grouped.shape[2]), mean, rest, grouped.var(2)], -1)


def moments_case(name: str, attributes: Json, **shapes: tuple[int, ...]) -> Json:
    given = {key: draw(shape, "float32") for key, shape in shapes.items()}
    moments = moments_of(summed(given, "float32"), attributes["groups"])
    return case_of(name, "float32", attributes, given, moments=tensor(moments, "float32"))


def shard_case() -> Json:
    """The last 2 of 5 rows, which have a large mean."""
    x, attributes = draw((2, 4, 5, 3), "float32", 10000), {"groups": 2, "channels_last": 0}
    y = normalise(x, np.ones(4), np.zeros(4), 2, 1e-5)
    parts = [moments_of(x[:, :, :3], 2), np.zeros((2, 2, 4)), moments_of(x[:, :, 3:], 2)]
    given = {"X": x[:, :, 3:], "past": np.zeros(0)}
    case = case_of(
        "one_shard_of_three", "float32", attributes, given, Y=tensor(y[:, :, 3:], "float32")
    )
    case["inputs"]["moments"] = tensor(np.stack(parts), "float32")
    return case


def shared_cases(own: Json) -> list[Json]:
    def case(name: str, dtype: str, shapes: dict[str, Any], **attributes: Any) -> Json:
        return norm_case(name, dtype, own | attributes, **shapes)

    image, video, channels = {"X": (2, 4, 2, 3)}, {"X": (1, 4, 2, 2, 4)}, (4,)
    affine = image | {"gamma": channels, "beta": channels}
    coarse = video | {"scale": (1, 4, 2, 1, 2), "shift": (1, 4, 2, 1, 2)}
    edges = {"pad_before": [2, 1, 1], "pad_after": [0, 1, 0], "pad_mode": "edge"}
    return [
        *(
            case(name, "float32", affine, activation=name, negative_slope=0.25)
            for name in ACTIVATIONS
        ),
        case(
            "residual",
            "float16",
            affine | {"skip": image["X"], "bias": channels},
            activation="silu",
        ),
        case("skip_for_each_channel", "bfloat16", image | {"skip": (2, 4)}, channels_last=0),
        case("upsampled_scale_and_shift", "float32", coarse),
        case("upsampled_with_channels_first", "float16", coarse, channels_last=0),
        case("past_and_zeros", "float32", video | {"past": (1, 4, 1, 2, 4)}, pad_before=[1, 0, 0]),
        case("edges_repeat_the_past", "float32", video | {"past": (1, 4, 1, 2, 4)}, **edges),
        case("edges_with_channels_first", "float16", video, channels_last=0, **edges),
        case("padded_channels", "float16", image, pad_channels=4, activation="silu"),
        case("rank_two", "float32", {"X": (3, 4)}),
        refused(
            case("factor_is_not_whole", "float32", coarse),
            "coarse",
            scale=(1, 2, 1, 3, 4),
            shift=(0,),
        ),
        refused(
            case("past_of_another_size", "float32", video | {"past": (1, 4, 1, 2, 4)}),
            "frame",
            past=(1, 1, 2, 3, 4),
        ),
        refused(case("pads_of_a_missing_axis", "float32", image, pad_after=[0, 0, 1]), "pad_after"),
    ]


def main() -> None:
    write("FusedGroupNorm", [*shared_cases({"groups": 2}), shard_case()])
    write(
        "ChannelNorm",
        [
            *shared_cases({}),
            norm_case("l2", "float32", {"mode": "l2", "channels_last": 0}, X=(2, 5, 3), gamma=(5,)),
            norm_case("layer", "float16", {"mode": "layer"}, X=(2, 5, 3), gamma=(5,), beta=(5,)),
        ],
    )
    write(
        "GroupMoments",
        [
            moments_case("channels_last", {"groups": 2}, X=(2, 6, 2, 3)),
            moments_case(
                "of_a_sum",
                {"groups": 3, "channels_last": 0},
                X=(2, 6, 5),
                skip=(2, 6, 5),
                bias=(6,),
            ),
        ],
    )


if __name__ == "__main__":
    main()
