"""Prints seeded workload lines of every kind, for finding shapes that are far from the floor."""

import argparse
import json
import math
import random
from collections.abc import Callable
from typing import Any

Workload = dict[str, Any]
ELEMENT_BYTES = {"float32": 4, "float16": 2, "bfloat16": 2, "int32": 4, "int64": 8}
FLOATS = ["float32", "float16", "bfloat16"]


def between(rng: random.Random, low: float, high: float) -> int:
    """Evenly in the logarithm, and half the time rounded as models' sizes are."""
    value = round(math.exp(rng.uniform(math.log(low), math.log(high))))
    step = 2 ** max(value.bit_length() - 3, 0)
    return value if rng.random() < 0.5 else value // step * step


def group_norm(rng: random.Random) -> tuple[Workload, int]:
    groups = rng.choice([1, 2, 3, 8, 16, 32, 32, 32, 32, 64, 512])
    channels = groups * between(rng, 1, max(2, 2560 // groups))
    side = between(rng, 4, 512)
    nchw = [between(rng, 1, 64), channels, side, rng.choice([side, between(rng, 4, 512)])]
    line = {
        "op": "group_norm",
        "nchw": nchw,
        "groups": groups,
        "dtype": rng.choice(FLOATS),
        "channels_last": rng.random() < 0.5,
        "silu": rng.random() < 0.6,
    }
    if rng.random() < 0.3:
        line |= {
            "op": "skip_group_norm",
            "skip": rng.choice(["full", "per_channel"]),
            "bias": rng.random() < 0.5,
            "sum_output": rng.random() < 0.5,
        }
    return line, 2 * math.prod(nchw)


def crop_and_resize(rng: random.Random) -> tuple[Workload, int]:
    is_image = rng.random() < 0.3
    channels = rng.choice([1, 3, 3, 4]) if is_image else between(rng, 8, 2048)
    height = between(rng, 100, 2160) if is_image else between(rng, 8, 300)
    nchw = [between(rng, 1, 16), channels, height, round(height * rng.uniform(0.7, 1.8))]
    side = between(rng, 16, 384) if is_image else between(rng, 2, 32)
    crop = [side, rng.choice([side, side // 2 + 1])]
    boxes = between(rng, 1, 1000)
    line = {
        "op": "crop_and_resize",
        "nchw": nchw,
        "crop": crop,
        "boxes_per_image": boxes,
        "box_side": rng.choice([[0.005, 0.03], [0.02, 0.2], [0.05, 0.6], [0.6, 1.0]]),
        "dtype": rng.choice(FLOATS),
        "channels_last": rng.random() < 0.35,
    }
    return line, math.prod(nchw) + nchw[0] * boxes * channels * math.prod(crop)


def scatter_elements(rng: random.Random) -> tuple[Workload, int]:
    outer = rng.choice([[], [between(rng, 2, 100_000)]])
    inner = rng.choice([[], [between(rng, 2, 1024)]])
    targets = between(rng, 4, 4_000_000)
    data = [*outer, targets, *inner]
    updates = [*outer, max(1, targets * between(rng, 1, 100_000) // 100), *inner]
    patterns = ["uniform", "uniform", "sorted_rows", "skewed", "single"]
    line = {
        "op": "scatter_elements",
        "data": data,
        "updates": updates,
        "axis": len(outer),
        "dtype": rng.choice([*FLOATS, *ELEMENT_BYTES]),
        "reduction": rng.choice(["none", "add", "add", "add", "mul", "min", "max", "mean"]),
        "indices": rng.choice(patterns + ["rows", "rows", "skewed_rows"] * 2 * len(inner)),
        "index_dtype": rng.choice(["int64", "int64", "int32"]),
        "deterministic": rng.random() < 0.15,
    }
    if str(line["indices"]).endswith("rows") and rng.random() < 0.4:
        line["index_layout"] = "expanded"
    return line, 2 * math.prod(data) + 3 * math.prod(updates)


def deformable_convolution(rng: random.Random) -> tuple[Workload, int]:
    side = between(rng, 7, 100)
    nchw = [between(rng, 1, 8), 32 * between(rng, 1, 16), side, side]
    outputs = 32 * between(rng, 1, 16)
    line = {
        "op": "deformable_convolution",
        "nchw": nchw,
        "out_channels": outputs,
        "deformable_group": rng.choice([1, 1, 2, 4]),
        "dtype": rng.choice(FLOATS),
        "channels_last": rng.random() < 0.5,
    }
    # Its products take the reference far longer than its bytes would suggest.
    return line, math.prod(nchw) * max(outputs // 8, 2)


Family = Callable[[random.Random], tuple[Workload, int]]
FAMILIES: list[Family] = [group_norm, crop_and_resize, scatter_elements]

# The default, and enough other policies to bring out each constant of the family's estimate.
POLICIES: dict[Family, list[dict[str, Any]]] = {
    group_norm: [
        {},
        {"WORKGROUP_SIZE": [64, 128, 256, 512], "SLAB_GROUPS": [1, 4, 16, 64]},
        {"WORKGROUP_SIZE": [128, 512], "TEAM_SIZE": [1, 4, 16, 64]},
        {"STASH": 0},
    ],
    scatter_elements: [
        {},
        {"STRATEGY": "spread", "SPARSE": [0, 1]},
        {"STRATEGY": ["rows", "sort"]},
        {"STRATEGY": "tile", "COLUMNS": [1, 8, 32, 256]},
        {"STRATEGY": "tile", "POSITION_RANGES": [1, 8, 64, 512]},
        {"STRATEGY": "tile", "WORKGROUP_SIZE": [128, 1024]},
    ],
    deformable_convolution: [
        {},
        {"OUTPUTS": [64, 128, 256], "SPLITS": [1, 2, 4, 12]},
        {"OUTPUTS": [64, 128], "TABLE": 0},
    ],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200, help="problems of each family")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--most-megabytes", type=float, default=1000)
    parser.add_argument(
        "--policies",
        action="store_true",
        help="only the families that estimate their time, each line with many launch policies",
    )
    options = parser.parse_args()
    for family in POLICIES if options.policies else FAMILIES:
        rng = random.Random(options.seed)
        made = 0
        while made < options.count:
            line, elements = family(rng)
            if elements * ELEMENT_BYTES[line["dtype"]] <= options.most_megabytes * 1e6:
                name = f"{family.__name__}_{made}"
                line["misaligned"] = rng.random() < 0.08
                if options.policies:
                    # `bench` reports the policy for aligned pointers, whichever one it timed.
                    line |= {"misaligned": False, "tunables": POLICIES[family]}
                print(json.dumps({"name": name, **line}))
                made += 1


if __name__ == "__main__":
    main()
