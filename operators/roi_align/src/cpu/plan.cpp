#include <opwright/sdk/cpu/policy.hpp>
#include <opwright/sdk/stateless.hpp>
#include <opwright/sdk/workspace.hpp>

#include "cpu/pool.hpp"

namespace roi_align_op {
namespace {

using cpu::Pieces;

class CpuPlan final : public Plan {
 public:
  CpuPlan(const Problem& problem, bool is_staged, const Target& target)
      : problem_(problem),
        is_staged_(is_staged),
        // An output reads about 16 values, and the type hardly changes what that costs.
        workers_(cpu::worker_count(target, 16 * sizeof(float) * problem.output_count())),
        channels_(problem.channels, cpu::tile_size(target, 128), cpu::kMaxLanes),
        pixels_(problem.image_pixels(), 128, cpu::kMaxLanes),
        tap_capacity_(TapTable::capacity_for(problem, kTableBytes, target.tunables)) {}

  std::string policy() const override {
    return policy_text({{"STRATEGY", is_staged_ ? "staged" : "direct"},
                        {"WORKERS", workers_},
                        {"TILE_SIZE", channels_.length()},
                        {"TAPS", tap_capacity_}});
  }
  std::size_t workspace_size() const override {
    const std::int64_t elements = problem_.images * problem_.channels * problem_.image_pixels();
    return is_staged_ ? round_up(elements * size_of(problem_.dtype), kWorkspaceAlignment) : 0;
  }

  void run(const Pointers& given, const Context& context) const override {
    ThreadPool& pool = cpu::pool_of(context);
    Pointers pointers = given;
    Strides features = strides_of(problem_, problem_.image_pixels());
    if (is_staged_) {
      std::byte* staged = context.workspace.data();
      cpu::share_out(pool, workers_, problem_.images * pixels_.count(),
                     [&](std::int64_t item, int) {
                       const cpu::Range pixels = pixels_.take(item);
                       stage_pixels(problem_, given.x, item, pixels, staged);
                     });
      pointers.x = staged;
      features = channels_last_strides_of(problem_.image_pixels(), problem_.channels);
    }
    // The channels change last, so that the caches hold the part of the features that is in use.
    const std::int64_t tasks = problem_.boxes * channels_.count();
    cpu::share_out(pool, workers_, tasks, [&](std::int64_t item, int) {
      pool_box(problem_, pointers, features,
               {item % problem_.boxes, channels_[item / problem_.boxes], tap_capacity_});
    });
  }

 private:
  Problem problem_;
  bool is_staged_;
  int workers_;
  Pieces channels_;
  Pieces pixels_;
  int tap_capacity_;
};

// Reading a planar element takes about as long as copying one. A few channels gain nothing.
bool staging_pays_off(const Problem& problem) {
  const std::int64_t ratio = problem.sampling_ratio;
  // Adaptive sampling reads every pixel of a box, however few bins it has.
  const std::int64_t reads = ratio == 0 ? 16 * std::max<std::int64_t>(problem.bins(), 49)
                                        : 4 * ratio * ratio * problem.bins();
  return problem.channels > 3 && problem.boxes > problem.images * problem.image_pixels() / reads;
}

std::unique_ptr<Plan> make_plan(const Tensors& tensors, const Attributes& attributes,
                                const Target& target) {
  const Problem problem = problem_of(tensors, attributes);
  const std::string_view forced = forced_strategy(target.tunables);
  const bool is_staged = !problem.channels_last && forced != "direct" &&
                         (forced == "staged" || staging_pays_off(problem));
  return std::make_unique<CpuPlan>(problem, is_staged, target);
}

}  // namespace

std::unique_ptr<Instance> cpu_instance(const Attributes& /*attributes*/, Device /*device*/) {
  return sdk::stateless_instance(make_plan, is_empty, strategies());
}

}  // namespace roi_align_op
