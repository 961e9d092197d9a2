"""Fast operators for NumPy, PyTorch and CuPy, and their plugins for TensorRT and ONNX Runtime."""

from opwright import _native
from opwright._detection import Detections, deform_conv2d, deformable_attention, nms, roi_align
from opwright._functions import (
    check_errors,
    crop_and_resize,
    gather_scatter,
    group_norm,
    scatter_elements,
    skip_group_norm,
)
from opwright._fused_norms import channel_norm, fused_group_norm
from opwright._paths import cmake_prefix, onnxruntime_library, tensorrt_library, torch_library

__version__ = _native.version

__all__ = [
    "Detections",
    "channel_norm",
    "check_errors",
    "cmake_prefix",
    "crop_and_resize",
    "deform_conv2d",
    "deformable_attention",
    "fused_group_norm",
    "gather_scatter",
    "group_norm",
    "nms",
    "onnxruntime_library",
    "roi_align",
    "scatter_elements",
    "skip_group_norm",
    "tensorrt_library",
    "torch_library",
]
