// What Loop and Scan pass to their bodies.
#pragma once

#include <vector>

#include "onnx/infer/tensor_facts.hpp"

namespace opwright::onnx {

/// The body's inputs, as far as they are known in every iteration. A value that the loop carries
/// may change its shape, whatever the body declares, so each starts with its initial shape, and
/// loses the extents that an iteration does not provably keep.
class LoopArguments {
 public:
  LoopArguments(const Node& node, const std::vector<TensorFacts>& inputs, const Graph& body);

  const std::vector<TensorFacts>& values() const { return values_; }
  bool carries_values() const { return carried_ > 0; }
  /// Takes the body's results for these arguments, and says whether they called for any change.
  bool widen(const std::vector<TensorFacts>& results);
  void forget_carried_shapes();
  /// The node's own.
  std::vector<TensorFacts> outputs(const std::vector<TensorFacts>& results) const;

 private:
  std::vector<TensorFacts> values_;
  std::size_t carried_ = 0;
  /// Where the carried values start among the body's inputs, and among its outputs.
  std::size_t first_input_ = 0;
  std::size_t first_result_ = 0;
  /// For each carried value, the axes along which it may have any extent.
  std::vector<std::vector<bool>> is_open_;
};

}  // namespace opwright::onnx
