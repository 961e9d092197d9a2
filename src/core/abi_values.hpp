// Attributes and tensors as they cross the C interface of abi.h, in both directions.
#pragma once

#include <deque>
#include <vector>

#include "opwright/abi.h"
#include "opwright/call.hpp"

namespace opwright {

/// Lends attributes, which must outlive it, without copying their elements.
class LentValues {
 public:
  explicit LentValues(const Attributes& attributes);
  LentValues(const LentValues&) = delete;
  LentValues& operator=(const LentValues&) = delete;

  OpwrightValues get() const { return {values_.data(), values_.size()}; }

 private:
  std::vector<OpwrightValue> values_;
  std::deque<std::vector<OpwrightText>> texts_;
};

/// Refuses a value that is malformed, or a name that is given twice.
Attributes from_abi(OpwrightValues values);

/// Lends a call, which must outlive it.
class LentCall {
 public:
  /// The tensors have no data.
  LentCall(const Call& call, Device device);
  /// The tensors are these views, wherever the call has one.
  LentCall(const Call& call, Views inputs, Views outputs);

  const OpwrightBoundCall* get() const { return &call_; }

 private:
  void add(const TensorDesc* desc, Device device, void* data);
  void finish(std::size_t input_count);

  LentValues attributes_;
  std::deque<OpwrightTensor> tensors_;
  std::vector<const OpwrightTensor*> pointers_;
  OpwrightBoundCall call_{};
};

TensorView from_abi(const OpwrightTensor& tensor);

}  // namespace opwright
