// The ways that tf2onnx spells TensorFlow's crop_and_resize.
#pragma once

#include <optional>
#include <string>

#include "onnx/rewrite/rewrite.hpp"

namespace opwright::onnx {

struct CropMatch {
  std::string images;
  std::string boxes;
  /// Which image each box is of.
  std::string owners;
  /// The height and the width.
  std::optional<Ints> size;
  bool is_bilinear = true;
  float outside = 0;
  bool images_channels_last = false;
  bool crops_channels_last = false;
};

/// Nothing unless `node` is com.microsoft's CropAndResize, or a Loop that resizes one box at a
/// time. It may throw `Unproved`.
std::optional<CropMatch> match_crop(const Rewrite& rewrite, const Node& node);

}  // namespace opwright::onnx
