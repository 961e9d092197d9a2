// CropAndResize with float32 coordinates and float64 mixing. It shares no code with the kernels,
// so that it can judge them.

#include <algorithm>
#include <cmath>
#include <optional>

#include <opwright/sdk/cpu/parallel.hpp>
#include <opwright/sdk/elements.hpp>

#include "operators.hpp"

namespace crop_and_resize_op {

using namespace opwright;

namespace {

// The offsets of the two pixels around a sample, along one axis.
struct Neighbours {
  std::int64_t before;
  std::int64_t after;
  double fraction;
};

// One entry for each sample, and empty for those outside the image.
std::vector<std::optional<Neighbours>> sample_axis(float from, float to, std::int64_t extent,
                                                   std::int64_t stride, std::int64_t samples) {
  std::vector<std::optional<Neighbours>> found(samples);
  if (!std::isfinite(from) || !std::isfinite(to)) return found;
  const auto last = static_cast<float>(extent - 1);
  const bool is_within = std::min(from, to) >= 0 && std::max(from, to) <= 1;
  for (std::int64_t i = 0; i < samples; ++i) {
    auto position = static_cast<float>(0.5 * (from + to) * last);
    if (samples > 1) {
      const float step = (to - from) * last / static_cast<float>(samples - 1);
      position = from * last + static_cast<float>(i) * step;
    }
    if (is_within) position = std::clamp(position, 0.0F, last);
    if (position >= 0 && position <= last) {
      found[i] = {static_cast<std::int64_t>(std::floor(position)) * stride,
                  static_cast<std::int64_t>(std::ceil(position)) * stride,
                  position - std::floor(position)};
    }
  }
  return found;
}

double mix(double a, double b, double fraction) { return a + (b - a) * fraction; }

template <typename T>
double interpolate(const T* plane, const Neighbours& row, const Neighbours& column) {
  const auto along = [&](std::int64_t line) {
    return mix(static_cast<double>(plane[line + column.before]),
               static_cast<double>(plane[line + column.after]), column.fraction);
  };
  return mix(along(row.before), along(row.after), row.fraction);
}

template <typename T>
void crop_box(const TensorView& maps, const TensorView& rois, const TensorView& crops,
              std::int64_t box) {
  std::array<double, 4> edges;
  read_elements(rois, 4 * box, edges);
  const auto samples = [&](std::size_t axis) {
    return sample_axis(static_cast<float>(edges[axis]), static_cast<float>(edges[axis + 2]),
                       maps.shape[2 + axis], maps.strides[2 + axis], crops.shape[3 + axis]);
  };
  const auto rows = samples(0);
  const auto columns = samples(1);
  const T* image = maps.as<T>() + box / crops.shape[1] * maps.strides[0];
  double* out = crops.as<double>() + box * crops.shape[2] * crops.shape[3] * crops.shape[4];
  for (std::int64_t channel = 0; channel < crops.shape[2]; ++channel) {
    const T* plane = image + channel * maps.strides[1];
    for (const auto& row : rows) {
      for (const auto& column : columns) {
        *out++ = row && column ? interpolate(plane, *row, *column) : 0;
      }
    }
  }
}

}  // namespace

void reference_outputs(const Tensors& tensors, const Attributes& /*attributes*/) {
  const TensorView& crops = tensors.pfmap;
  if (crops.element_count() == 0) return;
  dispatch_float(tensors.feature_maps.dtype, [&]<typename T>(std::type_identity<T>) {
    cpu::parallel_for(
        default_thread_pool(), crops.shape[0] * crops.shape[1],
        [&](std::int64_t box) { crop_box<T>(tensors.feature_maps, tensors.rois, crops, box); });
  });
}

std::optional<ValueRange> input_range(const Call& /*call*/, std::size_t input) {
  // Boxes that are mostly inside the image.
  if (input == 1) return ValueRange{-0.1, 1.1};
  return std::nullopt;
}

}  // namespace crop_and_resize_op
