#pragma once

#include <string>
#include <variant>

#include "cuda/params.hpp"

namespace crop_and_resize_op {

/// How many channels make 16 bytes.
inline int word_channels(const Problem& problem) {
  return gpu::kVectorBytes / static_cast<int>(size_of(problem.dtype));
}

struct DirectPolicy {
  int rows_per_thread;
  int channels_per_thread;
  /// Whether those channels are one vector of 16 bytes.
  bool is_wide;
};

struct StagedPolicy {
  int threads;
  int band_rows;
  int boxes_per_range;
  /// Whether a block has its multiprocessor to itself.
  bool is_alone;
  bool makes_pairs;
};

using Policy = std::variant<DirectPolicy, StagedPolicy>;

std::string to_string(const Policy& policy);

/// `is_aligned` is whether the feature maps and the crops start on multiples of 16 bytes.
Policy choose_policy(const Problem& problem, bool is_aligned, const gpu::Properties& gpu,
                     const Tunables& tunables);

}  // namespace crop_and_resize_op
