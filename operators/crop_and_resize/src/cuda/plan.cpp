#include <opwright/sdk/lifecycle.hpp>
#include <opwright/sdk/stateless.hpp>

#include "cuda/policy.hpp"

namespace crop_and_resize_op {
namespace {

// A kernel with all of its parameters but the pointers.
template <typename Params>
struct Launcher {
  void operator()(const Operands& pointers, Stream stream) const {
    Params bound = params;
    bound.pointers = pointers;
    launch(bound, stream);
  }

  Params params;
  gpu::Launch<Params> launch;
};

using AnyLauncher = std::variant<Launcher<DirectParams>, Launcher<StagedParams>>;

Strides strides_of(const Problem& problem, std::int64_t height, std::int64_t width,
                   std::int64_t channel_step) {
  const std::int64_t plane = height * width;
  if (!problem.channels_last) {
    return {problem.channels * plane, plane, width, 1, channel_step * plane};
  }
  return {plane * problem.pitch, 1, width * problem.pitch, problem.pitch, channel_step};
}

AnyLauncher launcher_for(const Problem& problem, const DirectPolicy& policy,
                         const gpu::Properties& gpu) {
  const std::int64_t row_groups =
      ceil_div(std::int64_t{problem.crop_height}, policy.rows_per_thread);
  // Adjacent rows share their pixels, but a warp that spans several rows must write adjacent ones.
  const bool takes_adjacent_rows = problem.channels_last || problem.crop_width >= gpu::kWarpSize;

  // Likewise, single channels that are last are dealt out to the threads in turn.
  const bool deals = problem.channels_last && !policy.is_wide;
  const int channels = policy.channels_per_thread;
  const std::int64_t channel_step = deals ? problem.channels / channels : 1;
  const std::int64_t last_channel = problem.channels - 1 - (channels - 1) * channel_step;
  const int channel_group_step = deals ? 1 : channels;
  const std::int64_t channel_groups = ceil_div(last_channel, channel_group_step) + 1;

  const int vectors = policy.is_wide ? 1 : channels;
  const std::int64_t threads =
      problem.images * problem.boxes * channel_groups * row_groups * problem.crop_width;
  return Launcher<DirectParams>{
      {.problem = problem,
       .maps = strides_of(problem, problem.height, problem.width, channel_step),
       .crops = strides_of(problem, problem.crop_height, problem.crop_width, channel_step),
       .threads = threads,
       .inner_channel_groups = gpu::Divisor64(problem.channels_last ? channel_groups : 1),
       .columns = gpu::Divisor64(problem.crop_width),
       .row_groups = gpu::Divisor64(row_groups),
       .boxes = gpu::Divisor64(problem.boxes),
       .outer_channel_groups = gpu::Divisor64(problem.channels_last ? 1 : channel_groups),
       .channel_group_step = channel_group_step,
       .last_channel = last_channel,
       .vectors_per_thread = vectors,
       .row_group_step = takes_adjacent_rows ? policy.rows_per_thread : 1,
       .row_step = takes_adjacent_rows ? 1 : static_cast<int>(row_groups),
       .rows_per_thread = policy.rows_per_thread},
      {direct_kernel(problem.dtype, policy.is_wide, vectors),
       {ceil_div(threads, DirectParams::kThreads), DirectParams::kThreads},
       gpu}};
}

AnyLauncher launcher_for(const Problem& problem, const StagedPolicy& policy,
                         const gpu::Properties& gpu) {
  const int bands = ceil_div(problem.height, policy.band_rows);
  const std::int64_t box_ranges = ceil_div(problem.boxes, policy.boxes_per_range);
  const std::int64_t words = ceil_div(problem.channels, word_channels(problem));
  const int band_bytes =
      std::min(policy.band_rows + 1, problem.height) * problem.width * gpu::kVectorBytes;
  const int list_bytes = policy.boxes_per_range * StagedParams::listed_bytes(problem);
  // Blocks that share a multiprocessor drift apart, and then write to DRAM in short pieces. Asking
  // for over half of its shared memory keeps a block alone.
  const int least_bytes = policy.is_alone ? gpu.shared_bytes_per_multiprocessor / 2 : 0;
  return Launcher<StagedParams>{{.problem = problem,
                                 .bands = gpu::Divisor32(bands),
                                 .box_ranges = gpu::Divisor32(box_ranges),
                                 .words = gpu::Divisor32(words),
                                 .crop_width = gpu::Divisor32(problem.crop_width),
                                 .band_rows = policy.band_rows,
                                 .boxes_per_range = policy.boxes_per_range,
                                 .list_offset = band_bytes},
                                {staged_kernel(problem.dtype, policy.makes_pairs),
                                 {problem.images * box_ranges * words * bands, policy.threads,
                                  std::max(band_bytes + list_bytes, least_bytes)},
                                 gpu}};
}

// A plan sees no pointers, so it is ready both for aligned ones and for others.
class CudaPlan final : public Plan {
 public:
  CudaPlan(const Problem& problem, const Target& target) {
    const gpu::Properties gpu = gpu::properties_for(target);
    const auto launcher = [&](const auto& policy) { return launcher_for(problem, policy, gpu); };
    policy_ = choose_policy(problem, true, gpu, target.tunables);
    aligned_ = std::visit(launcher, policy_);
    unaligned_ = std::visit(launcher, choose_policy(problem, false, gpu, target.tunables));
  }

  std::string policy() const override { return to_string(policy_); }

  bool checks_its_launches() const override { return true; }

  void run(const Pointers& pointers, const Context& context) const override {
    const Operands at{pointers.feature_maps, static_cast<const float*>(pointers.rois),
                      pointers.pfmap};
    std::visit([&](const auto& launcher) { launcher(at, context.stream); },
               are_aligned(gpu::kVectorBytes, at.maps, at.crops) ? aligned_ : unaligned_);
  }

 private:
  Policy policy_;
  AnyLauncher aligned_;
  AnyLauncher unaligned_;
};

std::unique_ptr<Plan> make_plan(const Tensors& tensors, const Attributes& /*attributes*/,
                                const Target& target) {
  return std::make_unique<CudaPlan>(problem_of(tensors), target);
}

}  // namespace

std::unique_ptr<Instance> cuda_instance(const Attributes& /*attributes*/, Device /*device*/) {
  return sdk::stateless_instance(make_plan, is_empty, strategies());
}

}  // namespace crop_and_resize_op
