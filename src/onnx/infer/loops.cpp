#include "onnx/infer/loops.hpp"

#include <algorithm>

namespace opwright::onnx {
namespace {

// One iteration's part of a tensor that Scan goes along.
TensorFacts slice_of(TensorFacts whole, std::int64_t axis) {
  const std::int64_t rank = whole.shape ? std::ssize(*whole.shape) : 0;
  if (!whole.shape || axis < -rank || axis >= rank) return {whole.type};
  whole.shape->erase(whole.shape->begin() + (axis + rank) % rank);
  return whole;
}

// Changes `state` so that it holds of `next` too, and says whether it had to.
bool widen_value(TensorFacts& state, const TensorFacts& next, std::vector<bool>& is_open) {
  if (!state.shape) return false;
  state.rests_on_declarations |= next.rests_on_declarations;
  if (!next.has_rank(state.shape->size())) {
    state.rank_varies = next.shape || next.rank_varies;
    state.shape.reset();
    return true;
  }
  bool has_changed = false;
  is_open.resize(state.shape->size());
  for (std::size_t axis = 0; axis < is_open.size(); ++axis) {
    if (is_open[axis] || (*state.shape)[axis] == (*next.shape)[axis]) continue;
    (*state.shape)[axis] = SymbolicSize::unknown();
    is_open[axis] = has_changed = true;
  }
  return has_changed;
}

}  // namespace

LoopArguments::LoopArguments(const Node& node, const std::vector<TensorFacts>& inputs,
                             const Graph& body) {
  for (const TensorFacts& input : inputs) values_.push_back(without_contents(input));
  values_.resize(body.inputs.size());
  if (node.is("Loop")) {
    // The count and the condition come first, as the body declares them.
    first_input_ = std::min<std::size_t>(2, values_.size());
    first_result_ = 1;
    carried_ = values_.size() - first_input_;
    for (std::size_t i = 0; i < first_input_; ++i) values_[i] = value_of(body.inputs[i]);
  } else {
    const std::int64_t count = std::ssize(values_);
    carried_ = count - std::clamp<std::int64_t>(node.integer("num_scan_inputs", 0), 0, count);
    Ints axes = node.integers("scan_input_axes");
    axes.resize(values_.size() - carried_);
    for (std::size_t i = 0; i < axes.size(); ++i)
      values_[carried_ + i] = slice_of(values_[carried_ + i], axes[i]);
  }
  is_open_.resize(carried_);
}

bool LoopArguments::widen(const std::vector<TensorFacts>& results) {
  bool has_changed = false;
  for (std::size_t i = 0; i < carried_ && first_result_ + i < results.size(); ++i)
    has_changed |= widen_value(values_[first_input_ + i], results[first_result_ + i], is_open_[i]);
  return has_changed;
}

void LoopArguments::forget_carried_shapes() {
  for (std::size_t i = 0; i < carried_; ++i) values_[first_input_ + i].shape.reset();
}

std::vector<TensorFacts> LoopArguments::outputs(const std::vector<TensorFacts>& results) const {
  std::vector<TensorFacts> outputs;
  for (std::size_t i = 0; first_result_ + i < results.size(); ++i) {
    outputs.push_back(i < carried_ ? values_[first_input_ + i]
                                   : TensorFacts{results[first_result_ + i].type});
  }
  return outputs;
}

}  // namespace opwright::onnx
