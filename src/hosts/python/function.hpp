#pragma once

#include <span>
#include <vector>

#include "hosts/python/array_library.hpp"
#include "opwright/plan_cache.hpp"
#include "spec/spec.hpp"

namespace opwright::python {

/// An operator as a function of positional arguments: its inputs, the attributes that it requires,
/// its other attributes, and `num_outputs` if an output is optional. None, or stopping early,
/// leaves an argument out.
class Function {
 public:
  explicit Function(Operator op);

  const Operator& op() const { return op_; }
  const OpSpec& spec() const { return op_.spec(); }
  /// In the order of the arguments.
  const std::vector<const AttributeSpec*>& attribute_specs() const { return attribute_specs_; }
  bool takes_num_outputs() const { return !optional_outputs_.empty(); }

  /// Those that the arguments give.
  std::vector<NamedAttribute> attributes(const nb::tuple& arguments) const;
  /// Those that the arguments ask for.
  std::span<const std::string_view> optional_outputs(const nb::tuple& arguments) const;
  /// Checked, and with defaults filled in.
  Attributes bound_attributes(const nb::tuple& arguments) const;

 private:
  Operator op_;
  std::vector<const AttributeSpec*> attribute_specs_;
  std::vector<std::string_view> optional_outputs_;
};

/// None past the last.
inline nb::handle argument(const nb::tuple& arguments, std::size_t index) {
  return index < arguments.size() ? nb::handle(arguments[index]) : nb::handle(Py_None);
}

}  // namespace opwright::python
