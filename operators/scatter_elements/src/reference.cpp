// ScatterElements in float64, or in 64-bit integers that wrap. It shares no code with the kernels,
// so that it can judge them.

#include <atomic>
#include <cmath>

#include <opwright/sdk/cpu/parallel_chunks.hpp>

#include "problem.hpp"

namespace scatter_elements_op {
namespace {

template <typename T>
using Wide = std::conditional_t<std::is_integral_v<T>, std::int64_t, double>;
// Unsigned, because signed overflow is undefined.
template <typename T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;

template <typename W>
using Combine = W (*)(W current, W update);

template <typename W>
Combine<W> combine_for(std::string_view reduction) {
  if (reduction == "none") return [](W, W b) { return b; };
  if (reduction == "min") return [](W a, W b) { return std::isnan(a) || a < b ? a : b; };
  if (reduction == "max") return [](W a, W b) { return std::isnan(a) || a > b ? a : b; };
  if (reduction == "mul") {
    return [](W a, W b) -> W { return static_cast<Wrapping<W>>(a) * static_cast<Wrapping<W>>(b); };
  }
  return [](W a, W b) -> W { return static_cast<Wrapping<W>>(a) + static_cast<Wrapping<W>>(b); };
}

double mean(double sum, std::int64_t count) { return sum / static_cast<double>(count); }
std::int64_t mean(std::int64_t sum, std::int64_t count) {
  return sum / count - (sum % count < 0 ? 1 : 0);
}

std::size_t axis_of(std::int64_t axis, std::size_t rank) { return axis < 0 ? axis + rank : axis; }

// The first update of every line along the axis, as `tensor` stores it.
TensorDesc line_starts(const TensorDesc& tensor, Dims shape, std::size_t axis) {
  shape[axis] = 1;
  return {tensor.dtype, shape, tensor.strides};
}

// Applies each line's updates in order. `counts`, unless empty, counts those of each target.
template <typename T, typename Index>
void apply(const Attributes& attributes, const TensorView& indices, const TensorView& updates,
           const TensorView& totals, std::span<std::int64_t> counts) {
  if (indices.element_count() == 0) return;
  const auto combine = combine_for<Wide<T>>(attributes.reduction);
  const std::size_t axis = axis_of(attributes.axis, totals.rank());
  const std::int64_t targets = totals.shape[axis];
  const TensorDesc index_lines = line_starts(indices, indices.shape, axis);
  const TensorDesc update_lines = line_starts(updates, indices.shape, axis);
  const TensorDesc total_lines = line_starts(totals, indices.shape, axis);

  // Lines never share a target. A task takes as many as are neighbours in a cache line.
  constexpr std::int64_t kMostLines = 8;
  const std::int64_t lines = index_lines.element_count();
  const std::int64_t width = std::min(kMostLines, std::max<std::int64_t>(updates.strides[axis], 1));
  std::atomic<std::int64_t> bad_index = 0;
  std::atomic<bool> has_bad_index = false;
  cpu::parallel_for(default_thread_pool(), ceil_div(lines, width), [&](std::int64_t task) {
    struct Line {
      const Index* indices;
      const T* updates;
      std::int64_t first_target;
    };
    std::array<Line, kMostLines> storage;
    const std::span mine(storage.data(), std::min(width, lines - task * width));
    for (std::int64_t at = task * width; Line & line : mine) {
      line = {indices.as<Index>() + index_lines.offset_of(at),
              updates.as<T>() + update_lines.offset_of(at), total_lines.offset_of(at)};
      ++at;
    }
    const std::int64_t index_stride = indices.strides[axis];
    const std::int64_t update_stride = updates.strides[axis];
    const std::int64_t target_stride = totals.strides[axis];
    for (std::int64_t position = 0; position < indices.shape[axis]; ++position) {
      for (const Line& line : mine) {
        const std::int64_t index = line.indices[position * index_stride];
        if (index < -targets || index >= targets) {
          bad_index = index;
          has_bad_index = true;
          return;
        }
        const std::int64_t at =
            line.first_target + (index < 0 ? index + targets : index) * target_stride;
        Wide<T>& total = totals.as<Wide<T>>()[at];
        total = combine(total, static_cast<Wide<T>>(line.updates[position * update_stride]));
        if (!counts.empty()) ++counts[at];
      }
    }
  });
  if (has_bad_index) {
    throw Error(ErrorKind::refused, "indices holds " + std::to_string(bad_index) + ", but axis " +
                                        std::to_string(axis) + " of data has " +
                                        std::to_string(targets) + " elements");
  }
}

template <typename T>
void scatter(const Tensors& tensors, const Attributes& attributes) {
  const TensorView& output = tensors.output;
  const std::int64_t count = output.element_count();
  const bool is_output_wide = output.dtype == dtype_of<Wide<T>>;
  const Tensor scratch = is_output_wide ? Tensor() : Tensor({dtype_of<Wide<T>>, output.shape});
  const TensorView& totals = is_output_wide ? output : scratch;
  const auto totals_at = [&](std::int64_t first, std::size_t size) {
    return std::span(totals.as<Wide<T>>() + first, size);
  };
  cpu::parallel_chunks(count, [&](std::int64_t first, std::size_t size) {
    read_elements(tensors.data, first, totals_at(first, size));
  });

  const bool is_mean = attributes.reduction == "mean";
  std::vector<std::int64_t> counts(is_mean ? count : 0, 1);
  dispatch<std::int32_t, std::int64_t>(
      tensors.indices.dtype, [&]<typename I>(std::type_identity<I>) {
        apply<T, I>(attributes,
                    {tensors.indices.data, expanded(tensors.indices, tensors.updates.shape)},
                    tensors.updates, totals, counts);
      });

  cpu::parallel_chunks(count, [&](std::int64_t first, std::size_t size) {
    const auto values = totals_at(first, size);
    for (std::size_t i = 0; is_mean && i < size; ++i)
      values[i] = mean(values[i], counts[first + i]);
    if (!is_output_wide) write_elements(output, first, values);
  });
}

}  // namespace

void reference_outputs(const Tensors& tensors, const Attributes& attributes) {
  dispatch<float, Half, BFloat16, std::int32_t, std::int64_t>(
      tensors.data.dtype,
      [&]<typename T>(std::type_identity<T>) { scatter<T>(tensors, attributes); });
}

std::optional<ValueRange> input_range(const Call& call, std::size_t input) {
  if (input != 1) return std::nullopt;
  const Dims shape = call.inputs.front().value_or(TensorDesc()).shape;
  const auto targets =
      static_cast<double>(shape[axis_of(call.attributes.at("axis").as_int(), shape.size())]);
  return ValueRange{-targets, targets};
}

}  // namespace scatter_elements_op
