#include "hosts/python/torch/infer.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "hosts/python/arguments.hpp"
#include "hosts/python/torch/sizes.hpp"
#include "hosts/python/values.hpp"
#include "spec/attribute_values.hpp"
#include "spec/bind.hpp"
#include "spec/layouts.hpp"
#include "spec/types.hpp"
#include "spec/variadic.hpp"

namespace opwright::python {
namespace {

nb::list sizes_of(const TensorSpec& output, const OutputShape& shape, const SymbolicSizes& sizes) {
  const auto known = [&]<typename T>(const std::optional<T>& part) -> const T& {
    if (!part) refuse("the spec has no rule for the shape of output '{}'", output.name);
    return *part;
  };
  nb::list values;
  for (const std::optional<Dim>& extent : known(shape.extents))
    values.append(sizes.value(known(extent)));
  return values;
}

nb::list axes_in_memory(const Layouts& layouts, const Form& form, std::size_t rank) {
  const bool channels_last = layouts.format_of(form) == Format::channels_last;
  const std::size_t moved = channels_last ? layouts.channel_axis_of(form) : rank;
  nb::list axes;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (axis != moved) axes.append(axis);
  }
  if (moved < rank) axes.append(moved);
  return axes;
}

// A fake tensor has no values, so an attribute that is one is checked only for its shape.
Attributes fake_attributes(const Signature& function, const TupleArguments& arguments) {
  OpSpec by_value{.attributes = function.spec().attributes};
  Attributes given;
  Attributes by_shape;
  std::size_t position = function.spec().inputs.size();
  for (const AttributeSpec* attribute : function.attribute_specs()) {
    const nb::handle value = arguments[position++];
    if (value.is_none() || attribute->is_shape_input) continue;
    if (!attribute->has_several_axes()) {
      given.emplace(attribute->name, attribute_from(value, *attribute));
      continue;
    }
    Dims shape;
    for (const nb::handle extent : value.attr("shape"))
      shape.push_back(nb::cast<std::int64_t>(nb::int_(extent)));
    std::erase(by_value.attributes, *attribute);
    by_shape.emplace(attribute->name,
                     attribute->is_integer()
                         ? Attribute(std::vector<std::int64_t>(product(shape)), shape)
                         : Attribute(std::vector<double>(product(shape)), shape));
  }
  by_shape.merge(bind_attributes(by_value, given));
  return by_shape;
}

void add_shape_inputs(const Signature& function, const TupleArguments& arguments,
                      SymbolicSizes& sizes, Scope& scope) {
  std::size_t position = function.spec().inputs.size();
  for (const AttributeSpec* input : shape_inputs_of(function.spec())) {
    const nb::handle given = arguments[position++];
    const DimList values = input->shape ? sizes.add(given) : sizes.add(nb::make_tuple(given));
    bind_shape_input(*input, values, scope);
  }
}

nb::list infer(const Signature& function, const TorchTensors& tensors,
               const TupleArguments& arguments, nb::handle new_size,
               std::span<const std::string_view> optional_outputs) {
  const std::vector<nb::handle> inputs = arguments.tensors(function.spec());
  const ExpandedSpec expanded(function.spec(), inputs.size());
  const OpSpec& spec = *expanded;
  SymbolicSizes sizes;
  InputTypes input_types(spec.inputs.size());
  InputShapes input_shapes(spec.inputs.size());
  InputShapes input_strides(spec.inputs.size());
  for (std::size_t i = 0; i < spec.inputs.size(); ++i) {
    const nb::handle tensor = inputs[i];
    if (tensor.is_none()) continue;
    input_types[i] = tensors.dtype_of(tensor);
    input_shapes[i] = sizes.add(tensor.attr("shape"));
    input_strides[i] = sizes.add(tensor.attr("stride")());
  }
  const Attributes attributes = fake_attributes(function, arguments);
  Scope scope = scope_of(attributes, &sizes);
  add_shape_inputs(function, arguments, sizes, scope);
  const InferredShapes shapes = infer_shapes(spec, input_shapes, std::move(scope));
  const std::vector<OutputType> types = infer_types(spec, input_types, attributes);
  const Layouts layouts(spec, input_shapes, input_strides, shapes.input_forms);

  const auto is_wanted = [&](const TensorSpec& output) {
    return !output.optional || std::ranges::count(optional_outputs, output.name) > 0;
  };
  std::map<std::size_t, nb::object> new_sizes;
  nb::list outputs;
  for (std::size_t i = 0; i < spec.outputs.size(); ++i) {
    const TensorSpec& output = spec.outputs[i];
    if (!is_wanted(output)) continue;
    nb::list shape = sizes_of(output, shapes.outputs[i], sizes);
    for (const auto [sized_output, axis, size_output] : shapes.sized_axes) {
      if (sized_output != i) continue;
      nb::object& size = new_sizes[size_output];
      if (!size)
        size =
            new_size(std::ranges::count_if(std::span(spec.outputs).first(size_output), is_wanted),
                     shape[axis]);
      shape[axis] = size;
    }
    outputs.append(nb::make_tuple(tensors.torch_dtype(types[i].dtype), shape,
                                  axes_in_memory(layouts, *shapes.outputs[i].form, shape.size())));
  }
  return outputs;
}

}  // namespace

nb::list infer_outputs(const Signature& function, const TorchTensors& tensors,
                       const nb::tuple& arguments, nb::handle new_size) {
  const TupleArguments given(arguments, tensors);
  function.check_input_count(given.tensors(function.spec()).size());
  const auto optional_outputs = function.optional_outputs(given);
  return naming_operator(
      function.spec(), [&] { return infer(function, tensors, given, new_size, optional_outputs); });
}

}  // namespace opwright::python
