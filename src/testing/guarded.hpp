#pragma once

#include <string>

#include "opwright/tensor.hpp"

namespace opwright {

/// A tensor on a device between two bands of poison, which show a write out of bounds and spoil
/// whatever is computed from a read out of bounds.
class GuardedTensor {
 public:
  GuardedTensor() = default;
  /// Starts as poison. It is aligned to 256 bytes, or if `misaligned` only to its element.
  GuardedTensor(const TensorDesc& desc, Device device, bool misaligned = false);

  const TensorView& view() const { return view_; }
  /// From a tensor of the same type, shape and strides.
  void assign(const TensorView& source) const;
  /// Where something was written that is no part of the tensor, as "past the end of"; or empty.
  std::string trespass() const;

 private:
  Buffer buffer_;
  TensorView view_;
};

/// From now on tensors get no bands, which would hide an access out of bounds from a sanitizer.
void drop_guard_bands();

}  // namespace opwright
