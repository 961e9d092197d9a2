#include <bit>

#include <opwright/sdk/stateless.hpp>
#include <opwright/sdk/tunables.hpp>
#include <opwright/sdk/workspace.hpp>

#include "cuda/params.hpp"
#include "sampling.hpp"

namespace roi_align_op {
namespace {

constexpr int kTableBytes = 8 << 10;
constexpr int kTileVectors = 2048;

int vector_size(const Problem& problem) {
  return gpu::kVectorBytes / static_cast<int>(size_of(problem.dtype));
}

std::size_t workspace_limit_of(const Tensors& tensors) {
  return workspace_limit(tensors.x, tensors.y);
}

int usual_lanes(const Problem& problem, int vectors, bool is_wide, const gpu::Properties& gpu) {
  int lanes = is_wide ? 16 : 32;
  // A tile that holds all of a box's bins is stored 16 bytes at a time, which 16-bit types need.
  if (is_wide && problem.dtype != DType::float32)
    lanes =
        std::clamp(static_cast<int>(std::bit_floor(0U + kTileVectors / problem.bins())), 2, lanes);
  // Few boxes need narrower blocks to fill the GPU.
  const std::int64_t enough_blocks = 4 * std::int64_t{gpu.multiprocessors};
  while (problem.bins() > 256 / lanes && lanes > 4 &&
         problem.boxes * ceil_div(vectors, lanes) < enough_blocks)
    lanes /= 2;
  return lanes;
}

// The pooling kernel with all of its parameters but the pointers.
class Pooling {
 public:
  Pooling(const Problem& problem, Strides features, bool is_wide, const Target& target) {
    const int width = is_wide ? vector_size(problem) : 1;
    const int vectors = ceil_div(problem.channels, width);
    const gpu::Properties gpu = gpu::properties_for(target);
    const auto lanes = static_cast<int>(tunable_within(target.tunables, "LANES",
                                                       usual_lanes(problem, vectors, is_wide, gpu),
                                                       1, std::min(vectors, 256)));
    const int most_bins = kTileVectors / lanes;
    const auto bin_limit =
        static_cast<int>(tunable_within(target.tunables, "TILE_SIZE", most_bins, 1, most_bins));
    const int bin_ranges = ceil_div(problem.bins(), bin_limit);
    const int range_bins = ceil_div(problem.bins(), bin_ranges);
    const int items = lanes * range_bins;
    const std::int64_t blocks = problem.boxes * bin_ranges * ceil_div(vectors, lanes);
    // Where blocks are many, smaller ones hide each other's barriers better.
    const int most_threads =
        items <= 1024 && blocks >= 8 * std::int64_t{gpu.multiprocessors} ? 128 : 256;
    threads_ = gpu::block_threads(target.tunables, ceil_div(items, ceil_div(items, most_threads)),
                                  PoolParams::kMaxThreads);

    const int capacity = TapTable::capacity_for(problem, kTableBytes, target.tunables);
    params_ = {.problem = problem,
               .features = features,
               .output = strides_of(problem, problem.bins()),
               .pixel_stride = static_cast<int>(features.pixel),
               .bin_ranges = gpu::Divisor32(bin_ranges),
               .boxes = gpu::Divisor32(problem.boxes),
               .range_bins = gpu::Divisor32(range_bins),
               .lanes = gpu::Divisor32(lanes),
               .bin_columns = gpu::Divisor32(problem.bin_columns),
               .tap_capacity = capacity,
               .is_transposed = is_wide && !problem.channels_last,
               .tile_offset = round_up(TapTable::size(problem, capacity) * int{sizeof(Tap)},
                                       gpu::kVectorBytes),
               // An odd pitch puts the lanes in different banks.
               .lane_pitch = range_bins | 1,
               .stores_vectors = bin_ranges == 1 && problem.channels % width == 0};
    const int tile_bytes =
        params_.is_transposed ? lanes * params_.lane_pitch * gpu::kVectorBytes : 0;
    launch_ = {pool_kernel(problem.dtype, is_wide),
               {blocks, threads_, params_.tile_offset + tile_bytes},
               gpu};
  }

  std::string policy(const char* strategy) const {
    return policy_text({{"STRATEGY", strategy},
                        {"WORKGROUP_SIZE", threads_},
                        {"LANES", params_.lanes.value()},
                        {"TILE_SIZE", params_.range_bins.value()},
                        {"TAPS", params_.tap_capacity}});
  }

  void operator()(const Pointers& pointers, Stream stream) const {
    PoolParams bound = params_;
    bound.pointers = pointers;
    bound.stores_vectors &= are_aligned(gpu::kVectorBytes, pointers.y);
    launch_(bound, stream);
  }

 private:
  PoolParams params_;
  int threads_;
  gpu::Launch<PoolParams> launch_;
};

// Reads the features in place. A plan sees no pointers, so it is ready for unaligned ones too.
class DirectPlan final : public Plan {
 public:
  DirectPlan(const Problem& problem, const Target& target)
      : aligned_(problem, strides_of(problem, problem.image_pixels()), has_vectors(problem),
                 target),
        unaligned_(problem, strides_of(problem, problem.image_pixels()), false, target) {}

  std::string policy() const override { return aligned_.policy("direct"); }
  bool checks_its_launches() const override { return true; }

  void run(const Pointers& pointers, const Context& context) const override {
    const bool is_aligned = are_aligned(gpu::kVectorBytes, pointers.x, pointers.y);
    (is_aligned ? aligned_ : unaligned_)(pointers, context.stream);
  }

 private:
  static bool has_vectors(const Problem& problem) {
    return problem.channels_last && problem.channels % vector_size(problem) == 0 &&
           problem.pitch % vector_size(problem) == 0;
  }

  Pooling aligned_;
  Pooling unaligned_;
};

// Copies planar features to channels last first, so that every tap reads whole cache lines.
class StagedPlan final : public Plan {
 public:
  StagedPlan(const Problem& problem, const gpu::ChannelsLastCopy& copy, const Target& target)
      : copy_(copy),
        stage_(stage_kernel(problem.dtype), {copy.blocks(), gpu::ChannelsLastCopy::kThreads},
               gpu::properties_for(target)),
        pooling_(problem,
                 channels_last_strides_of(copy.pixels,
                                          std::int64_t{copy.vectors} * vector_size(problem)),
                 true, target) {}

  std::string policy() const override { return pooling_.policy("staged"); }
  std::size_t workspace_size() const override {
    return round_up(copy_.bytes(), kWorkspaceAlignment);
  }
  bool checks_its_launches() const override { return true; }

  void run(const Pointers& pointers, const Context& context) const override {
    stage_({pointers.x, context.workspace.data(), copy_}, context.stream);
    Pointers staged = pointers;
    staged.x = context.workspace.data();
    pooling_(staged, context.stream);
  }

 private:
  gpu::ChannelsLastCopy copy_;
  gpu::Launch<StageParams> stage_;
  Pooling pooling_;
};

// Staging saves each output about as long as it takes to copy ten elements, and costs a launch.
bool staging_pays_off(const Problem& problem) {
  constexpr std::int64_t kLaunchElements = 1 << 20;
  const std::int64_t copied = problem.images * problem.channels * problem.image_pixels();
  // Adaptive sampling reads every pixel of a box, however few bins it has.
  const std::int64_t bins =
      problem.sampling_ratio == 0 ? std::max(problem.bins(), 49) : problem.bins();
  return problem.channels >= 3 &&
         10 * problem.boxes * problem.channels * bins > copied + kLaunchElements;
}

std::unique_ptr<Plan> make_plan(const Tensors& tensors, const Attributes& attributes,
                                const Target& target) {
  const Problem problem = problem_of(tensors, attributes);
  const std::string_view forced = forced_strategy(target.tunables);
  const gpu::ChannelsLastCopy copy(tensors.x, problem.channels);
  const bool can_stage = !problem.channels_last &&
                         static_cast<std::size_t>(copy.bytes()) <= workspace_limit_of(tensors);
  if (can_stage && forced != "direct" && (forced == "staged" || staging_pays_off(problem))) {
    return std::make_unique<StagedPlan>(problem, copy, target);
  }
  return std::make_unique<DirectPlan>(problem, target);
}

}  // namespace

std::unique_ptr<Instance> cuda_instance(const Attributes& /*attributes*/, Device /*device*/) {
  return sdk::stateless_instance(make_plan, is_empty, strategies());
}

std::size_t workspace_bound(const Tensors& largest, const Attributes& /*attributes*/,
                            Device /*device*/) {
  const gpu::ChannelsLastCopy copy(largest.x, std::max<std::int64_t>(largest.x.shape[1], 1));
  return round_up(std::min<std::size_t>(copy.bytes(), workspace_limit_of(largest)),
                  kWorkspaceAlignment);
}

}  // namespace roi_align_op
