"""Random models give the same results in ONNX Runtime before and after `optimize`.

OPWRIGHT_MODELS sets how many are tried.
"""

import collections
import os

import numpy as np
from onnxruntime.capi import onnxruntime_pybind11_state as errors
from random_models import Builder
from support import run

REFUSALS = (errors.Fail, errors.InvalidArgument, errors.InvalidGraph, errors.RuntimeException)
PATTERNS = (
    "group norm",
    "group norm + SiLU",
    "Add + group norm",
    "Add for each channel + group norm",
    "Expand + ScatterElements",
    "gather + scatter",
    "gather + Mul + scatter",
    "ScatterND by rows",
    "crop and resize",
)


def agree(got, want):
    return (
        got
        and want
        and all(
            a.shape == b.shape and np.allclose(a, b, rtol=0, atol=1e-3 * np.abs(b).max(initial=1))
            for a, b in zip(got, want, strict=True)
        )
    )


def results_of(path, feeds, literally=False):
    """None if the runtime refuses the model as it is."""
    try:
        return run(path, feeds, literally=literally)
    except REFUSALS:
        return None


def test_random_models_keep_their_results(folder):
    count = int(os.environ.get("OPWRIGHT_MODELS", 300))
    seen = collections.Counter()
    for seed in range(count):
        builder = Builder(seed, flawed=True)
        model = builder.model()
        feeds = builder.feeds(model)
        expected = results_of(folder.save(Builder(seed, flawed=False).model()), feeds)
        if expected is None:
            continue
        result = folder.optimize(model)
        # The runtime believes some stale shapes itself, and then its results say nothing.
        ways = [
            literally
            for literally in (False, True)
            if not builder.is_stale or agree(results_of(result.source, feeds, literally), expected)
        ]
        for literally in ways:
            try:
                assert agree(run(result.path, feeds, literally=literally), expected)
            except (AssertionError, *REFUSALS) as error:
                raise AssertionError(f"seed {seed}:\n{result.report}") from error
        optimized = result.model
        result.path.unlink()
        if not ways:
            continue

        seen["compared"] += 1
        seen.update(pattern for pattern in PATTERNS if f"  {pattern}\n" in result.report)
        if "Fused:" in result.report:
            seen["stale"] += builder.is_stale
            seen["shuffled"] += builder.is_shuffled
            seen["empty"] += builder.is_empty
            seen["in a function"] += any(
                node.domain == "ai.opwright" for each in optimized.functions for node in each.node
            )
    print(dict(seen))
    assert seen["compared"] > count / 2
    assert all(
        seen[kind] > 0 for kind in (*PATTERNS, "stale", "shuffled", "empty", "in a function")
    )
