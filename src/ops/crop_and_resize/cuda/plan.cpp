#include "kernels/idle_kernel.hpp"
#include "ops/crop_and_resize/cuda/policy.hpp"
#include "ops/crop_and_resize/kernels.hpp"

namespace opwright::crop_and_resize_op {
namespace {

// A kernel with all of its parameters but the pointers.
template <typename Params>
struct Launcher {
  void operator()(const Pointers& pointers, Stream stream) const {
    Params bound = params;
    bound.pointers = pointers;
    launch(bound, stream);
  }

  Params params;
  gpu::Launch<Params> launch;
};

Launcher<DirectParams> launcher_for(const Problem& problem, const DirectPolicy& policy,
                                    const gpu::Properties& gpu) {
  const std::int64_t row_groups =
      ceil_div(std::int64_t{problem.crop_height}, policy.rows_per_thread);
  const std::int64_t channel_groups = ceil_div(problem.channels, policy.channels_per_thread);
  const std::int64_t threads =
      problem.images * problem.boxes * channel_groups * row_groups * problem.crop_width;
  // Adjacent rows share their pixels, but a warp that spans several rows must write adjacent ones.
  const bool takes_adjacent_rows = problem.channels_last || problem.crop_width >= gpu::kWarpSize;
  const auto function = problem.channels_last
                            ? interleaved_kernel(problem.dtype, policy.channels_per_thread > 1)
                            : planar_kernel(problem.dtype);
  return {{.problem = problem,
           .threads = threads,
           .crop_width = gpu::Divisor64(problem.crop_width),
           .row_groups = gpu::Divisor64(row_groups),
           .channel_groups = gpu::Divisor64(channel_groups),
           .boxes = gpu::Divisor64(problem.boxes),
           .channels_per_thread = policy.channels_per_thread,
           .rows_per_thread = policy.rows_per_thread,
           .row_step = takes_adjacent_rows ? 1 : static_cast<int>(row_groups),
           .row_group_step = takes_adjacent_rows ? policy.rows_per_thread : 1},
          {function, {ceil_div(threads, DirectParams::kThreads), DirectParams::kThreads}, gpu}};
}

Launcher<StagedParams> launcher_for(const Problem& problem, const StagedPolicy& policy,
                                    const gpu::Properties& gpu) {
  const int bands = ceil_div(problem.height, policy.band_rows);
  const std::int64_t box_ranges = ceil_div(problem.boxes, policy.boxes_per_range);
  const int channels_per_range = policy.words_per_range * word_channels(problem);
  const std::int64_t word_ranges = ceil_div(problem.channels, channels_per_range);
  const gpu::LaunchShape shape{problem.images * box_ranges * word_ranges * bands, policy.threads,
                               policy.shared_bytes(problem)};
  return {{.problem = problem,
           .bands = gpu::Divisor32(bands),
           .box_ranges = gpu::Divisor32(box_ranges),
           .word_ranges = gpu::Divisor32(word_ranges),
           .crop_width = gpu::Divisor32(problem.crop_width),
           .band_rows = policy.band_rows,
           .boxes_per_range = policy.boxes_per_range,
           .channels_per_range = channels_per_range,
           .list_offset = policy.band_bytes(problem)},
          {staged_kernel(problem.dtype), shape, gpu}};
}

// Only vectors of channels need aligned pointers.
template <typename ChosenPolicy>
ChosenPolicy for_unaligned(const Problem& problem, ChosenPolicy policy) {
  if constexpr (std::is_same_v<ChosenPolicy, DirectPolicy>) {
    if (problem.channels_last) policy.channels_per_thread = 1;
  }
  return policy;
}

template <typename ChosenPolicy, typename Params>
class CudaKernel final : public Kernel {
 public:
  CudaKernel(const ChosenPolicy& policy, Launcher<Params> aligned, Launcher<Params> unaligned)
      : policy_(policy), aligned_(aligned), unaligned_(unaligned) {}

  std::string policy() const override { return to_string(policy_); }

  void run(Views inputs, Views outputs, const Context& context) const override {
    const Pointers at{inputs[0].data, inputs[1].as<float>(), outputs[0].data};
    (are_aligned(gpu::kVectorBytes, at.maps, at.crops) ? aligned_ : unaligned_)(at, context.stream);
  }

 private:
  ChosenPolicy policy_;
  Launcher<Params> aligned_;
  Launcher<Params> unaligned_;
};

}  // namespace

std::unique_ptr<Kernel> plan_cuda(const Call& call, const Target& target) {
  const Problem problem = problem_of(call);
  if (problem.output_count() == 0) return std::make_unique<IdleKernel>();
  const gpu::Properties gpu = gpu::properties_for(target);
  return std::visit(
      [&](const auto& policy) {
        return std::unique_ptr<Kernel>(
            new CudaKernel(policy, launcher_for(problem, policy, gpu),
                           launcher_for(problem, for_unaligned(problem, policy), gpu)));
      },
      choose_policy(problem, gpu, target.tunables));
}

std::vector<Tunables> cuda_policies() {
  return {
      {{"STRATEGY", "direct"}, {"ROWS", 1}, {"CHANNELS", 7}},
      {{"STRATEGY", "direct"}, {"ROWS", 3}, {"CHANNELS", 2}},
      {{"STRATEGY", "staged"}},
      {{"STRATEGY", "staged"}, {"BAND_KB", 4}, {"BOX_RANGES", 2}, {"WORKGROUP_SIZE", 32}},
      {{"COMPUTE_CAPABILITY", 75}},
  };
}

}  // namespace opwright::crop_and_resize_op
