"""Generates and builds projects against the opwright that is installed at $OPWRIGHT_PREFIX."""

import os
import subprocess
from pathlib import Path

import onnxruntime

PREFIX = Path(os.environ["OPWRIGHT_PREFIX"]).absolute()
DATA = Path(__file__).parent / "data"
os.environ["OPWRIGHT_ONNXRUNTIME"] = onnxruntime.__path__[0]
os.environ["PATH"] = f"{PREFIX}/bin:{os.environ['PATH']}"  # A project asks the command where it is.


def run(*command, status=0, cwd=None):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    output = result.stdout + result.stderr
    assert result.returncode == status, output
    return output


def opwright(*arguments, **options):
    return run(PREFIX / "bin/opwright", *arguments, **options)


def configure(folder, *options):
    return run("cmake", "-S", folder, "-B", folder / "build", *options)


def build(folder):
    return run("cmake", "--build", folder / "build", "-j", str(len(os.sched_getaffinity(0))))


def libraries(build_folder, name):
    """One for each runtime that this opwright has an adapter for."""
    adapters = PREFIX.glob("lib/opwright/libopwright_tensorrt_*_adapter.a")
    folders = [f"tensorrt-{adapter.name.split('_')[2]}" for adapter in adapters]
    return [
        build_folder / f"lib{name}.so",
        build_folder / f"lib{name}_onnxruntime.so",
        *(build_folder / folder / f"lib{name}_tensorrt.so" for folder in folders),
    ]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
