#include <algorithm>

#include "core/fail.hpp"
#include "opwright/sdk/portable/elements.hpp"
#include "opwright/sdk/portable/rows.hpp"

namespace opwright::portable {
namespace {

void check_is_float(const TensorDesc& tensor) {
  if (tensor.dtype != DType::float32 && tensor.dtype != DType::float16 &&
      tensor.dtype != DType::bfloat16)
    refuse("a portable kernel takes float32, float16 or bfloat16, and not {}", to_string(tensor));
}

void check_has_no_lanes(const TensorDesc& tensor) {
  if (tensor.lanes != 1) refuse("a portable kernel cannot take TensorRT's vectorised formats");
}

std::int64_t first_axis_of(const Input& input, const TensorDesc& output) {
  return input.first_axis ? static_cast<std::int64_t>(*input.first_axis)
                          : std::ssize(output.shape) - std::ssize(input.tensor->shape);
}

void check_broadcasts(const Input& input, const TensorDesc& output) {
  std::int64_t axis = first_axis_of(input, output);
  for (const std::int64_t extent : input.tensor->shape) {
    if (axis < 0 || axis >= std::ssize(output.shape) ||
        (extent != 1 && extent != output.shape[axis])) {
      refuse("an input of {} does not broadcast to the output's {}", to_string(input.tensor->shape),
             to_string(output.shape));
    }
    ++axis;
  }
}

std::int64_t stride_along(std::int64_t output_axis, const Input& input, const TensorDesc& output) {
  if (input.tensor == nullptr) return 0;
  const std::int64_t axis = output_axis - first_axis_of(input, output);
  const bool has_axis = axis >= 0 && axis < std::ssize(input.tensor->shape);
  return has_axis && input.tensor->shape[axis] != 1 ? input.tensor->strides[axis] : 0;
}

Operand operand_of(const Input& input, const TensorDesc& output) {
  if (input.tensor == nullptr) return {.constant = input.otherwise};
  check_is_float(*input.tensor);
  check_has_no_lanes(*input.tensor);
  check_broadcasts(input, output);
  return {.data = input.tensor->data, .dtype = input.tensor->dtype};
}

// The axes that have more than one element, the innermost first.
Dims axes_in_memory_order(const TensorDesc& output, std::optional<std::int64_t> except) {
  Dims axes;
  for (std::int64_t axis = std::ssize(output.shape) - 1; axis >= 0; --axis) {
    if (output.shape[axis] != 1 && axis != except) axes.push_back(axis);
  }
  std::ranges::sort(axes, {}, [&](std::int64_t axis) { return output.strides[axis]; });
  return axes;
}

std::int64_t checked_axis(std::int64_t axis, const TensorDesc& output) {
  const std::int64_t rank = std::ssize(output.shape);
  if (axis < -rank || axis >= rank)
    refuse("a tensor of {} has no axis {} to reduce along", to_string(output.shape), axis);
  return axis < 0 ? axis + rank : axis;
}

}  // namespace

Rows rows_of(const TensorView& output, std::span<const Input> inputs,
             std::optional<std::int64_t> axis, std::span<Operand> operands) {
  const auto input_at = [&](std::size_t i) { return i == 0 ? Input(output) : inputs[i - 1]; };
  const auto for_each_stride = [&](std::int64_t along, auto use) {
    for (std::size_t i = 0; i < operands.size(); ++i)
      use(operands[i], stride_along(along, input_at(i), output));
  };
  for (std::size_t i = 0; i < operands.size(); ++i) operands[i] = operand_of(input_at(i), output);
  if (axis) axis = checked_axis(*axis, output);

  Rows rows{.length = 1, .count = 1};
  const auto start_row = [&](std::int64_t along) {
    rows.length = output.shape[along];
    for_each_stride(along, [](Operand& operand, std::int64_t stride) { operand.step = stride; });
  };
  if (axis) start_row(*axis);
  for (const std::int64_t next : axes_in_memory_order(output, axis)) {
    if (!axis && rows.length == 1) {
      start_row(next);
      continue;
    }
    const int last = rows.rank - 1;
    std::int64_t& extent = last < 0 ? rows.length : rows.shape[last];
    bool continues = last >= 0 || !axis;
    for_each_stride(next, [&](const Operand& operand, std::int64_t stride) {
      continues &= stride == extent * (last < 0 ? operand.step : operand.strides[last]);
    });
    if (continues) {
      extent *= output.shape[next];
      continue;
    }
    if (rows.rank == kRowAxes)
      refuse("a portable kernel takes at most {} axes that cannot be merged", kRowAxes + 1);
    for_each_stride(
        next, [&](Operand& operand, std::int64_t stride) { operand.strides[rows.rank] = stride; });
    rows.shape[rows.rank++] = output.shape[next];
  }
  if (rows.rank == 0) rows.shape[rows.rank++] = 1;
  rows.count = rows.length == 0 ? 0 : product(std::span(rows.shape).first(rows.rank));
  return rows;
}

Placement::Placement(const Input& input, std::optional<DType> required)
    : constant(input.otherwise) {
  if (input.tensor == nullptr) return;
  const TensorView& tensor = *input.tensor;
  if (!required) check_is_float(tensor);
  if (required && tensor.dtype != required)
    refuse("a kernel reads a tensor of {} as {}", to_string(tensor), to_string(*required));
  check_has_no_lanes(tensor);
  if (tensor.rank() > shape.size())
    refuse("Elements takes at most {} axes, and not {}", shape.size(), to_string(tensor));
  data = tensor.data;
  dtype = tensor.dtype;
  std::ranges::copy(tensor.shape, shape.begin());
  std::ranges::copy(tensor.strides, strides.begin());
}

void check_rank(const Dims& shape, std::size_t rank) {
  if (shape.size() != rank)
    refuse("a kernel for {} axes is given the shape {}", rank, to_string(shape));
}

}  // namespace opwright::portable
