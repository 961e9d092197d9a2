"""Times whole models in ONNX Runtime on the CPU, before and after `opwright optimize`.

It also checks that each gives the same answers, and fails if one does not, or if the operators that
changed have become slower.
"""

import argparse
import collections
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx_exports import EXPORTERS, SUBJECTS, make_subject

# Of the largest output. Rounding in float32 builds up through a deep network.
TOLERANCE = 1e-4


class Contestant:
    """A session on one thread, so that a shared machine disturbs it least."""

    def __init__(self, model: Path, library: Path | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_profiling = True
        options.profile_file_prefix = str(model)
        if library is not None:
            options.register_custom_ops_library(str(library))
        self.session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self.seconds: list[float] = []

    def run(self, feeds: dict[str, Any]) -> None:
        start = time.process_time()
        (self.output,) = self.session.run(None, feeds)
        self.seconds.append(time.process_time() - start)

    def nodes(self) -> dict[str, list[float]]:
        """The best time of each node that the runtime ran, in seconds, by operator."""
        runs = collections.defaultdict(list)
        for event in json.loads(Path(self.session.end_profiling()).read_text()):
            if event["cat"] == "Node":
                runs[event["args"]["op_name"], event["name"]].append(event["dur"] / 1e6)
        best = collections.defaultdict(list)
        for (operator, _), seconds in runs.items():
            best[operator].append(min(seconds))
        return best


def changed_seconds(old: Contestant, new: Contestant) -> list[float]:
    """The time in scatters, and in every operator whose number of nodes differs.

    Convolutions and products take nearly all of a diffusion model's time, and their noise is larger
    than all that is left. This leaves them out, as long as the rewrite has too. It is the
    runtime's own profile, in wall time, so it needs an idle core.
    """
    a, b = old.nodes(), new.nodes()
    changed = {name for name in {*a, *b} if len(a[name]) != len(b[name])} | {"ScatterElements"}
    return [sum(sum(nodes[name]) for name in changed) for nodes in (a, b)]


def measure(name: str, exporter: str, arguments: argparse.Namespace) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        before, after = Path(folder, "before.onnx"), Path(folder, "after.onnx")
        subject = make_subject(name, small=False)
        subject.crop_latents(arguments.pixels // 8)
        subject.export(before, exporter=exporter, opset=18, dynamic=True)
        feeds = subject.feeds()
        del subject
        command = [arguments.build / "bin/opwright", "optimize", before, "-o", after]
        subprocess.run([*command, "--for", "onnxruntime"], stdout=sys.stderr, check=True)
        old = Contestant(before)
        new = Contestant(after, arguments.build / "lib/libopwright_onnxruntime.so")
        for _ in range(arguments.rounds):
            old.run(feeds)
            new.run(feeds)
        changed = changed_seconds(old, new)
    times = [f"{seconds * 1e3:.0f}" for seconds in (min(old.seconds), min(new.seconds), *changed)]
    error = float(np.abs(new.output - old.output).max() / np.abs(old.output).max())
    print("|", " | ".join([name, exporter, *times, f"{error:.0e}"]), "|", flush=True)
    return changed[1] <= changed[0] and error <= TOLERANCE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=SUBJECTS, default=list(SUBJECTS))
    parser.add_argument("--exporters", nargs="+", choices=EXPORTERS, default=EXPORTERS)
    parser.add_argument("--build", type=Path, default=Path("build"), help="or an install prefix")
    parser.add_argument("--pixels", type=int, choices=[128, 256, 512], default=256)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    print("| Model | Exporter | Before | After | Changed, before | Changed, after | Difference |")
    print("|---|---|---:|---:|---:|---:|---:|")
    passed = [
        measure(name, exporter, arguments)
        for name in arguments.models
        for exporter in arguments.exporters
    ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
