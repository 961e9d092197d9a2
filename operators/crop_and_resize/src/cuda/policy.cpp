#include "cuda/policy.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include <opwright/sdk/tunables.hpp>

namespace crop_and_resize_op {
namespace {

constexpr int kListBytes = 32 * 1024;
// Keeps the staged kernel's offsets within a list's crops, and its counts, within 32 bits.
constexpr std::int64_t kMostStagedBoxElements = 1 << 22;
constexpr int kMostStagedCropSide = 1024;
// For each multiprocessor.
constexpr std::int64_t kLeastStagedResults = 16 * 1024;
// Samples and pixels.
constexpr std::int64_t kLongBlockWork = 8 * 1024;

// Even groups, since the last overlaps its neighbour; and channels go four or three at a time.
std::int64_t channels_per_thread(std::int64_t channels, std::int64_t wanted) {
  const std::int64_t even = ceil_div(channels, ceil_div(channels, wanted));
  if (even <= 4 || even % 3 == 0) return even;
  return round_up(even, 4) <= channels ? round_up(even, 4) : ceil_div(even, 8) * 4;
}

// A thread's set-up costs as much as about 16 results, so it gets up to 32 if the GPU stays full.
DirectPolicy direct_policy(const Problem& problem, bool is_aligned, const gpu::Properties& gpu,
                           const Tunables& tunables) {
  const std::int64_t results =
      std::min<std::int64_t>(problem.output_count() / (gpu.multiprocessors * 768), 32);
  const int lanes = word_channels(problem);
  const bool is_wide =
      problem.channels_last && is_aligned && problem.channels % lanes == 0 &&
      problem.pitch % lanes == 0 &&
      int_tunable(tunables, "VECTOR_BYTES").value_or(gpu::kVectorBytes) >= gpu::kVectorBytes;
  const std::int64_t wanted = results < 32 || problem.channels_last ? 4 : 16;
  const std::int64_t channels =
      is_wide ? lanes
              : channels_per_thread(problem.channels,
                                    tunable_within(tunables, "CHANNELS", wanted, 1, 64));
  // Kernels for fewer than four channels make two rows at a time.
  const std::int64_t rows = channels >= 16 ? 1
                            : channels < 4
                                ? std::clamp<std::int64_t>(results / channels / 2 * 2, 2, 8)
                                : std::min<std::int64_t>(results / channels, is_wide ? 4 : 8);
  return {static_cast<int>(tunable_within(tunables, "ROWS", rows, 1, problem.crop_height)),
          static_cast<int>(channels), is_wide};
}

std::optional<StagedPolicy> staged_policy(const Problem& problem, bool is_aligned,
                                          const gpu::Properties& gpu, const Tunables& tunables) {
  if (problem.channels_last || problem.channels < word_channels(problem) ||
      std::max(problem.crop_height, problem.crop_width) > kMostStagedCropSide ||
      problem.channels * problem.crop_pixels() > kMostStagedBoxElements) {
    return std::nullopt;
  }
  // Tall bands are faster than more blocks: they list the boxes fewer times.
  const int most_kb = (gpu.shared_bytes_per_block - kListBytes) / 1024 - 1;
  const std::int64_t room = tunable_within(tunables, "BAND_KB", 160, 1, most_kb) * 1024;
  const std::int64_t row_bytes = std::int64_t{problem.width} * gpu::kVectorBytes;
  const std::int64_t most_rows =
      problem.height * row_bytes <= room ? problem.height : room / row_bytes - 1;
  if (most_rows < 1) return std::nullopt;
  const std::int64_t bands = ceil_div(problem.height, most_rows);

  const std::int64_t blocks =
      problem.images * bands * ceil_div(problem.channels, word_channels(problem));
  const int most_boxes = kListBytes / StagedParams::listed_bytes(problem);
  const std::int64_t box_ranges =
      tunable_within(tunables, "BOX_RANGES", gpu.multiprocessors / blocks,
                     ceil_div(problem.boxes, most_boxes), problem.boxes);
  const std::int64_t boxes = ceil_div(problem.boxes, box_ranges);
  const std::int64_t work = (boxes * problem.crop_pixels() + problem.image_pixels()) / bands;
  // A block that mostly writes is fastest alone and with few warps, which then stay in step.
  const bool mostly_writes = bands == 1 &&
                             boxes * problem.crop_pixels() >= 2 * problem.image_pixels() &&
                             work >= kLongBlockWork;
  const int most_threads = mostly_writes ? 512 : bands <= 2 ? 768 : StagedParams::kMaxThreads;
  const auto threads = static_cast<int>(
      std::clamp<std::int64_t>(std::bit_floor<std::uint64_t>(work / 6), 256, most_threads));
  return StagedPolicy{
      .threads = gpu::block_threads(tunables, threads, StagedParams::kMaxThreads),
      .band_rows = static_cast<int>(ceil_div(problem.height, bands)),
      .boxes_per_range = static_cast<int>(boxes),
      .is_alone = int_tunable(tunables, "ALONE").value_or(mostly_writes) == 1,
      .makes_pairs = is_aligned && problem.crop_width % 2 == 0 &&
                     int_tunable(tunables, "PAIRS").value_or(size_of(problem.dtype) == 2) == 1};
}

// Staging reads every pixel, lists every box for each band, and takes longer to get going.
bool staging_pays(const Problem& problem, const StagedPolicy& policy, const gpu::Properties& gpu) {
  return problem.channels >= 2 * word_channels(problem) &&
         policy.band_rows >= std::min(problem.height, 8) &&
         problem.output_count() >= gpu.multiprocessors * kLeastStagedResults &&
         3 * policy.boxes_per_range * problem.crop_pixels() >= problem.image_pixels();
}

}  // namespace

std::string to_string(const Policy& policy) {
  if (const auto* direct = std::get_if<DirectPolicy>(&policy)) {
    return policy_text({{"STRATEGY", "direct"},
                        {"ROWS", direct->rows_per_thread},
                        {"CHANNELS", direct->channels_per_thread}}) +
           (direct->is_wide ? " VECTOR_BYTES=16" : "");
  }
  const auto& staged = std::get<StagedPolicy>(policy);
  return policy_text({{"STRATEGY", "staged"},
                      {"WORKGROUP_SIZE", staged.threads},
                      {"BAND_ROWS", staged.band_rows},
                      {"BOXES", staged.boxes_per_range},
                      {"ALONE", staged.is_alone},
                      {"PAIRS", staged.makes_pairs}});
}

Policy choose_policy(const Problem& problem, bool is_aligned, const gpu::Properties& gpu,
                     const Tunables& tunables) {
  const std::string_view strategy = forced_strategy(tunables);
  const auto staged = staged_policy(problem, is_aligned, gpu, tunables);
  if (staged && strategy != "direct" &&
      (strategy == "staged" || staging_pays(problem, *staged, gpu))) {
    return *staged;
  }
  return direct_policy(problem, is_aligned, gpu, tunables);
}

}  // namespace crop_and_resize_op
