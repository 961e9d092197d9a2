#include "hosts/torch/schema.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <set>

namespace opwright::torch {
namespace {

bool is_python_keyword(const std::string& name) {
  static const std::set<std::string_view> kKeywords = {
      "False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
      "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
      "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
      "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"};
  return kKeywords.contains(name);
}

std::string identifier(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return std::isdigit(name.front()) != 0 ? '_' + name : name;
}

std::string type_of(const AttributeSpec& attribute) {
  if (attribute.has_several_axes()) return "Tensor";
  return fmt::format("{}{}",
                     attribute.is_shape_input ? "SymInt"
                     : attribute.is_integer() ? "int"
                     : attribute.dtype        ? "float"
                                              : "str",
                     attribute.shape ? "[]" : "");
}

}  // namespace

std::string name_of(const OpSpec& spec, Overload overload) {
  return identifier(spec.name) + (overload == Overload::instance ? "_instance" : "");
}

std::string schema_of(const Signature& signature, Overload overload) {
  std::set<std::string> taken;
  const auto unique = [&](const std::string& wanted) {
    std::string name = identifier(wanted);
    while (is_python_keyword(name) || !taken.insert(name).second) name += '_';
    return name;
  };

  const OpSpec& spec = signature.spec();
  std::vector<std::string> parameters;
  parameters.reserve(spec.inputs.size() + spec.attributes.size() + 2);
  if (overload == Overload::instance)
    parameters.push_back(fmt::format("Tensor {}", unique("_owner")));
  for (const TensorSpec& input : spec.inputs)
    parameters.push_back(fmt::format("Tensor{} {}",
                                     input.variadic   ? "[]"
                                     : input.optional ? "?"
                                                      : "",
                                     unique(input.name)));
  for (const AttributeSpec* attribute : signature.attribute_specs()) {
    const std::string type = type_of(*attribute);
    const std::string name = unique(attribute->name);
    parameters.push_back(has_default(*attribute) ? fmt::format("{}? {}=None", type, name)
                                                 : fmt::format("{} {}", type, name));
  }
  if (signature.takes_num_outputs())
    parameters.push_back(fmt::format("int? {}=None", unique("num_outputs")));
  return fmt::format("{}({}) -> Tensor{}", name_of(spec, overload), fmt::join(parameters, ", "),
                     spec.outputs.size() == 1 ? "" : "[]");
}

}  // namespace opwright::torch
