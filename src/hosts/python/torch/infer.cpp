#include "hosts/python/torch/infer.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "hosts/python/torch/sizes.hpp"
#include "spec/layouts.hpp"
#include "spec/types.hpp"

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

nb::list infer(const Function& function, const TorchTensors& tensors, const nb::tuple& arguments,
               std::span<const std::string_view> optional_outputs) {
  const OpSpec& spec = function.spec();
  SymbolicSizes sizes;
  InputTypes input_types(spec.inputs.size());
  InputShapes input_shapes(spec.inputs.size());
  InputShapes input_strides(spec.inputs.size());
  for (std::size_t i = 0; i < spec.inputs.size(); ++i) {
    const nb::handle tensor = argument(arguments, i);
    if (tensor.is_none()) continue;
    input_types[i] = tensors.dtype_of(tensor);
    input_shapes[i] = sizes.add(tensor.attr("shape"));
    input_strides[i] = sizes.add(tensor.attr("stride")());
  }
  const Attributes attributes = function.bound_attributes(arguments);
  const InferredShapes shapes = infer_shapes(spec, input_shapes, scope_of(attributes, &sizes));
  const std::vector<OutputType> types = infer_types(spec, input_types);
  const Layouts layouts(spec, input_shapes, input_strides, shapes.input_forms);

  nb::list outputs;
  for (std::size_t i = 0; i < spec.outputs.size(); ++i) {
    const TensorSpec& output = spec.outputs[i];
    if (output.optional && std::ranges::count(optional_outputs, output.name) == 0) continue;
    const nb::list shape = sizes_of(output, shapes.outputs[i], sizes);
    outputs.append(nb::make_tuple(tensors.torch_dtype(types[i].dtype), shape,
                                  axes_in_memory(layouts, *shapes.outputs[i].form, shape.size())));
  }
  return outputs;
}

}  // namespace

nb::list infer_outputs(const Function& function, const TorchTensors& tensors,
                       const nb::tuple& arguments) {
  const auto optional_outputs = function.optional_outputs(arguments);
  try {
    return infer(function, tensors, arguments, optional_outputs);
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", function.spec().name, error.what());
  }
}

}  // namespace opwright::python
