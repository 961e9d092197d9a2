#include "spec/shape_function.hpp"

#include "core/fail.hpp"
#include "expr/size_access.hpp"

namespace opwright {

namespace {

Attributes attributes_in(const OpSpec& spec, const Scope& scope) {
  Attributes attributes;
  for (const AttributeSpec& attribute : spec.attributes) {
    if (attribute.varies_by_call()) continue;
    const std::string& name = attribute.name;
    const Value& value = scope.values.at(name);
    if (const auto* integer = std::get_if<Dim>(&value)) attributes[name] = integer->number();
    if (const auto* real = std::get_if<double>(&value)) attributes[name] = *real;
    if (const auto* text = std::get_if<std::string>(&value)) attributes[name] = *text;
    if (const auto* array = std::get_if<const Attribute*>(&value)) attributes[name] = **array;
  }
  return attributes;
}

std::vector<Sizes> shape_inputs_in(const OpSpec& spec, const Scope& scope) {
  std::vector<Sizes> inputs;
  for (const AttributeSpec* input : shape_inputs_of(spec)) {
    Sizes& sizes = inputs.emplace_back();
    const Expr name{Expr::Kind::name, input->name};
    for (std::int64_t i = 0; i < length_of(*input); ++i) {
      const Expr element =
          input->shape ? Expr{Expr::Kind::index, "", {name, {.literal = i}}} : name;
      sizes.push_back(SizeAccess::to_size(scope.integer(element).value_or(0), scope.algebra));
    }
  }
  return inputs;
}

void merge(const std::string& name, const Sizes& given, const Scope& scope, OutputExtents& ruled) {
  if (ruled.size() != given.size())
    refuse("'{}' gets rank {}, but the spec says {}", name, given.size(), ruled.size());
  for (std::size_t axis = 0; axis < given.size(); ++axis) {
    const Dim dim = SizeAccess::to_dim(given[axis]);
    std::optional<Dim>& extent = ruled[axis];
    if (dim.is_known() && dim.number() < 0)
      refuse("extent {} of '{}' is {}, which is negative", axis, name, dim.number());
    if (!extent) {
      extent = dim;
    } else if (dim.is_known() && extent->is_known() && dim != *extent) {
      refuse("extent {} of '{}' is {}, but the spec says {}", axis, name, dim.number(),
             scope.describe(*extent));
    }
  }
}

}  // namespace

void apply_shape_function(const OpSpec& spec, const InputShapes& inputs, InferredShapes& shapes) {
  ShapeCall call{attributes_in(spec, shapes.scope), std::vector<Sizes>(spec.inputs.size()),
                 shape_inputs_in(spec, shapes.scope), std::vector<Sizes>(spec.outputs.size())};
  for (std::size_t i = 0; i < std::min(inputs.size(), call.inputs.size()); ++i) {
    for (const Dim dim : inputs[i].value_or(DimList()))
      call.inputs[i].push_back(SizeAccess::to_size(dim, shapes.scope.algebra));
  }
  try {
    (*spec.shape_function)(call);
    for (std::size_t i = 0; i < spec.outputs.size(); ++i) {
      const Sizes& given = call.outputs[i];
      std::optional<OutputExtents>& ruled = shapes.outputs[i].extents;
      if (given.empty() || shapes.outputs[i].form == nullptr) continue;
      merge(spec.outputs[i].name, given, shapes.scope,
            ruled ? *ruled : ruled.emplace(given.size()));
    }
  } catch (const Error& error) {
    fail(error.kind(), "in the shape function, {}", error.what());
  }
}

}  // namespace opwright
