// ROIAlign with float32 coordinates and float64 pooling, one sample at a time. It shares no code
// with the kernels, so that it can judge them.

#include <algorithm>
#include <cmath>
#include <vector>

#include <opwright/sdk/cpu/parallel.hpp>
#include <opwright/sdk/elements.hpp>

#include "operators.hpp"

namespace roi_align_op {

using namespace opwright;

namespace {

// Outside the image, both weights are 0.
struct Neighbours {
  std::array<std::int64_t, 2> offsets;
  std::array<double, 2> weights;
};

using Bin = std::vector<Neighbours>;

std::vector<Bin> sample_axis(double from, double to, std::int64_t extent, std::int64_t stride,
                             std::int64_t bins, const Attributes& attributes) {
  const bool is_half_pixel = attributes.coordinate_transformation_mode == 1;
  const auto scaled = [&](double edge) {
    return static_cast<float>(edge) * attributes.spatial_scale - (is_half_pixel ? 0.5F : 0);
  };
  const float length = scaled(to) - scaled(from);
  const float step = (is_half_pixel ? length : std::fmax(length, 1.0F)) / static_cast<float>(bins);
  const double most = std::max(2 * static_cast<double>(extent), 256.0);
  const auto adaptive = static_cast<int>(std::fmin(std::fmax(std::ceil(step), 0), most));
  const int count = attributes.sampling_ratio > 0 ? attributes.sampling_ratio : adaptive;

  std::vector<Bin> found(bins, Bin(count));
  for (std::int64_t bin = 0; bin < bins; ++bin) {
    for (int i = 0; i < count; ++i) {
      const double position = scaled(from) + static_cast<float>(bin) * step +
                              (static_cast<float>(i) + 0.5F) * step / static_cast<float>(count);
      if (std::isnan(position) || position < -1 || position > static_cast<double>(extent)) continue;
      const double within = std::clamp(position, 0.0, static_cast<double>(extent - 1));
      const double fraction = within - std::floor(within);
      found[bin][i] = {{static_cast<std::int64_t>(std::floor(within)) * stride,
                        static_cast<std::int64_t>(std::ceil(within)) * stride},
                       {1 - fraction, fraction}};
    }
  }
  return found;
}

double pool(const double* plane, const Bin& rows, const Bin& columns, bool takes_max) {
  if (rows.empty() || columns.empty()) return 0;
  double result = takes_max ? -HUGE_VAL : 0;
  const auto take = [&](double term) {
    if (!takes_max) result += term;
    if (takes_max && term > result) result = term;
  };
  for (const Neighbours& row : rows) {
    if (row.weights[0] == 0) {
      take(0);
      continue;
    }
    for (const Neighbours& column : columns) {
      for (int corner = 0; corner < 4; ++corner) {
        const double weight = row.weights[corner / 2] * column.weights[corner % 2];
        take(weight == 0 ? 0
                         : weight * plane[row.offsets[corner / 2] + column.offsets[corner % 2]]);
      }
    }
  }
  return takes_max ? result : result / static_cast<double>(rows.size() * columns.size());
}

}  // namespace

void reference_outputs(const Tensors& tensors, const Attributes& attributes) {
  const TensorView& output = tensors.y;
  if (output.element_count() == 0) return;
  const Tensor features = convert_elements(tensors.x, DType::float64);
  cpu::parallel_for(default_thread_pool(), output.shape[0], [&](std::int64_t box) {
    double* out = output.as<double>() + box * output.strides[0];
    std::array<std::int64_t, 1> image;
    read_elements(tensors.batch_indices, box, image);
    if (image[0] < 0 || image[0] >= features.shape[0]) {
      std::fill_n(out, output.strides[0], 0);
      return;
    }
    std::array<double, 4> edges;
    read_elements(tensors.rois, 4 * box, edges);
    const auto bins_along = [&](std::size_t axis) {
      return sample_axis(edges[3 - axis], edges[5 - axis], features.shape[axis],
                         features.strides[axis], output.shape[axis], attributes);
    };
    const std::vector<Bin> rows = bins_along(2);
    const std::vector<Bin> columns = bins_along(3);
    for (std::int64_t channel = 0; channel < output.shape[1]; ++channel) {
      const double* plane =
          features.as<double>() + image[0] * features.strides[0] + channel * features.strides[1];
      for (const Bin& row : rows) {
        for (const Bin& column : columns) *out++ = pool(plane, row, column, attributes.mode == 0);
      }
    }
  });
}

std::optional<ValueRange> input_range(const Call& call, std::size_t input) {
  const Dims shape = call.inputs[0].value_or(TensorDesc()).shape;
  if (input == 1) return ValueRange{-1, static_cast<double>(std::max(shape[2], shape[3]) + 1)};
  if (input == 2) return ValueRange{0, static_cast<double>(shape[0])};
  return std::nullopt;
}

}  // namespace roi_align_op
