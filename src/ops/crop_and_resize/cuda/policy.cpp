#include "ops/crop_and_resize/cuda/policy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "core/tunables.hpp"

namespace opwright::crop_and_resize_op {
namespace {

constexpr int kListBytes = 32 * 1024;

DirectPolicy direct_policy(const Problem& problem, const Tunables& tunables) {
  const auto rows = static_cast<int>(tunable_within(tunables, "ROWS", 4, 1, problem.crop_height));
  if (problem.channels_last) {
    const int lanes = word_channels(problem);
    return {rows, problem.channels % lanes == 0 && problem.pitch % lanes == 0 ? lanes : 1};
  }
  return {rows, static_cast<int>(tunable_within(tunables, "CHANNELS", 4, 1,
                                                std::min<std::int64_t>(problem.channels, 64)))};
}

std::optional<StagedPolicy> staged_policy(const Problem& problem, const gpu::Properties& gpu,
                                          const Tunables& tunables) {
  if (problem.channels_last || problem.crop_height > 1024 || problem.crop_width > 1024) return {};
  // The kernel's offsets within a word's planes and a list's crops are 32 bits.
  if (std::max(problem.image_pixels(), problem.channels * problem.crop_pixels()) > (1 << 22))
    return {};
  StagedPolicy policy{.threads = gpu::block_threads(tunables, 512, StagedParams::kMaxThreads)};
  const std::int64_t row_bytes = std::int64_t{problem.width} * gpu::kVectorBytes;
  const std::int64_t room = tunable_within(tunables, "BAND_KB", 64, 1,
                                           (gpu.shared_bytes_per_block - kListBytes) / 1024 - 1) *
                            1024;
  const std::int64_t most_rows =
      problem.height * row_bytes <= room ? problem.height : room / row_bytes - 1;
  if (most_rows < 1) return {};
  const std::int64_t bands = ceil_div(problem.height, most_rows);
  policy.band_rows = ceil_div(problem.height, bands);
  const int most =
      kListBytes / (StagedParams::kBoxBytes + StagedParams::kRowBytes * problem.crop_height);
  const std::int64_t ranges =
      tunable_within(tunables, "BOX_RANGES", 1, ceil_div(problem.boxes, most), problem.boxes);
  policy.boxes_per_range = ceil_div(problem.boxes, ranges);
  policy.words_per_range = tunable_within(tunables, "WORDS", 1, 1, 64);
  return policy;
}

}  // namespace

int StagedPolicy::band_bytes(const Problem& problem) const {
  return std::min(band_rows + 1, problem.height) * problem.width * gpu::kVectorBytes;
}

int StagedPolicy::shared_bytes(const Problem& problem) const {
  return band_bytes(problem) + boxes_per_range * (StagedParams::kBoxBytes +
                                                  problem.crop_height * StagedParams::kRowBytes);
}

std::string to_string(const DirectPolicy& policy) {
  return fmt::format("STRATEGY=direct ROWS={} CHANNELS={}", policy.rows_per_thread,
                     policy.channels_per_thread);
}

std::string to_string(const StagedPolicy& policy) {
  return fmt::format("STRATEGY=staged WORKGROUP_SIZE={} BAND_ROWS={} BOXES={} WORDS={}",
                     policy.threads, policy.band_rows, policy.boxes_per_range,
                     policy.words_per_range);
}

Policy choose_policy(const Problem& problem, const gpu::Properties& gpu, const Tunables& tunables) {
  const std::string_view strategy = forced_strategy(tunables);
  const bool staging_pays =
      problem.channels >= 16 && 8 * problem.boxes * problem.crop_pixels() >= problem.image_pixels();
  if (strategy == "staged" || (strategy != "direct" && staging_pays)) {
    if (const auto staged = staged_policy(problem, gpu, tunables)) return *staged;
  }
  return direct_policy(problem, tunables);
}

}  // namespace opwright::crop_and_resize_op
