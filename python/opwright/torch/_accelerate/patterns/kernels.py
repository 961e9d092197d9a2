"""Which tensors our kernels take."""

import torch

from opwright import _native

FLOATS = (torch.float32, torch.float16, torch.bfloat16)


def is_on_our_devices(tensor: torch.Tensor) -> bool:
    return bool(tensor.is_cpu or (tensor.is_cuda and _native.cuda_device_count() > 0))


def has_kernels(*tensors: torch.Tensor) -> bool:
    return all(tensor.dtype in FLOATS and is_on_our_devices(tensor) for tensor in tensors)


def is_proven_for(tensor: torch.Tensor) -> bool:
    """GatherScatter, the fused norms and the patterns for video have not yet run on a GPU."""
    return not tensor.is_cuda


def why_unproven(tensor: torch.Tensor) -> str | None:
    return None if is_proven_for(tensor) else "its kernel has not been tested on a GPU"


def why_not_plain(*tensors: torch.Tensor | None) -> str | None:
    """For code that is not traced, where a tensor may be of any class and layout."""
    for tensor in tensors:
        if tensor is not None and type(tensor) not in (torch.Tensor, torch.nn.Parameter):
            return f"it is given a {type(tensor).__name__}"
    is_dense = all(
        each is None or each.layout == torch.strided and not each.is_nested for each in tensors
    )
    return None if is_dense else "its input is not dense"


def as_autocast_would(tensor: torch.Tensor | None) -> torch.Tensor | None:
    """For an operator that autocast runs in float32."""
    return tensor.float() if tensor is not None and tensor.dtype in FLOATS else tensor
