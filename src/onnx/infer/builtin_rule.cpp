#include "onnx/infer/builtin_rule.hpp"

#include <algorithm>

#include "onnx/infer/attribute_values.hpp"
#include "onnx/io/standard.hpp"
#include "opwright/error.hpp"
#include "opwright/operator.hpp"
#include "spec/node_names.hpp"
#include "spec/own_names.hpp"
#include "spec/shapes.hpp"
#include "spec/types.hpp"
#include "spec/variadic.hpp"

namespace opwright::onnx {
namespace {

// Lets the spec's evaluator compute with a model's extents.
class SizeAlgebra final : public Algebra {
 public:
  Dim dim_of(const SymbolicSize& size) {
    if (const std::optional<std::int64_t> number = size.number()) return *number;
    terms_.push_back(size);
    return Dim::term(terms_.size() - 1);
  }

  SymbolicSize size_of(Dim dim) const { return dim.is_known() ? dim.number() : terms_[dim.id()]; }

  Dim apply(DimOp op, Dim a, Dim b) override { return dim_of(result(op, size_of(a), size_of(b))); }

  std::optional<Dim> unknown(const std::string&) override {
    return dim_of(SymbolicSize::any_integer());
  }

 private:
  static SymbolicSize result(DimOp op, const SymbolicSize& a, const SymbolicSize& b) {
    if (op == DimOp::sum) return a + b;
    if (op == DimOp::difference) return a + b * -1;
    if (op == DimOp::product) return a * b;
    if (op == DimOp::floor_div || op == DimOp::ceil_div) {
      if (const std::optional<SymbolicSize> quotient = a.divided_by(b)) return *quotient;
    } else if (a == b) {
      return op == DimOp::equal ? 1 : op == DimOp::less ? 0 : a;
    }
    return SymbolicSize::result_of("spec " + std::to_string(static_cast<int>(op)), {a, b});
  }

  SymbolicSizes terms_;
};

struct Builtin {
  const OpSpec* spec;
  /// An input of unknown rank is passed as absent, so that the others still give what they can.
  OpSpec with_optional_inputs;
};

const Builtin* find_builtin(const Node& node) {
  if (node.domain != kOwnDomain && node.domain != kMicrosoftDomain) return nullptr;
  static const auto kBuiltins = [] {
    std::map<std::string, Builtin> all;
    for (const Operator& op : builtin_operators()) {
      Builtin builtin{&op.spec(), op.spec()};
      for (TensorSpec& input : builtin.with_optional_inputs.inputs)
        input.optional = !input.variadic;
      for (const std::string& name : node_names(op.spec())) all.emplace(name, builtin);
    }
    return all;
  }();
  const auto found = kBuiltins.find(node.op_type);
  return found == kBuiltins.end() ? nullptr : &found->second;
}

void set_types(const OpSpec& spec, const Attributes& attributes, const rules::Step& step) {
  InputTypes inputs;
  for (const TensorFacts& input : step.inputs) inputs.push_back(dtype_of(input.type));
  const std::vector<OutputType> types = infer_types(spec, inputs, attributes);
  for (std::size_t i = 0; i < std::min(types.size(), step.outputs.size()); ++i)
    step.outputs[i].type = types[i].is_assumed ? Type::unknown : type_of(types[i].dtype);
}

void set_shapes(const OpSpec& spec, const Attributes& attributes, const rules::Step& step) {
  SizeAlgebra algebra;
  InputShapes inputs(step.inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<SymbolicSizes>& shape = step.inputs[i].shape;
    if (!shape) continue;
    DimList& dims = inputs[i].emplace();
    for (const SymbolicSize& extent : *shape) dims.push_back(algebra.dim_of(extent));
  }
  InferredShapes inferred = infer_shapes(spec, inputs, scope_of(attributes, &algebra));
  // The evaluator gives only a bound for an extent that depends on data.
  for (const SizedAxis& sized : inferred.sized_axes) {
    if (auto& extents = inferred.outputs[sized.output].extents) (*extents)[sized.axis].reset();
  }
  for (std::size_t i = 0; i < std::min(inferred.outputs.size(), step.outputs.size()); ++i) {
    const std::optional<OutputExtents>& extents = inferred.outputs[i].extents;
    if (!extents) continue;
    SymbolicSizes& shape = step.outputs[i].shape.emplace();
    for (const std::optional<Dim>& extent : *extents)
      shape.push_back(extent ? algebra.size_of(*extent) : SymbolicSize::unknown());
  }
}

}  // namespace

const OpSpec* builtin_spec(const Node& node) {
  const Builtin* builtin = find_builtin(node);
  return builtin == nullptr ? nullptr : builtin->spec;
}

void rules::builtin_operator(const Step& step) {
  const ExpandedSpec spec(find_builtin(step.node)->with_optional_inputs, step.inputs.size());
  try {
    const Attributes attributes = bound_attributes(*spec, step.node, step.file);
    set_shapes(*spec, attributes, step);
    set_types(*spec, attributes, step);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::refused) throw;
    throw Stuck();
  }
}

}  // namespace opwright::onnx
