#pragma once

#include <variant>
#include <vector>

#include "hosts/torch/tensor.hpp"
#include "runtime/signature.hpp"

namespace opwright::torch {

/// Takes over a kernel's arguments. It refuses none as it does so, which would leak the rest.
class BoxedArguments final : public Arguments {
 public:
  BoxedArguments(const Signature& signature, const Boxed* stack);

  /// One for each input of the call, and null for one that is left out.
  const std::vector<OwnedTensor>& inputs() const { return inputs_; }
  std::optional<Attribute> attribute(std::size_t position,
                                     const AttributeSpec& spec) const override;
  std::optional<std::int64_t> integer(std::size_t /*position*/) const override {
    return num_outputs_;
  }

 private:
  std::vector<OwnedTensor> inputs_;
  std::size_t first_attribute_;
  std::vector<std::variant<std::monostate, Attribute, OwnedTensor>> attributes_;
  std::optional<std::int64_t> num_outputs_;
};

/// Null for an undefined tensor, which is how C++ callers often leave one out.
OwnedTensor take_tensor(Boxed boxed);

}  // namespace opwright::torch
