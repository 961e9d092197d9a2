// Between DLPack's descriptions and opwright's. Each refuses what the other side cannot say.
#pragma once

#include <dlpack/dlpack.h>

#include "opwright/tensor.hpp"

namespace opwright {

Device from_dlpack(DLDevice device);
TensorView from_dlpack(const DLTensor& tensor);

DLDevice to_dlpack(Device device);
/// With null data. Its shape and strides point into `desc`.
DLTensor to_dlpack(const TensorDesc& desc, Device device);

}  // namespace opwright
