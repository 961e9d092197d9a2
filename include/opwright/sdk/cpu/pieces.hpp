// Cutting an extent into the pieces that tasks take.
#pragma once

#include <algorithm>
#include <cstdint>

#include "opwright/sdk/math.hpp"

namespace opwright::cpu {

/// Of float32 in any instruction set that kernels are compiled for.
inline constexpr std::int64_t kMaxLanes = 16;

struct Range {
  std::int64_t end() const { return first + count; }

  std::int64_t first;
  std::int64_t count;
};

/// The fewest pieces that cover an extent, of about the same length. The last may be shorter.
class Pieces {
 public:
  Pieces() = default;
  /// The length is from 1 to `limit`, and then rounded up to `multiple`.
  Pieces(std::int64_t extent, std::int64_t limit, std::int64_t multiple = 1) : extent_(extent) {
    if (extent == 0) return;
    const std::int64_t fewest = ceil_div(extent, std::clamp<std::int64_t>(limit, 1, extent));
    length_ = std::min(round_up(ceil_div(extent, fewest), multiple), extent);
    count_ = ceil_div(extent, length_);
  }

  std::int64_t count() const { return count_; }
  std::int64_t length() const { return length_; }
  Range operator[](std::int64_t index) const {
    return {index * length_, std::min(length_, extent_ - index * length_)};
  }
  /// For an `item` that numbers a grid of pieces: peels off its fastest axis, which is this one.
  Range take(std::int64_t& item) const {
    const Range piece = (*this)[item % count_];
    item /= count_;
    return piece;
  }

 private:
  std::int64_t extent_ = 0;
  std::int64_t length_ = 1;
  std::int64_t count_ = 0;
};

}  // namespace opwright::cpu
