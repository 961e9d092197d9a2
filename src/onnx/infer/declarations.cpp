#include "onnx/infer/declarations.hpp"

#include <algorithm>

#include "onnx/io/standard.hpp"

namespace opwright::onnx {
namespace {

bool is_number(const Dimension& dim) { return dim.value.value_or(-1) >= 0; }

bool has_data_dependent_shape(const Node& node) {
  return node.has_subgraphs() ||
         is_listed(node.op_type,
                   "Compress ImageDecoder NonMaxSuppression NonZero StringNormalizer StringSplit "
                   "Tokenizer Unique");
}

// Operators take sizes, counts and axes as lists or scalars, and all but these few as integers.
bool may_hold_sizes(const Node& node, const TensorFacts& input) {
  if (input.is_fixed || (input.shape && input.shape->size() > 1)) return false;
  const std::optional<DType> dtype = dtype_of(input.type);
  return !dtype || !is_floating(*dtype) || is_listed(node.op_type, "OneHot Range Resize Upsample");
}

}  // namespace

Operands::Operands(const Node& node, const std::vector<TensorFacts>& inputs, Context context)
    : is_in_function_(context.is_in_function),
      is_static_(!context.is_call && !context.is_in_function),
      finds_shapes_(has_data_dependent_shape(node)),
      depends_on_data_(finds_shapes_) {
  const auto add_name = [&](const SymbolicSize& extent) {
    if (extent.name().empty()) return;
    std::optional<SymbolicSize>& named = named_.try_emplace(extent.name(), extent).first->second;
    if (named != extent) named.reset();
  };
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (node.input(i).empty()) continue;
    const TensorFacts& input = inputs[i];
    const bool holds_sizes = may_hold_sizes(node, input);
    is_static_ &= input.has_static_shape() && !holds_sizes;
    depends_on_data_ |= holds_sizes && is_standard(node);
    if (input.elements) std::ranges::for_each(*input.elements, add_name);
    if (!input.shape) continue;
    std::ranges::for_each(*input.shape, add_name);
    for (std::size_t axis = 0; axis < input.shape->size(); ++axis) {
      const SymbolicSize& extent = (*input.shape)[axis];
      if (!extent.number()) {
        dynamic_axes_.emplace(input.shape->size(), axis);
      } else if (!input.is_fixed) {
        numbers_.emplace(axis, extent.factor());
      }
    }
  }
  is_static_ &= !depends_on_data_;
}

// A number is suspect where an input is dynamic along the same axis, and so is a shape that shows
// no trace of an input's dynamic axes.
bool Operands::is_plausible(const std::vector<Dimension>& declared, std::size_t axis) const {
  return !depends_on_data_ && !dynamic_axes_.contains({declared.size(), axis}) &&
         (dynamic_axes_.empty() || !std::ranges::all_of(declared, is_number));
}

Declarations::Declarations(const Graph& graph, Trust trust) : trust_(trust) {
  for (const auto* values : {&graph.inputs, &graph.value_info, &graph.outputs}) {
    for (const ValueInfo& value : *values) {
      if (value.type && value.type->tensor)
        declared_[value.name].push_back({&*value.type->tensor, values == &graph.outputs});
    }
  }
}

void Declarations::apply(const std::string& name, const Operands& operands, TensorFacts& value) {
  const auto found = declared_.find(name);
  if (found == declared_.end()) return;
  for (const Declared& declared : found->second) apply(declared, operands, value);
}

void Declarations::apply(const Declared& declared, const Operands& operands, TensorFacts& value) {
  if (value.type == Type::unknown && !value.type_varies) value.type = declared.type->element;
  if (!declared.type->shape || value.rank_varies) return;
  const std::vector<Dimension>& dims = declared.type->shape->dims;
  const bool has_rule = value.shape.has_value();
  if (!has_rule) value.shape = unknown_sizes(dims.size());
  if (trust_ == Trust::ranks || !value.has_rank(dims.size())) return;

  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    SymbolicSize& extent = (*value.shape)[axis];
    const SymbolicSize derived = extent;
    // An output's names are labels that people choose freely, as "height" for eight times the
    // input's.
    if (is_number(dims[axis])) {
      apply_number(dims, axis, operands, has_rule, extent);
    } else if (!declared.is_output || (trust_ == Trust::plausible && extent.is_unexplained())) {
      apply_name(dims[axis].param, operands, extent);
    }
    value.rests_on_declarations |= extent != derived;
  }
}

// Even a static input may have been resized by hand, so a proof takes only a number that it has.
void Declarations::apply_number(const std::vector<Dimension>& dims, std::size_t axis,
                                const Operands& operands, bool has_rule, SymbolicSize& extent) {
  const std::int64_t number = dims[axis].value.value_or(0);
  if (extent.is_in_terms_of_inputs()) {
    is_contradicted_ |= extent != number;
    return;
  }
  if (!operands.is_static_ && (has_rule || !operands.is_plausible(dims, axis))) return;
  extent.declare_number(number);
  if (trust_ == Trust::plausible
          ? !operands.is_in_function_
          : operands.is_static_ && operands.numbers_.contains({axis, number}))
    extent = number;
}

// A name never overrides a rule, and ties an extent to one that the caller chooses only if the node
// is given that one.
void Declarations::apply_name(const std::string& name, const Operands& operands,
                              SymbolicSize& extent) {
  if (is_placeholder(name)) return;
  const auto operand = operands.named_.find(name);
  const auto last = last_named_.find(name);
  const bool is_operands = operand != operands.named_.end();
  std::optional<SymbolicSize> namesake = is_operands ? operand->second : std::nullopt;
  if (!is_operands && last != last_named_.end()) namesake = last->second;

  if (namesake && extent.is_in_terms_of_inputs() && namesake->is_in_terms_of_inputs())
    is_contradicted_ |= extent != *namesake;
  if (namesake && extent.is_unexplained() && !operands.finds_shapes_) extent = *namesake;
  if (extent.number() || extent == SymbolicSize::input(name)) return;
  if (!is_operands && extent.name().empty()) extent.declare_name(name);
  last_named_.insert_or_assign(name, extent);
}

}  // namespace opwright::onnx
