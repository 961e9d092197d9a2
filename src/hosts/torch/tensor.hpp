#pragma once

#include <memory>

#include "hosts/torch/stable_abi.hpp"
#include "opwright/tensor.hpp"

namespace opwright::torch {

struct DeleteTensor {
  void operator()(TensorHandle tensor) const { abi().delete_tensor.unchecked(tensor); }
};

/// One reference to a tensor of PyTorch's.
using OwnedTensor = std::unique_ptr<OpaqueTensor, DeleteTensor>;

/// Refuses a type or a device that opwright does not have.
TensorView view_of(const OwnedTensor& tensor);

/// Uninitialised, from PyTorch's allocator.
OwnedTensor empty(const TensorDesc& desc, Device device);

/// Another view of the same memory, from the same first element.
OwnedTensor reinterpreted(const OwnedTensor& tensor, const TensorDesc& desc);

}  // namespace opwright::torch
