"""Where the plugin libraries are."""

import importlib
import importlib.util
from pathlib import Path

# The package is also an install prefix, with bin/, lib/ and include/.
PREFIX = Path(__file__).parent


def cmake_prefix() -> str:
    """The path to put in CMAKE_PREFIX_PATH for `find_package(opwright)`."""
    return str(PREFIX)


def onnxruntime_library() -> str:
    """The path to give to `SessionOptions.register_custom_ops_library`."""
    return str(PREFIX / "lib" / "libopwright_onnxruntime.so")


def torch_library() -> str:
    """The path of the library that defines the operators in a PyTorch that has no Python."""
    return str(PREFIX / "lib" / "libopwright_torch.so")


def tensorrt_library(major: int | None = None) -> str:
    """The path of the plugins for one major version of TensorRT.

    By default that is the version of the installed `tensorrt` package, or else the newest that
    opwright was built for. Raises FileNotFoundError if it was not built for that version.
    """
    return find_tensorrt_library(PREFIX, "opwright", major)


def find_tensorrt_library(prefix: Path, name: str, major: int | None) -> str:
    built = {
        int(path.parent.name.removeprefix("tensorrt-")): path
        for path in prefix.glob(f"lib/tensorrt-*/lib{name}_tensorrt.so")
    }
    if major is None:
        major = _installed_tensorrt() or max(built, default=None)
    if major in built:
        return str(built[major])
    wanted = "TensorRT" if major is None else f"TensorRT {major}"
    others = f" (it has {', '.join(map(str, sorted(built)))})" if built else ""
    raise FileNotFoundError(
        f"{name} was built without the headers of {wanted}{others}. To add its plugins, set"
        " TensorRT_ROOT to the folder of that SDK and install opwright again"
        + ("." if name == "opwright" else f", and then build {name} again.")
    )


def _installed_tensorrt() -> int | None:
    if importlib.util.find_spec("tensorrt") is None:
        return None
    return int(importlib.import_module("tensorrt").__version__.partition(".")[0])
