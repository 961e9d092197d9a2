"""`opwright._arrays.Arrays` for PyTorch. torch.compile traces all of it."""

from typing import Any

import torch

from opwright._arrays import refuse_mask
from opwright.torch._register import builtin_overloads

# None is freed, because a captured CUDA graph may still read it.
_constants: dict[tuple[float, int, torch.device], torch.Tensor] = {}


def adopt(array: Any) -> Any:
    if hasattr(array, "__torch_function__"):
        return array
    refuse_mask(array)
    return torch.as_tensor(array)


def constant(value: float, count: int, neighbour: Any) -> Any:
    if not torch.compiler.is_compiling() and type(neighbour) is torch.Tensor:
        key = (value, count, neighbour.device)
        if key in _constants:
            return _constants[key]
        if _makes_lasting_tensors(neighbour):
            # A copy from the CPU waits, so that any stream may read the result.
            values = torch.full((count,), value, dtype=torch.float32, device="cpu")
            return _constants.setdefault(key, values.to(neighbour.device))
    return neighbour.new_full((count,), value, dtype=torch.float32)


def _makes_lasting_tensors(neighbour: Any) -> bool:
    """Under a mode, a transform or a capture, a new tensor may only stand for its values."""
    return not (
        torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or (neighbour.is_cuda and torch.cuda.is_current_stream_capturing())
    )


def call(name: str, *arguments: Any) -> Any:
    return builtin_overloads[name](*arguments)
