#include "onnx/infer/shape_rule.hpp"

namespace opwright::onnx::rules {

std::size_t axis_of(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  need(-count <= axis && axis < count);
  return axis < 0 ? axis + count : axis;
}

SymbolicSize broadcast(const SymbolicSize& a, const SymbolicSize& b) {
  if (a == b || b == 1) return a;
  if (a == 1 || b.number()) return b;
  return a.number() ? a : SymbolicSize::result_of("broadcast", {a, b});
}

SymbolicSizes broadcast(SymbolicSizes a, SymbolicSizes b) {
  if (a.size() < b.size()) std::swap(a, b);
  const std::size_t lead = a.size() - b.size();
  for (std::size_t axis = 0; axis < b.size(); ++axis)
    a[lead + axis] = broadcast(a[lead + axis], b[axis]);
  return a;
}

const TensorFacts& Step::in(std::size_t input) const {
  need(has(input));
  return inputs[input];
}

std::optional<Ints> Step::list(std::string_view attribute, std::size_t input) const {
  if (node.find(attribute) != nullptr) return node.integers(attribute);
  return has(input) ? std::optional(need(in(input).integers())) : std::nullopt;
}

SymbolicSizes Step::listed_sizes(std::size_t input) const {
  if (std::optional<SymbolicSizes> sizes = in(input).elements) {
    // Such an element may be Reshape's -1, which stands for another extent at each node.
    for (SymbolicSize& size : *sizes) {
      if (size.has_unknown_sign()) size = SymbolicSize::unknown();
    }
    return *sizes;
  }
  const std::int64_t count = need(product(shape(input)).number());
  need(0 <= count && count <= kHighestRank);
  return unknown_sizes(count);
}

}  // namespace opwright::onnx::rules
