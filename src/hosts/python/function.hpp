#pragma once

#include <span>
#include <vector>

#include "hosts/python/array_library.hpp"
#include "opwright/plan_cache.hpp"
#include "spec/spec.hpp"

namespace opwright::python {

/// An operator as a function of positional arguments: its inputs, with a list for a variadic one;
/// its shape inputs; the attributes that it requires; its other attributes; and `num_outputs` if an
/// output is optional. None, or stopping early, leaves an argument out.
class Function {
 public:
  explicit Function(Operator op);

  const Operator& op() const { return op_; }
  const OpSpec& spec() const { return op_.spec(); }
  /// In the order of the arguments.
  const std::vector<const AttributeSpec*>& attribute_specs() const { return attribute_specs_; }
  bool takes_num_outputs() const { return !optional_outputs_.empty(); }

  /// One for each input of the call, and None for one that is left out.
  std::vector<nb::handle> tensors(const nb::tuple& arguments) const;
  /// Those that the arguments give, with the shape inputs.
  std::vector<NamedAttribute> attributes(const nb::tuple& arguments,
                                         const ArrayLibrary& library) const;
  std::vector<NamedAttribute> shape_inputs(const nb::tuple& arguments) const;
  /// Those that the arguments ask for.
  std::span<const std::string_view> optional_outputs(const nb::tuple& arguments) const;
  /// Without the shape inputs.
  Attributes node_attributes(const nb::tuple& arguments, const ArrayLibrary& library) const;

 private:
  Operator op_;
  std::vector<const AttributeSpec*> attribute_specs_;
  std::size_t shape_input_count_;
  std::vector<std::string_view> optional_outputs_;

  std::vector<NamedAttribute> read(const nb::tuple& arguments, std::size_t begin, std::size_t end,
                                   const ArrayLibrary* library) const;
};

/// None past the last.
inline nb::handle argument(const nb::tuple& arguments, std::size_t index) {
  return index < arguments.size() ? nb::handle(arguments[index]) : nb::handle(Py_None);
}

}  // namespace opwright::python
