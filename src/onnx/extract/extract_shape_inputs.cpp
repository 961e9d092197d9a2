#include <fmt/format.h>

#include <algorithm>

#include "onnx/extract/extract_parts.hpp"
#include "onnx/io/standard.hpp"
#include "spec/plugin_fields.hpp"

namespace opwright::onnx {
namespace {

// Nothing unless it is a few integers, and the model shows how many.
std::optional<AttributeSpec> declaration_of(const TensorFacts& input) {
  if ((input.type != Type::int32 && input.type != Type::int64) || !input.shape) return std::nullopt;
  AttributeSpec spec{.dtype = dtype_of(input.type), .is_shape_input = true};
  if (input.shape->empty()) return spec;
  const std::int64_t length = input.shape->front().number().value_or(0);
  constexpr std::int64_t kLongest = 8;
  if (!input.has_rank(1) || length < 1 || length > kLongest) return std::nullopt;
  spec.shape = Shape{parse_extent(std::to_string(length))};
  return spec;
}

// The last `count` inputs. Empty unless they can all be shape inputs, and no others are listed.
std::vector<AttributeSpec> declarations_of(const Use& use, std::size_t count) {
  if (count >= use.inputs.size()) return {};
  if (use.node.find(kShapeInputIndices) != nullptr &&
      use.node.integers(kShapeInputIndices) != last_input_positions(use.node, count))
    return {};
  std::vector<AttributeSpec> specs;
  for (std::size_t i = use.inputs.size() - count; i < use.inputs.size(); ++i) {
    const std::optional<AttributeSpec> spec = declaration_of(use.inputs[i]);
    if (!spec) return {};
    specs.push_back(*spec);
  }
  return specs;
}

}  // namespace

void extract_shape_inputs(std::vector<Use>& uses, OpSpec& spec, Names& notes) {
  std::size_t count = 0;
  for (const Use& use : uses) count = std::max(count, use.node.integers(kShapeInputIndices).size());
  if (count == 0) return;
  std::vector<AttributeSpec> inputs = declarations_of(uses.front(), count);
  const auto agrees = [&](const Use& use) { return declarations_of(use, count) == inputs; };
  if (inputs.empty() || !std::ranges::all_of(uses, agrees)) {
    notes.push_back(fmt::format(
        "the inputs that {} lists are written as ordinary ones: a shape input follows "
        "the others, and is the same number (at most 8) of int32 or int64 at every node",
        kShapeInputIndices));
    return;
  }
  std::size_t position = 0;
  for (Use& use : uses) {
    use.inputs.resize(use.inputs.size() - count);
    use.node.inputs.resize(use.inputs.size());
    position = std::max(position, use.inputs.size());
  }
  for (AttributeSpec& input : inputs) {
    input.name = fmt::format("input{}", position++);
    notes.push_back(fmt::format("{0} is a shape input; write the extents that it gives as {0}{1}",
                                input.name, input.shape ? "[0] and so on" : ""));
    spec.attributes.push_back(std::move(input));
  }
}

}  // namespace opwright::onnx
