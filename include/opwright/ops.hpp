// The built-in operators as functions. Channels come first in a shape, and its strides say whether
// memory is channels last. A call runs on the device of its first tensor, and on a GPU does not
// wait: `check_errors` does. Each function returns new tensors, or as `_into` writes to given ones.
#pragma once

#include <cstdint>
#include <optional>

#include "opwright/error.hpp"
#include "opwright/tensor.hpp"

namespace opwright {

enum class Activation : std::uint8_t { none, silu };

struct GroupNormOptions {
  /// One value for each channel. By default ones and zeros.
  std::optional<TensorView> gamma;
  std::optional<TensorView> beta;
  float epsilon = 1e-5F;
  Activation activation = Activation::none;
  Stream stream = nullptr;
};

/// The result has the shape and the layout of `x`.
Tensor group_norm(const TensorView& x, std::int64_t groups, const GroupNormOptions& options = {});
void group_norm_into(const TensorView& y, const TensorView& x, std::int64_t groups,
                     const GroupNormOptions& options = {});

struct SkipGroupNormOptions {
  std::optional<TensorView> gamma;
  std::optional<TensorView> beta;
  std::optional<TensorView> bias;
  float epsilon = 1e-5F;
  Activation activation = Activation::none;
  Stream stream = nullptr;
};

struct NormalisedSum {
  Tensor y;
  Tensor sum;
};

/// Normalises x + skip + bias. `skip` is like `x`, or is (N, C) or (N, C, 1, ...).
Tensor skip_group_norm(const TensorView& x, const TensorView& skip, std::int64_t groups,
                       const SkipGroupNormOptions& options = {});
NormalisedSum skip_group_norm_with_sum(const TensorView& x, const TensorView& skip,
                                       std::int64_t groups,
                                       const SkipGroupNormOptions& options = {});
void skip_group_norm_into(const TensorView& y, const TensorView& x, const TensorView& skip,
                          std::int64_t groups, const SkipGroupNormOptions& options = {});
void skip_group_norm_into(const TensorView& y, const TensorView& sum, const TensorView& x,
                          const TensorView& skip, std::int64_t groups,
                          const SkipGroupNormOptions& options = {});

struct CropSize {
  std::int64_t height;
  std::int64_t width;
};

struct CropAndResizeOptions {
  Stream stream = nullptr;
};

/// From (N, C, H, W) and boxes (N, B, 4) of (y1, x1, y2, x2), to (N, B, C, height, width).
Tensor crop_and_resize(const TensorView& feature_maps, const TensorView& rois, CropSize size,
                       const CropAndResizeOptions& options = {});
void crop_and_resize_into(const TensorView& crops, const TensorView& feature_maps,
                          const TensorView& rois, CropSize size,
                          const CropAndResizeOptions& options = {});

enum class ScatterReduction : std::uint8_t { none, add, mul, min, max, mean };

struct ScatterElementsOptions {
  std::int64_t axis = 0;
  ScatterReduction reduction = ScatterReduction::none;
  /// Makes a GPU give the same bits on every run, as the CPU always does.
  bool deterministic = false;
  Stream stream = nullptr;
};

Tensor scatter_elements(const TensorView& data, const TensorView& indices,
                        const TensorView& updates, const ScatterElementsOptions& options = {});
/// `output` may be `data` itself.
void scatter_elements_into(const TensorView& output, const TensorView& data,
                           const TensorView& indices, const TensorView& updates,
                           const ScatterElementsOptions& options = {});

}  // namespace opwright
