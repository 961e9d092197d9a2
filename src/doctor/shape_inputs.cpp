#include "doctor/shape_inputs.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/text.hpp"
#include "onnx/io/standard.hpp"
#include "spec/plugin_fields.hpp"
#include "spec/shapes.hpp"

namespace opwright::onnx {

void check_shape_inputs(const OpSpec& spec, const Use& use, Findings& findings) {
  std::size_t position = spec.inputs.size();
  for (const AttributeSpec* input : shape_inputs_of(spec)) {
    if (use.node.input(position).empty()) {
      findings.push_back({"input count", fmt::format("shape input '{}' is left out", input->name),
                          "give it a value"});
    }
    const TensorFacts& given = use.inputs[position++];
    const Type wanted = type_of(input->dtype.value_or(DType::int64));
    if (given.type != Type::unknown && given.type != wanted) {
      findings.push_back({"tensor type",
                          fmt::format("shape input '{}' is {}, but must be {}", input->name,
                                      to_string(given.type), to_string(wanted)),
                          "put a Cast before the node"});
    }
    const auto length = given.shape ? product(*given.shape).number() : std::nullopt;
    if (length && *length != length_of(*input)) {
      findings.push_back({"shape",
                          fmt::format("shape input '{}' takes {}, but has {}", input->name,
                                      counted(length_of(*input), "value"), *length),
                          "change the node's input, or the spec"});
    }
  }
}

void bind_shape_inputs(const OpSpec& spec, const Use& use, Scope& scope) {
  std::size_t position = spec.inputs.size();
  for (const AttributeSpec* input : shape_inputs_of(spec)) {
    if (const std::optional<Ints> values = use.inputs[position++].integers())
      bind_shape_input(*input, {values->begin(), values->end()}, scope);
  }
}

Use without_shape_inputs(Use use, tensorrt::Interface interface, Findings& findings) {
  if (use.node.find(kShapeInputIndices) == nullptr) return use;
  if (interface != tensorrt::Interface::v3) {
    findings.push_back({.cause = fmt::format("the parser ignores {} for an IPluginV2, which gets "
                                             "those inputs as ordinary tensors",
                                             kShapeInputIndices)});
    return use;
  }
  const Ints listed = use.node.integers(kShapeInputIndices);
  const std::int64_t count = std::ssize(use.inputs);
  for (std::int64_t i = count - 1; i >= 0; --i) {
    if (std::ranges::count(listed, i) == 0) continue;
    use.inputs.erase(use.inputs.begin() + i);
    use.node.inputs.erase(use.node.inputs.begin() + i);
  }
  if (use.node.find(kShapeInputIndices)->kind != Attribute::Kind::integers ||
      count - std::ssize(use.inputs) != std::ssize(listed)) {
    findings.push_back({"shape inputs",
                        fmt::format("{} is not a list of distinct positions among the node's {}",
                                    kShapeInputIndices, counted(count, "input")),
                        "make it a list of ints, which count from 0"});
  }
  return use;
}

void check_plugin_v3(tensorrt::Interface interface, const OpSpec& spec, const Node& node,
                     Findings& findings) {
  const std::size_t count = shape_inputs_of(spec).size();
  if (interface != tensorrt::Interface::v3) {
    if (!needs_plugin_v3(spec)) return;
    return findings.push_back(
        {"version",
         fmt::format("{} needs IPluginV3, but the plugin is an IPluginV2",
                     count > 0 ? "a shape input" : "an output whose size depends on data"),
         "use the library for TensorRT 10 or later"});
  }
  // Too few inputs are reported as that.
  if (std::cmp_less(node.inputs.size(), required_count(spec.inputs) + count)) return;
  const Ints wanted = last_input_positions(node, count);
  if (node.integers(kShapeInputIndices) == wanted) return;
  findings.push_back(
      {"shape inputs",
       node.find(kShapeInputIndices) == nullptr
           ? fmt::format("the node lacks {}, so the parser passes every input as a tensor",
                         kShapeInputIndices)
           : fmt::format("{} is [{}], but the operator has {}", kShapeInputIndices,
                         fmt::join(node.integers(kShapeInputIndices), ", "),
                         count == 0 ? "no shape input" : counted(count, "shape input") + " last"),
       count == 0 ? "remove the attribute"
                  : fmt::format("set that attribute to the ints [{}]", fmt::join(wanted, ", "))});
}

Use with_placeholders(const OpSpec& spec, Use use) {
  const std::int64_t count = std::ssize(shape_inputs_of(spec));
  const std::int64_t tensors = std::ssize(use.inputs) - count;
  if (count == 0 || tensors < required_count(spec.inputs)) return use;
  for (std::int64_t i = tensors; i < std::ssize(spec.inputs); ++i) {
    use.inputs.emplace(use.inputs.begin() + i);
    use.node.inputs.emplace(use.node.inputs.begin() + i);
  }
  return use;
}

}  // namespace opwright::onnx
