#pragma once

#include <string>
#include <variant>

#include "ops/crop_and_resize/cuda/params.hpp"

namespace opwright::crop_and_resize_op {

/// How many channels make 16 bytes.
inline int word_channels(const Problem& problem) {
  return gpu::kVectorBytes / static_cast<int>(size_of(problem.dtype));
}

struct DirectPolicy {
  int rows_per_thread;
  /// Where channels are last, that is the vector's length.
  int channels_per_thread;
};

struct StagedPolicy {
  int band_bytes(const Problem& problem) const;
  int shared_bytes(const Problem& problem) const;

  int threads;
  int band_rows;
  int boxes_per_range;
  int words_per_range;
};

using Policy = std::variant<DirectPolicy, StagedPolicy>;

std::string to_string(const DirectPolicy& policy);
std::string to_string(const StagedPolicy& policy);

Policy choose_policy(const Problem& problem, const gpu::Properties& gpu, const Tunables& tunables);

}  // namespace opwright::crop_and_resize_op
