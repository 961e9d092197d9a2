"""The blocks that are not always run as they stand. Each is known by some text that only it has."""

import dataclasses
import importlib.util
import shutil

from opwright import _native
from reader import BUILD


@dataclasses.dataclass
class Except:
    # Why it is skipped. Empty if it runs here.
    skip: str = ""
    # Replacements that make a long run short.
    shorter: dict[str, str] = dataclasses.field(default_factory=dict)


def needs(what, is_here, **others):
    return Except("" if is_here else f"it needs {what}", **others)


TENSORRT = needs("TensorRT's full Python package", importlib.util.find_spec("tensorrt"))
WHOLE_MODELS = Except("it times whole models, for many minutes")

EXCEPTIONS = {
    "README.md": {"make demo": Except("CI runs `make demo` and `make test` itself, with no GPU")},
    "bench/README.md": {
        "--peers bench/peers-h100.csv": Except(shorter={".csv": ".csv --filter sd15_8"}),
        "side_by_side": Except(shorter={".jsonl": ".jsonl --filter sd15_8 --no-compile"}),
        "make_sweep.py": Except(shorter={"--count 200": "--count 1 --most-megabytes 1"}),
        "make_chart.py": Except("it needs matplotlib, and every workload's time on an H100"),
    },
    "docs/cuda-kernels.md": {"--candidates": Except(shorter={"small": "citations"})},
    "docs/deploying.md": {"make wheel": Except("it builds for every GPU, for 25 minutes")},
    "docs/detection.md": {
        "--peers": Except(shorter={".csv": ".csv --filter yolo_1"}),
        "side_by_side": Except(shorter={".jsonl": ".jsonl --filter detr_encoder_f32"}),
        "detection_models.py": WHOLE_MODELS,
    },
    "docs/generate.md": {
        "libnvinfer_vc_plugin": Except("it needs NVIDIA's plugin; `make test-examples` has it"),
    },
    "docs/doctor.md": {
        "opwright doctor": needs("a build for TensorRT 11", (BUILD / "lib/tensorrt-11").exists()),
    },
    "docs/performance.md": {
        "make bench": Except("it would build again; bench/README.md runs its command"),
        "decoders.py": WHOLE_MODELS,
        "graph_networks.py": WHOLE_MODELS,
        "onnx_models.py": WHOLE_MODELS,
        "whole_models.py": WHOLE_MODELS,
    },
    "docs/python.md": {"pip install .": Except("`make test-wheel` builds and installs a wheel")},
    "docs/tensorrt.md": {
        "load_library": TENSORRT,
        "init_libnvinfer_plugins": TENSORRT,
        "cases/*.json --host tensorrt": needs(
            "a build with TensorRT's headers", any(BUILD.glob("lib/tensorrt-*"))
        ),
        "libnvinfer_vc_plugin": Except("it needs NVIDIA's files; `make test-tensorrt` has them"),
    },
    "docs/testing.md": {
        "*Cpu*": Except(shorter={"'*C": "'*Junk*/C"}),  # `make test` runs the rest.
        "compute-sanitizer": needs(
            "a GPU and compute-sanitizer",
            _native.cuda_device_count() and shutil.which("compute-sanitizer"),
            shorter={"PROBLEMS=20": "PROBLEMS=1", "*Random*": "GroupNorm*Random*"},
        ),
    },
}
