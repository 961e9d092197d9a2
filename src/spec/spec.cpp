#include "spec/spec.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace opwright {

const std::vector<std::string>& format_names() {
  static const std::vector<std::string> names = {
      "linear", "channels_last", "strided", "chw2",  "chw4", "chw16", "chw32",
      "cdhw32", "hwc",           "hwc8",    "hwc16", "dhwc", "dhwc8"};
  return names;
}

const std::string& to_string(Format format) {
  return format_names().at(static_cast<std::size_t>(format));
}

const std::vector<std::string>& interface_names() {
  static const std::vector<std::string> names = {"IPluginV2", "IPluginV2Ext", "IPluginV2IOExt",
                                                 "IPluginV2DynamicExt", "IPluginV3"};
  return names;
}

std::vector<const AttributeSpec*> shape_inputs_of(const OpSpec& spec) {
  std::vector<const AttributeSpec*> inputs;
  for (const AttributeSpec& attribute : spec.attributes) {
    if (attribute.is_shape_input) inputs.push_back(&attribute);
  }
  return inputs;
}

std::int64_t length_of(const AttributeSpec& shape_input) {
  return shape_input.shape ? shape_input.shape->front().expr.integer().value_or(0) : 1;
}

bool has_size_outputs(const OpSpec& spec) {
  return std::ranges::any_of(spec.outputs,
                             [](const TensorSpec& output) { return output.at_most.has_value(); });
}

bool lacks_shape_rule(const TensorSpec& output) {
  const auto is_open = [](const Extent& extent) {
    return extent.kind == Extent::Kind::any ||
           (extent.kind == Extent::Kind::run && extent.expr.name.empty());
  };
  return std::ranges::any_of(output.forms, [&](const Form& form) {
    return form.shape ? std::ranges::any_of(*form.shape, is_open) : form.like.empty();
  });
}

std::size_t input_position(const OpSpec& spec, std::string_view name) {
  const std::size_t position = position_of(spec.inputs, name);
  if (position < spec.inputs.size()) return position;
  refuse("{}: there is no input '{}'{}", spec.name, name, suggestion(name, names_of(spec.inputs)));
}

const std::vector<std::string>& dtype_names() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    for (int i = 0; i <= static_cast<int>(DType::float8_e5m2); ++i)
      all.emplace_back(to_string(static_cast<DType>(i)));
    return all;
  }();
  return names;
}

Extent parse_extent(std::string_view text) {
  text = trim(text);
  if (text == "_") return {Extent::Kind::any};
  if (text == "...") return {Extent::Kind::run};
  if (text.starts_with("...")) {
    Expr name = parse_expr(text.substr(3));
    if (!name.is_name()) refuse("only a name may follow '...'");
    return {Extent::Kind::run, std::move(name)};
  }
  if (parse_int(text).value_or(0) < 0)
    refuse("an extent is never negative; write _ for any extent");
  return {Extent::Kind::value, parse_expr(text)};
}

std::string to_string(const Extent& extent) {
  if (extent.kind == Extent::Kind::any) return "_";
  if (extent.kind == Extent::Kind::value) return to_string(extent.expr);
  return extent.expr.is_name() ? "..." + to_string(extent.expr) : "...";
}

std::string to_string(const Shape& shape) {
  return fmt::format("[{}]", fmt::join(to_strings(shape), ", "));
}

std::size_t run_count(const Shape& shape) {
  return std::ranges::count(shape, Extent::Kind::run, &Extent::kind);
}

}  // namespace opwright
