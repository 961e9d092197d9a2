#include "generate/members.hpp"

#include "core/fail.hpp"

namespace opwright::generate {
namespace {

using Role = Member::Role;

std::string scalar_type(DType dtype) {
  if (dtype == DType::boolean) return "bool";
  if (dtype == DType::float64) return "double";
  return is_floating(dtype) ? "float" : fmt::format("std::{}_t", to_string(dtype));
}

std::string type_of(const AttributeSpec& attribute) {
  std::string type = attribute.dtype ? scalar_type(*attribute.dtype) : "std::string";
  if (const std::optional<Shape>& shape = attribute.shape) {
    const bool is_list = shape->size() == 1 && run_count(*shape) == 0;
    type = fmt::format("{}<{}>", is_list ? "std::vector" : "opwright::TensorAttribute", type);
  }
  return type;
}

std::vector<Member> own_members(const OperatorNames& op) {
  std::vector<Member> members;
  const auto add = [&](const TensorSpec& tensor, const std::string& name, Role role) {
    members.push_back(
        {name, role, "", fmt::format("'{}'. {}", tensor.name, tensor.doc), tensor.optional});
  };
  for (std::size_t i = 0; i < op.inputs.size(); ++i)
    add(op.spec.inputs[i], op.inputs[i],
        op.spec.inputs[i].variadic ? Role::variadic_input : Role::input);
  for (std::size_t i = 0; i < op.outputs.size(); ++i)
    add(op.spec.outputs[i], op.outputs[i], Role::output);
  for (std::size_t i = 0; i < op.attributes.size(); ++i) {
    const AttributeSpec& attribute = op.spec.attributes[i];
    members.push_back({op.attributes[i],
                       attribute.is_shape_input ? Role::shape_input : Role::attribute,
                       attribute.is_shape_input ? "" : type_of(attribute), attribute.doc,
                       attribute.optional && !attribute.default_value});
  }
  return members;
}

}  // namespace

std::optional<std::size_t> Member::position_in(const OperatorNames& op) const {
  const bool is_attribute = role == Role::attribute || role == Role::shape_input;
  const std::vector<std::string>& names = is_attribute           ? op.attributes
                                          : role == Role::output ? op.outputs
                                                                 : op.inputs;
  const std::size_t position = std::ranges::find(names, name) - names.begin();
  if (position == names.size()) return std::nullopt;
  if (is_attribute && op.spec.attributes[position].is_shape_input != (role == Role::shape_input))
    return std::nullopt;
  if (role != Role::shape_input) return position;
  return std::ranges::count(std::span(op.spec.attributes).first(position), true,
                            &AttributeSpec::is_shape_input);
}

std::vector<Member> members_of(const std::string& stem,
                               const std::vector<OperatorNames>& operators) {
  std::vector<Member> members;
  for (const OperatorNames& op : operators) {
    if (op.stem != stem) continue;
    for (const Member& own : own_members(op)) {
      const auto found = std::ranges::find_if(members, [&](const Member& other) {
        return other.name == own.name &&
               (other.role == Role::attribute) == (own.role == Role::attribute);
      });
      if (found == members.end()) {
        members.push_back(own);
      } else if (found->role == own.role && found->type == own.type) {
        found->is_optional |= own.is_optional;
      } else {
        refuse(
            "in the kernel '{}', '{}' of version {} of {} has another role or type than an earlier "
            "one of that name; give one of them another name with 'as'",
            stem, own.name, op.spec.version, op.spec.name);
      }
    }
  }
  for (Member& member : members) {
    for (const OperatorNames& op : operators)
      member.is_optional |= op.stem == stem && !member.position_in(op);
  }
  std::ranges::stable_sort(members, {}, &Member::role);
  return members;
}

}  // namespace opwright::generate
