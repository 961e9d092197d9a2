#include <algorithm>
#include <bit>

#include <opwright/sdk/stateless.hpp>
#include <opwright/sdk/tunables.hpp>

#include "cuda/params.hpp"

namespace deformable_attention_op {
namespace {

constexpr int kCacheLineBytes = 128;

int log2_ceil(std::int64_t value) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(value - 1)));
}

// The kernel with all of its parameters but the pointers.
class Launcher {
 public:
  Launcher(const Problem& problem, std::int64_t alignment, const Target& target) {
    const gpu::Properties gpu = gpu::properties_for(target);
    const Tunables& tunables = target.tunables;
    const auto element_bytes = static_cast<int>(size_of(problem.dtype));
    const int head_bytes = problem.head_size * element_bytes;
    const std::int64_t widest = tunable_within(tunables, "VECTOR_BYTES", alignment, 1, alignment);
    vector_bytes_ = element_bytes;
    for (const int bytes : {4, gpu::kVectorBytes}) {
      if (bytes <= widest && head_bytes % bytes == 0) vector_bytes_ = bytes;
    }
    const int vectors = head_bytes / vector_bytes_;
    // A decoder's queries are far apart, so their reads miss the caches and take longer.
    const bool is_sparse = 2 * std::int64_t{problem.queries} < problem.pixels;
    const std::int64_t wanted =
        int_tunable(tunables, "IN_FLIGHT")
            .value_or(is_sparse ? Params::kManyInFlight : Params::kFewInFlight);
    const bool takes_many = wanted >= Params::kManyInFlight && vector_bytes_ == gpu::kVectorBytes &&
                            vectors >= Params::kManyInFlight;
    in_flight_ = takes_many ? Params::kManyInFlight : Params::kFewInFlight;
    const int team_shift = log2_ceil(std::clamp(vectors, in_flight_, gpu::kWarpSize));

    // Measured on an H100, where larger blocks only wait longer for their slowest warp.
    const int usual_threads = head_bytes == kCacheLineBytes ? 64 : 128;
    threads_ = 1 << log2_ceil(gpu::block_threads(tunables, usual_threads, Params::kMaxThreads));
    const int teams = threads_ >> team_shift;
    // Heads that share a cache line go together, which also puts them in different banks of L1.
    const int head_shift = log2_ceil(tunable_within(tunables, "HEADS", kCacheLineBytes / head_bytes,
                                                    1, std::min(problem.heads, teams)));
    const int block_queries = teams >> head_shift;

    params_ = {.problem = problem,
               .points = gpu::Divisor32(problem.points),
               .team_shift = team_shift,
               .head_shift = head_shift,
               .block_queries = block_queries,

               .query_tiles = gpu::Divisor32(ceil_div(problem.queries, block_queries)),
               .channel_tiles = gpu::Divisor32(ceil_div(vectors, 1 << team_shift)),
               .head_tiles = gpu::Divisor32(ceil_div(problem.heads, 1 << head_shift))};
    const std::int64_t blocks = problem.images * params_.query_tiles.value() *
                                params_.channel_tiles.value() * params_.head_tiles.value();
    const auto shared_bytes =
        static_cast<int>(threads_ * sizeof(Footprint) + problem.levels * sizeof(PixelGrid));
    launch_ = {attention_kernel(problem.dtype, vector_bytes_, in_flight_),
               {blocks, threads_, shared_bytes},
               gpu};
  }

  std::string policy() const {
    return policy_text({{"WORKGROUP_SIZE", threads_},
                        {"VECTOR_BYTES", vector_bytes_},
                        {"HEADS", 1 << params_.head_shift},
                        {"IN_FLIGHT", in_flight_}});
  }

  void operator()(const Pointers& pointers, Stream stream) const {
    Params bound = params_;
    bound.pointers = pointers;
    launch_(bound, stream);
  }

 private:
  Params params_;
  int vector_bytes_;
  int in_flight_;
  int threads_;
  gpu::Launch<Params> launch_;
};

// A plan sees no pointers, so it is ready both for aligned ones and for others.
class CudaPlan final : public Plan {
 public:
  CudaPlan(const Problem& problem, const Target& target)
      : aligned_(problem, gpu::kVectorBytes, target), unaligned_(problem, 1, target) {}

  std::string policy() const override { return aligned_.policy(); }
  bool checks_its_launches() const override { return true; }

  void run(const Pointers& pointers, const Context& context) const override {
    const bool is_aligned = are_aligned(gpu::kVectorBytes, pointers.value, pointers.output);
    (is_aligned ? aligned_ : unaligned_)(pointers, context.stream);
  }

 private:
  Launcher aligned_;
  Launcher unaligned_;
};

std::unique_ptr<Plan> make_plan(const Tensors& tensors, const Attributes& /*attributes*/,
                                const Target& target) {
  return std::make_unique<CudaPlan>(problem_of(tensors), target);
}

}  // namespace

std::unique_ptr<Instance> cuda_instance(const Attributes& /*attributes*/, Device /*device*/) {
  return sdk::stateless_instance(
      make_plan, is_empty,
      {{}, {{"IN_FLIGHT", Params::kFewInFlight}}, {{"IN_FLIGHT", Params::kManyInFlight}}});
}

}  // namespace deformable_attention_op
