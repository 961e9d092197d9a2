// One output element, for the CPU and the GPU alike. It is written to be read, not to be fast.
#pragma once

#include <cmath>

#include "operators.hpp"

namespace roi_align_trt_op {

/// The two pixels of an axis that a sample lies between. Outside the image, both weigh nothing.
struct Neighbours {
  std::int64_t pixel[2] = {};
  float weight[2] = {};
};

/// The samples of one bin along one axis.
struct Samples {
  OPWRIGHT_HOST_DEVICE Neighbours operator[](int i) const {
    float at = start + (static_cast<float>(i) + 0.5F) * length / static_cast<float>(count);
    if (!(at >= -1 && at <= static_cast<float>(pixels))) return {};  // NaN is outside too.
    at = fmaxf(at, 0);
    const auto low = static_cast<std::int64_t>(at);
    if (low >= pixels - 1) return {{pixels - 1, pixels - 1}, {1, 0}};
    const float past = at - static_cast<float>(low);
    return {{low, low + 1}, {1 - past, past}};
  }

  float start, length;
  int count;
  std::int64_t pixels;
};

/// Plain numbers and pointers, so that a kernel can take it by value.
template <typename T>
struct Pooling {
  Pooling(const Tensors& tensors, const Attributes& attributes)
      : x(tensors.x.as<T>()),
        rois(tensors.rois.as<T>()),
        batch_indices(tensors.batch_indices.as<std::int32_t>()),
        y(tensors.y.as<T>()),
        images(tensors.x.shape[0]),
        channels(tensors.x.shape[1]),
        height(tensors.x.shape[2]),
        width(tensors.x.shape[3]),
        options(attributes) {}

  OPWRIGHT_HOST_DEVICE Samples samples(const T* box, std::int64_t bin, int bins,
                                       std::int64_t pixels) const {
    // So that a made-up box cannot take for ever.
    constexpr float kMostSamples = 256;
    const bool half_pixel = options.coordinate_transformation_mode == 1;
    const float shift = half_pixel ? 0.5F : 0;
    const float start = static_cast<float>(box[0]) * options.spatial_scale - shift;
    const float extent = static_cast<float>(box[2]) * options.spatial_scale - shift - start;
    const float length = (half_pixel ? extent : fmaxf(extent, 1)) / static_cast<float>(bins);
    const auto automatic = static_cast<int>(fminf(fmaxf(ceilf(length), 0), kMostSamples));
    return {start + static_cast<float>(bin) * length, length,
            options.sampling_ratio > 0 ? options.sampling_ratio : automatic, pixels};
  }

  OPWRIGHT_HOST_DEVICE float pool(const T* plane, Samples rows, Samples columns) const {
    if (rows.count == 0 || columns.count == 0) return 0;
    float sum = 0;
    float largest = -INFINITY;
    for (int i = 0; i < rows.count * columns.count; ++i) {
      const Neighbours row = rows[i / columns.count];
      const Neighbours column = columns[i % columns.count];
      for (int corner = 0; corner < 4; ++corner) {
        const T value = plane[row.pixel[corner / 2] * width + column.pixel[corner % 2]];
        const float term =
            row.weight[corner / 2] * column.weight[corner % 2] * static_cast<float>(value);
        sum += term;
        largest = fmaxf(largest, term);
      }
    }
    return options.mode == 0 ? largest : sum / static_cast<float>(rows.count * columns.count);
  }

  OPWRIGHT_HOST_DEVICE void operator()(std::int64_t index) const {
    const std::int64_t column = index % options.output_width;
    const std::int64_t row = index / options.output_width % options.output_height;
    const std::int64_t plane = index / options.output_width / options.output_height;
    const T* box = rois + plane / channels * 4;
    const std::int64_t image = batch_indices[plane / channels];
    float result = 0;
    if (image >= 0 && image < images) {
      result = pool(x + (image * channels + plane % channels) * height * width,
                    samples(box + 1, row, options.output_height, height),
                    samples(box, column, options.output_width, width));
    }
    y[index] = static_cast<T>(result);
  }

  const T* x;
  const T* rois;
  const std::int32_t* batch_indices;
  T* y;
  std::int64_t images, channels, height, width;
  Attributes options;
};

}  // namespace roi_align_trt_op
