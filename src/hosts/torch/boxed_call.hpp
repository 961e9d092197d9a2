#pragma once

#include "hosts/torch/schema.hpp"
#include "hosts/torch/stable_abi.hpp"
#include "runtime/array_call.hpp"

namespace opwright::torch {

/// What PyTorch's dispatcher calls for one overload of one operator, from any thread.
class BoxedOperator {
 public:
  BoxedOperator(Operator op, Overload overload) : signature_(std::move(op)), overload_(overload) {}

  std::string name() const { return name_of(signature_.spec(), overload_); }
  std::string schema() const { return schema_of(signature_, overload_); }

  /// Takes over the arguments on the stack, and leaves the result there.
  void operator()(Boxed* stack);

 private:
  ArrayNode& node_of(const TensorView& owner, const Arguments& arguments);

  Signature signature_;
  Overload overload_;
  std::mutex mutex_;
  /// By the unique values of their owners. The interface cannot tell when an owner is freed, so
  /// they are kept, and a model that is loaded again finds its own.
  std::map<std::vector<std::int64_t>, ArrayNode> nodes_;
};

}  // namespace opwright::torch
