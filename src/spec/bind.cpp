#include "spec/bind.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "expr/symbols.hpp"
#include "spec/attribute_values.hpp"
#include "spec/variadic.hpp"

namespace opwright {
namespace {

void check_description(const std::string& name, TensorDesc& desc, Strides strides) {
  if (desc.strides.size() != desc.rank()) {
    refuse("input '{}' has rank {}, but {}", name, desc.rank(),
           counted(desc.strides.size(), "stride"));
  }
  if (std::ranges::any_of(desc.shape, [](std::int64_t extent) { return extent < 0; })) {
    refuse("input '{}' has a negative extent: [{}]", name, fmt::join(desc.shape, ", "));
  }
  const bool is_empty = desc.element_count() == 0;
  for (std::size_t axis = 0; axis < desc.rank(); ++axis) {
    if (desc.strides[axis] >= 0) continue;
    if (desc.shape[axis] <= 1 || is_empty) {
      desc.strides[axis] = 0;
    } else if (strides == Strides::replace) {
      desc.strides = linear_strides(desc.shape);
    } else {
      refuse("input '{}' has a negative stride: [{}]", name, fmt::join(desc.strides, ", "));
    }
  }
  desc.storage_bytes();  // Refuses a size that overflows.
}

std::optional<Dims> known_shape(const OutputShape& output) {
  if (!output.extents) return std::nullopt;
  Dims shape;
  for (const std::optional<Dim>& extent : *output.extents) {
    if (!extent) return std::nullopt;
    shape.push_back(extent->number());
  }
  return shape;
}

void add_derived_attributes(const OpSpec& spec, const Scope& scope, Attributes& attributes) {
  for (const AttributeSpec& attribute : spec.attributes) {
    const auto* value = std::get_if<Dim>(&scope.values.at(attribute.name));
    if (attribute.from_shape && value != nullptr)
      check_attribute(attribute, attributes[attribute.name] = value->number());
  }
}

[[noreturn]] void refuse_open_shape(const TensorSpec& output) {
  refuse(
      "the spec has no rule for the shape of output '{}'; give it a 'shape' there, or write a "
      "shape function",
      output.name);
}

void check_output(const TensorSpec& output, const Dims& given, const OutputShape& ruled,
                  Symbols& symbols) {
  if (!ruled.extents) refuse_open_shape(output);
  bool agrees = ruled.extents->size() == given.size();
  std::vector<std::string> needed;
  for (const std::optional<Dim>& extent : *ruled.extents) {
    if (!extent) refuse_open_shape(output);
    const Dim is_equal =
        agrees ? Scope{.algebra = &symbols}.apply(DimOp::equal, *extent, given[needed.size()]) : 0;
    if (!is_equal.is_known()) symbols.assume(is_equal);
    agrees = is_equal != 0;
    needed.push_back(extent->is_known() ? std::to_string(extent->number()) : "?");
  }
  if (!agrees)
    refuse("output '{}' has the shape {}, but needs {}", output.name, to_string(given),
           fmt::join(needed, "x"));
}

InferredCall infer(const OpSpec& spec, InputDescs inputs, const Attributes& given,
                   const std::vector<std::string>& optional_outputs, Strides strides) {
  check_input_count(spec, inputs.size());
  for (const std::string& name : optional_outputs) {
    if (find_named(spec.outputs, name) == nullptr)
      refuse("there is no output '{}'{}", name, suggestion(name, names_of(spec.outputs)));
  }
  inputs.resize(spec.inputs.size());
  InputTypes input_types(inputs.size());
  InputShapes input_shapes(inputs.size());
  InputShapes input_strides(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    std::optional<TensorDesc>& desc = inputs[i];
    if (!desc) continue;
    check_description(spec.inputs[i].name, *desc, strides);
    input_types[i] = desc->dtype;
    input_shapes[i] = DimList(desc->shape.begin(), desc->shape.end());
    input_strides[i] = DimList(desc->strides.begin(), desc->strides.end());
  }

  InferredCall result;
  Call& call = result.call;
  call.attributes = bind_attributes(spec, given);
  const bool replaces = strides == Strides::replace;
  const InferredShapes shapes = infer_shapes(
      spec, input_shapes, scope_of(call.attributes), [&](std::size_t input, const Form& form) {
        return replaces || suits_format(spec, inputs, input, form);
      });
  add_derived_attributes(spec, shapes.scope, call.attributes);
  const std::vector<OutputType> types = infer_types(spec, input_types, call.attributes);
  const Layouts layouts = replaces ? Layouts(spec, input_shapes, input_strides, shapes.input_forms)
                                   : Layouts(spec, inputs, shapes.input_forms);

  for (std::size_t i = 0; i < inputs.size(); ++i) {
    std::optional<TensorDesc>& desc = inputs[i];
    const Form* form = shapes.input_forms[i];
    if (desc && layouts.format_of(*form) != Format::strided)
      desc->strides = layouts.strides(*form, desc->shape);
  }
  call.inputs = std::move(inputs);
  call.outputs.resize(spec.outputs.size());
  result.outputs.resize(spec.outputs.size());
  for (std::size_t i = 0; i < spec.outputs.size(); ++i) {
    if (spec.outputs[i].optional && std::ranges::count(optional_outputs, spec.outputs[i].name) == 0)
      continue;
    const OutputShape& output = shapes.outputs[i];
    result.outputs[i] = {types[i], output.extents, layouts.format_of(*output.form)};
    if (const std::optional<Dims> shape = known_shape(output)) {
      call.outputs[i]
          .emplace(types[i].dtype, *shape, layouts.strides(*output.form, *shape))
          .storage_bytes();
    }
  }
  for (const SizedAxis& sized : shapes.sized_axes) {
    if (call.outputs[sized.output]) call.sized_axes.push_back(sized);
  }
  return result;
}

// A host with formats of its own has agreed them earlier, so only types and shapes are checked.
Call bind_laid_out(const OpSpec& spec, Call call) {
  InputTypes types(call.inputs.size());
  InputShapes shapes(call.inputs.size());
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (const std::optional<TensorDesc>& desc = call.inputs[i]) {
      types[i] = desc->dtype;
      shapes[i].emplace(desc->shape.begin(), desc->shape.end());
    }
  }
  infer_types(spec, types, call.attributes);
  Symbols symbols;
  const InferredShapes inferred = infer_shapes(spec, shapes, scope_of(call.attributes, &symbols));
  add_derived_attributes(spec, inferred.scope, call.attributes);
  for (const SizedAxis& sized : inferred.sized_axes) {
    std::optional<TensorDesc>& desc = call.outputs[sized.output];
    const std::optional<Dim>& bound = inferred.outputs[sized.size_output].bound;
    if (!desc || sized.axis >= desc->rank()) continue;
    if (!bound || !bound->is_known())
      refuse("the bound of '{}' depends on a shape input, whose values a run is not given",
             spec.outputs[sized.size_output].name);
    desc->shape[sized.axis] = bound->number();
    desc->strides = linear_strides(desc->shape);
    call.sized_axes.push_back(sized);
  }
  for (std::size_t i = 0; i < call.outputs.size(); ++i) {
    const std::optional<TensorDesc>& desc = call.outputs[i];
    if (desc) check_output(spec.outputs[i], desc->shape, inferred.outputs[i], symbols);
  }
  // The outputs' extents may have shown the values of shape inputs, and so decided more rules.
  if (symbols.free_symbols().empty()) {
    const auto values = symbols.values([](std::size_t) { return 0; });
    for (const Dim condition : symbols.assumptions()) {
      if (value_in(values, condition) == 0)
        refuse("the rule {} is broken", symbols.describe(condition));
    }
  }
  return call;
}

}  // namespace

void check_input_count(const OpSpec& spec, std::size_t count) {
  if (is_variadic(spec)) count = std::min(count, spec.inputs.size());
  if (count > spec.inputs.size()) {
    refuse("it takes {} ({}), but was given {}", counted(spec.inputs.size(), "input"),
           fmt::join(names_of(spec.inputs), ", "), count);
  }
  for (const TensorSpec& input : std::span(spec.inputs).subspan(count)) {
    if (!input.optional) refuse("input '{}' is required", input.name);
  }
}

InferredCall infer_call(const OpSpec& spec, InputDescs inputs, const Attributes& attributes,
                        const std::vector<std::string>& optional_outputs, Strides strides) {
  return naming_operator(spec, [&] {
    const ExpandedSpec expanded(spec, inputs.size());
    return infer(*expanded, std::move(inputs), attributes, optional_outputs, strides);
  });
}

Call bind_host_call(const OpSpec& spec, Call call) {
  return naming_operator(spec, [&] {
    const ExpandedSpec expanded(spec, call.inputs.size());
    return bind_laid_out(*expanded, std::move(call));
  });
}

void check_bound_by(const OpSpec& spec, const Call& call) {
  const bool has_inputs = is_variadic(spec) ? call.inputs.size() >= spec.inputs.size()
                                            : call.inputs.size() == spec.inputs.size();
  if (!has_inputs || call.outputs.size() != spec.outputs.size())
    refuse("{}: the call was not bound by this operator", spec.name);
}

Call bind_call(const OpSpec& spec, InputDescs inputs, const Attributes& attributes,
               const std::vector<std::string>& optional_outputs, Strides strides) {
  InferredCall inferred =
      infer_call(spec, std::move(inputs), attributes, optional_outputs, strides);
  for (std::size_t i = 0; i < spec.outputs.size(); ++i) {
    if (inferred.outputs[i] && !inferred.call.outputs[i])
      naming_operator(spec, [&] { refuse_open_shape(spec.outputs[i]); });
  }
  return std::move(inferred.call);
}

std::vector<TensorView> views_without_data(const InputDescs& descs, Device device) {
  std::vector<TensorView> views;
  views.reserve(descs.size());
  for (const std::optional<TensorDesc>& desc : descs) {
    views.emplace_back(nullptr, desc.value_or(TensorDesc()), device);
  }
  return views;
}

}  // namespace opwright
