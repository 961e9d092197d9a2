"""What the wheel of a generated project is made of. Wheels of every earlier release call it."""

import importlib
import importlib.util
from pathlib import Path

from opwright._paths import find_tensorrt_library


class Package:
    """The libraries named `name`, in the package whose `__init__.py` is `file`."""

    def __init__(self, file: str, name: str) -> None:
        self._prefix = Path(file).parent
        self._name = name

    def library(self) -> str:
        """The path for `--library`, and for `load_library` in C, C++ and PyTorch."""
        return str(self._prefix / "lib" / f"lib{self._name}.so")

    def onnxruntime_library(self) -> str:
        """The path to give to `SessionOptions.register_custom_ops_library`."""
        return str(self._prefix / "lib" / f"lib{self._name}_onnxruntime.so")

    def torch_library(self) -> str:
        """The path of the library that defines the operators in a PyTorch that has no Python."""
        return str(self._prefix / "lib" / f"lib{self._name}_torch.so")

    def tensorrt_library(self, major: int | None = None) -> str:
        """The path of the plugins for one major version of TensorRT, chosen as opwright's are."""
        return find_tensorrt_library(self._prefix, self._name, major)

    def register_with_torch(self) -> None:
        if importlib.util.find_spec("torch") is not None:
            importlib.import_module("opwright.torch").load_library(self.library())
