#pragma once

#include <string>
#include <variant>

#include "ops/crop_and_resize/cuda/params.hpp"

namespace opwright::crop_and_resize_op {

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
  int boxes_per_list;
};

using Policy = std::variant<DirectPolicy, StagedPolicy>;

std::string to_string(const DirectPolicy& policy);
std::string to_string(const StagedPolicy& policy);

Policy choose_policy(const Problem& problem, const gpu::Properties& gpu, const Tunables& tunables);

}  // namespace opwright::crop_and_resize_op
