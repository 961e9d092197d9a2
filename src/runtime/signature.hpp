#pragma once

#include <optional>
#include <span>
#include <vector>

#include "opwright/instance.hpp"
#include "spec/spec.hpp"

namespace opwright {

/// The arguments of one call that are not inputs. Each gives nothing for one that is left out.
class Arguments {
 public:
  virtual ~Arguments() = default;
  virtual std::optional<Attribute> attribute(std::size_t position,
                                             const AttributeSpec& spec) const = 0;
  virtual std::optional<std::int64_t> integer(std::size_t position) const = 0;
};

/// An operator as a function of positional arguments: its inputs, with a list for a variadic one;
/// its shape inputs; the attributes that it requires; its other attributes; and `num_outputs` if an
/// output is optional.
class Signature {
 public:
  explicit Signature(Operator op);

  const Operator& op() const { return op_; }
  const OpSpec& spec() const { return op_.spec(); }
  /// In the order of the arguments.
  const std::vector<const AttributeSpec*>& attribute_specs() const { return attribute_specs_; }
  bool takes_num_outputs() const { return !optional_outputs_.empty(); }

  /// Refuses a variadic input with no parts.
  void check_input_count(std::size_t count) const;
  /// Those that the arguments give, with the shape inputs.
  std::vector<NamedAttribute> attributes(const Arguments& arguments) const;
  std::vector<NamedAttribute> shape_inputs(const Arguments& arguments) const;
  /// Checked, with the defaults, and without the shape inputs.
  Attributes node_attributes(const Arguments& arguments) const;
  /// Those that the arguments ask for.
  std::span<const std::string_view> optional_outputs(const Arguments& arguments) const;

 private:
  std::vector<NamedAttribute> read(const Arguments& arguments, std::size_t begin,
                                   std::size_t end) const;

  Operator op_;
  std::vector<const AttributeSpec*> attribute_specs_;
  std::size_t shape_input_count_;
  std::vector<std::string_view> optional_outputs_;
};

/// The elements of a tensor on any device. It waits for a GPU.
Attribute attribute_from(const TensorView& tensor);

}  // namespace opwright
