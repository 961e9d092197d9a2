#include "formats/call_printer.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "formats/json_node.hpp"
#include "spec/variadic.hpp"

namespace opwright {
namespace {

// Weights could make a line of gigabytes, and their values have no bearing on the time.
constexpr std::size_t kTensorValues = 61;

std::string print_element(std::int64_t value) { return fmt::to_string(value); }
std::string print_element(const std::string& value) { return json_string(value); }
std::string print_element(double value) {
  const std::string text = fmt::to_string(value);
  if (!std::isfinite(value)) return json_string(text);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

template <typename T>
std::string print_value(const T& value, const Dims& /*shape*/) {
  return print_element(value);
}

template <typename T>
std::string print_value(const std::vector<T>& values, const Dims& shape) {
  const bool is_tensor = shape.size() > 1;
  std::vector<std::string> items(is_tensor ? std::min(values.size(), kTensorValues)
                                           : values.size());
  for (std::size_t i = 0; i < items.size(); ++i) items[i] = print_element(values[i]);
  std::string list = fmt::format("[{}]", fmt::join(items, ", "));
  if (!is_tensor) return list;
  return fmt::format(R"({{"shape": [{}], "cycle": {}}})", fmt::join(shape, ", "), list);
}

// Libraries differ in the stride that they give to an axis of one.
Dims significant_strides(const TensorDesc& desc) {
  Dims strides = desc.strides;
  for (std::size_t axis = 0; axis < desc.rank(); ++axis) {
    if (desc.shape[axis] == 1) strides[axis] = 0;
  }
  return strides;
}

// Binding works out the others from the shapes.
Attributes given_attributes(const OpSpec& spec, Attributes attributes) {
  for (const AttributeSpec& attribute : spec.attributes) {
    if (attribute.from_shape) attributes.erase(attribute.name);
  }
  return attributes;
}

std::vector<std::string> requested_outputs(const OpSpec& spec, const Call& call) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < call.outputs.size(); ++i) {
    if (call.outputs[i] && spec.outputs[i].optional) names.push_back(spec.outputs[i].name);
  }
  return names;
}

}  // namespace

std::string print_attributes(const Attributes& attributes) {
  std::vector<std::string> members;
  for (const auto& [name, attribute] : attributes) {
    const Dims& shape = attribute.shape();
    const auto print = [&](const auto& value) { return print_value(value, shape); };
    members.push_back(json_string(name) + ": " + std::visit(print, attribute.value()));
  }
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

std::string print_workload_line(const OpSpec& declared, const Call& call) {
  const ExpandedSpec expanded(declared, call.inputs.size());
  const OpSpec& spec = *expanded;
  std::string name = spec.name;
  std::vector<std::string> inputs;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    const std::optional<TensorDesc>& desc = call.inputs[i];
    if (!desc) continue;
    if (inputs.empty()) name += " " + to_string(*desc);
    const std::string strides =
        desc->is_linear() ? ""
                          : fmt::format(R"(, "strides": [{}])", fmt::join(desc->strides, ", "));
    inputs.push_back(fmt::format(R"({}: {{"dtype": "{}", "shape": [{}]{}}})",
                                 json_string(spec.inputs[i].name), to_string(desc->dtype),
                                 fmt::join(desc->shape, ", "), strides));
  }
  std::vector<std::string> outputs = requested_outputs(spec, call);
  for (std::string& output : outputs) output = json_string(output) + ": {}";
  return fmt::format(
      R"({{"name": {}, "op": {}, "attrs": {}, "inputs": {{{}}}, "outputs": {{{}}}}})",
      json_string(name), json_string(spec.name),
      print_attributes(given_attributes(spec, call.attributes)), fmt::join(inputs, ", "),
      fmt::join(outputs, ", "));
}

std::string call_key(const OpSpec& declared, const Call& call) {
  const ExpandedSpec expanded(declared, call.inputs.size());
  const OpSpec& spec = *expanded;
  std::vector<std::string> words = {spec.name, "v" + spec.version};
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    const std::optional<TensorDesc>& desc = call.inputs[i];
    if (!desc) continue;
    words.push_back(spec.inputs[i].name + "=" + to_string(*desc));
    if (!desc->is_linear())
      words.back() += fmt::format("/{}", fmt::join(significant_strides(*desc), ","));
  }
  for (const auto& [name, value] : given_attributes(spec, call.attributes)) {
    if (std::holds_alternative<double>(value.value())) continue;
    const bool is_weights =
        value.shape().size() > 1 || std::holds_alternative<std::vector<double>>(value.value());
    words.push_back(name + "=" + (is_weights ? to_string(value.shape()) : to_string(value)));
  }
  for (const std::string& output : requested_outputs(spec, call)) words.push_back("+" + output);
  return fmt::format("{}", fmt::join(words, " "));
}

}  // namespace opwright
