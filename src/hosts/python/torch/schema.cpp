#include "hosts/python/torch/schema.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <set>

namespace opwright::python {
namespace {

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

std::string torch_schema(const Function& function) {
  const nb::object is_keyword = nb::module_::import_("keyword").attr("iskeyword");
  std::set<std::string> taken;
  const auto unique = [&](const std::string& wanted) {
    std::string name = identifier(wanted);
    while (nb::cast<bool>(is_keyword(name.c_str())) || !taken.insert(name).second) name += '_';
    return name;
  };

  const OpSpec& spec = function.spec();
  std::vector<std::string> parameters;
  parameters.reserve(spec.inputs.size() + spec.attributes.size() + 1);
  for (const TensorSpec& input : spec.inputs)
    parameters.push_back(fmt::format("Tensor{} {}",
                                     input.variadic   ? "[]"
                                     : input.optional ? "?"
                                                      : "",
                                     unique(input.name)));
  for (const AttributeSpec* attribute : function.attribute_specs()) {
    const std::string type = type_of(*attribute);
    const std::string name = unique(attribute->name);
    parameters.push_back(attribute->is_required() || attribute->is_shape_input
                             ? fmt::format("{} {}", type, name)
                             : fmt::format("{}? {}=None", type, name));
  }
  if (function.takes_num_outputs())
    parameters.push_back(fmt::format("int? {}=None", unique("num_outputs")));
  return fmt::format("{}({}) -> Tensor{}", identifier(spec.name), fmt::join(parameters, ", "),
                     spec.outputs.size() == 1 ? "" : "[]");
}

}  // namespace opwright::python
