"""Which tensors our kernels take."""

import torch

from opwright import _native

FLOATS = (torch.float32, torch.float16, torch.bfloat16)


def is_on_our_devices(tensor: torch.Tensor) -> bool:
    return bool(tensor.is_cpu or (tensor.is_cuda and _native.cuda_device_count() > 0))


def has_kernels(*tensors: torch.Tensor) -> bool:
    return all(tensor.dtype in FLOATS and is_on_our_devices(tensor) for tensor in tensors)
