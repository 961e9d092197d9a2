// The one computation behind GroupNorm, SkipGroupNorm and GroupNormalizationPlugin.
#pragma once

#include <cstdint>

#include "instances.hpp"

namespace group_norm_op {

using namespace opwright;

enum class Skip : std::uint8_t { none, full, per_channel };

/// Element (sample, channel, pixel) of X, a full skip, Y and S is at
///   (sample * pixels + pixel) * pitch + channel       if channels are last, and otherwise at
///   (sample * channels + channel) * pixels + pixel.
struct Problem {
  std::int64_t group_channels() const { return channels / groups; }
  std::int64_t group_size() const { return group_channels() * pixels; }
  std::int64_t element_count() const { return samples * channels * pixels; }

  DType dtype;
  DType gamma_dtype;
  DType beta_dtype;
  std::int64_t samples;
  std::int64_t channels;
  std::int64_t pixels;
  std::int64_t groups;
  std::int64_t pitch;
  bool channels_last;
  float epsilon;
  bool silu;
  Skip skip;
  bool has_bias;
  bool has_sum;
};

Problem problem_of(const Tensors& tensors, const Attributes& attributes);

}  // namespace group_norm_op
