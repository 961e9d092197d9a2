#include <algorithm>

#include "onnx/infer/shape_rule.hpp"

namespace opwright::onnx::rules {
namespace {

bool is_index(Type type) { return type == Type::int32 || type == Type::int64; }
// Unknowns stand for extents, so nothing that might be negative may become one.
bool is_extent(const SymbolicSize& size) { return size.factor() >= 0 && !size.has_unknown_sign(); }

void same_shape(const Step& step) { step.out.shape = step.shape(0); }

void broadcast_inputs(const Step& step) {
  SymbolicSizes shape;
  for (std::size_t i = 0; i < step.inputs.size(); ++i) shape = broadcast(shape, step.shape(i));
  step.out.shape = shape;
}

// Computes the elements of a list or a scalar from the inputs' elements at each position.
void compute_elements(const Step& step, std::size_t arity,
                      SymbolicSize (*compute)(const SymbolicSizes&)) {
  broadcast_inputs(step);
  need(step.inputs.size() == arity && step.out.shape->size() <= 1);
  const auto count = static_cast<std::size_t>(need(product(*step.out.shape).number()));
  SymbolicSizes results;
  for (std::size_t position = 0; position < count; ++position) {
    SymbolicSizes operands;
    for (const TensorFacts& input : step.inputs) {
      need(input.elements && (input.elements->size() == 1 || input.elements->size() == count));
      operands.push_back((*input.elements)[position % input.elements->size()]);
    }
    results.push_back(compute(operands));
  }
  step.out.elements = results;
}

SymbolicSize sum(const SymbolicSizes& x) {
  need((x[0].number() && x[1].number()) || (is_extent(x[0]) && is_extent(x[1])));
  return x[0] + x[1];
}

SymbolicSize quotient(const SymbolicSizes& x) {
  need(is_extent(x[0]) && is_extent(x[1]) && x[1] != 0);
  if (x[0].number() && x[1].number()) return x[0].factor() / x[1].factor();
  const std::optional<SymbolicSize> exact = x[0].divided_by(x[1]);
  return exact ? *exact : SymbolicSize::result_of("quotient", x);
}

SymbolicSize is_equal(const SymbolicSizes& x) {
  if (x[0] == x[1]) return 1;
  const auto is_below = [](const SymbolicSize& a, const SymbolicSize& b) {
    return a.number().value_or(0) < 0 && is_extent(b);
  };
  need((x[0].number() && x[1].number()) || is_below(x[0], x[1]) || is_below(x[1], x[0]));
  return 0;
}

void convert(const Step& step, Type type) {
  const TensorFacts& input = step.in(0);
  step.out = input.type == type ? input : TensorFacts{type, input.shape};
  // Extents, and these few numbers, survive any conversion that a model would make of them.
  if (is_index(input.type) && is_index(type)) {
    const auto fits = [](const SymbolicSize& size) {
      return size.factor() == static_cast<int>(size.factor());
    };
    if (input.elements && std::ranges::all_of(*input.elements, fits))
      step.out.elements = input.elements;
  }
  if (input.is_all(0) || input.is_all(1)) step.out.fill = input.fill;
}

void constant(const Step& step) {
  const Node& node = step.node;
  need(node.attributes.size() == 1);
  const Attribute& value = node.attributes[0];
  Tensor tensor;
  if (value.name == "value_int") {
    tensor = {.type = Type::int64, .int64_data = {node.integer(value.name, 0)}};
  } else if (value.name == "value_float") {
    tensor = {.type = Type::float32, .float_data = {node.real(value.name, 0)}};
  } else if (value.name == "value_ints") {
    tensor = {
        .type = Type::int64, .dims = {std::ssize(value.integers)}, .int64_data = value.integers};
  } else if (value.name == "value_floats") {
    tensor = {.type = Type::float32, .dims = {std::ssize(value.reals)}, .float_data = value.reals};
  } else {
    need(value.tensor.has_value());
  }
  step.out = value_of(value.tensor ? *value.tensor : tensor, step.file);
}

// Repeats `element` over `shape`.
void fill(const Step& step, const TensorFacts& element, const SymbolicSizes& shape) {
  step.out = {.type = element.type, .shape = shape, .fill = element.fill};
  const auto count = static_cast<std::size_t>(need(product(shape).number()));
  need(count <= kMostElements && element.elements && element.elements->size() == 1);
  step.out.elements = SymbolicSizes(count, element.elements->front());
}

void constant_of_shape(const Step& step) {
  const Attribute* value = step.node.find("value");
  const TensorFacts element = value != nullptr && value->tensor
                                  ? value_of(*value->tensor, step.file)
                                  : TensorFacts{.type = Type::float32, .fill = 0};
  step.out.type = element.type;
  fill(step, element, step.listed_sizes(0));
}

void range(const Step& step) {
  const bool counts_up = step.in(0).is_all(0) && step.in(2).is_all(1);
  const SymbolicSizes limit = step.in(1).elements.value_or(SymbolicSizes());
  step.out.shape = {
      counts_up && limit.size() == 1 && is_extent(limit[0]) ? limit[0] : SymbolicSize::unknown()};
}

}  // namespace

std::vector<ShapeRule> elementwise_rules() {
  return {
      {"Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Celu Clip Cos Cosh CumSum Elu Erf Exp "
       "Floor Gelu HardSigmoid HardSwish Hardmax LeakyRelu Log LogSoftmax Mish Neg Not PRelu "
       "Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softmax Softplus Softsign Sqrt "
       "Swish "
       "Tan Tanh ThresholdedRelu Trilu com.microsoft::BiasGelu com.microsoft::FastGelu "
       "com.microsoft::Gelu com.microsoft::QuickGelu com.microsoft::BiasAdd",
       same_shape},
      {"And BitShift BitwiseAnd BitwiseOr BitwiseXor Max Mean Min Mod Or Pow Sum Xor",
       broadcast_inputs},
      {"Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual",
       [](const Step& step) {
         step.out.type = Type::boolean;
         broadcast_inputs(step);
       }},
      {"Add", [](const Step& step) { compute_elements(step, 2, sum); }},
      {"Sub",
       [](const Step& step) {
         compute_elements(step, 2, [](const SymbolicSizes& x) { return sum({x[0], x[1] * -1}); });
       }},
      {"Mul", [](const Step& step) { compute_elements(step, 2, product); }},
      {"Div", [](const Step& step) { compute_elements(step, 2, quotient); }},
      {"Equal",
       [](const Step& step) {
         step.out.type = Type::boolean;
         compute_elements(step, 2, is_equal);
       }},
      {"Where",
       [](const Step& step) {
         step.out.type = step.in(1).type;
         compute_elements(
             step, 3, [](const SymbolicSizes& x) { return x[need(x[0].number()) != 0 ? 1 : 2]; });
       }},
      {"Identity", [](const Step& step) { step.out = step.in(0); }},
      {"Cast",
       [](const Step& step) { convert(step, static_cast<Type>(step.node.integer("to", 0))); }},
      {"CastLike", [](const Step& step) { convert(step, step.in(1).type); }},
      {"QuantizeLinear",
       [](const Step& step) {
         step.out = {step.has(2) ? step.in(2).type : Type::unknown, step.in(0).shape};
       }},
      {"DequantizeLinear",
       [](const Step& step) {
         const auto stated = static_cast<Type>(step.node.integer("output_dtype", 0));
         step.out = {stated == Type::unknown ? step.in(1).type : stated, step.in(0).shape};
       }},
      {"Constant", constant},
      {"ConstantOfShape", constant_of_shape},
      {"Expand",
       [](const Step& step) {
         fill(step, step.in(0), broadcast(step.shape(0), step.listed_sizes(1)));
       }},
      {"Range", range},
  };
}

}  // namespace opwright::onnx::rules
