#include <optional>
#include <vector>

#include "cuda/listing.hpp"

namespace gather_scatter_op {
namespace {

// The most carries that each level can have.
std::vector<std::int64_t> carry_counts(const Problem& problem, const Policy& policy) {
  // A level costs a launch, which takes as long as a thread does over this many spans of carries.
  constexpr std::int64_t kSpansLeftToARow = 16;
  const std::int64_t span = std::int64_t{1} << policy.span_bits;
  std::vector<std::int64_t> counts;
  if (problem.edges > policy.capacity + span) counts.push_back(ceil_div(problem.edges, span));
  while (!counts.empty() && counts.size() < kMaxLevels && counts.back() > kSpansLeftToARow * span)
    counts.push_back(ceil_div(counts.back(), span));
  return counts;
}

// The launches that combine the messages, for one width of vector.
class Pulling {
 public:
  Pulling(const Problem& problem, const Policy& policy, const gpu::Properties& gpu,
          bool has_vectors) {
    const std::int64_t vector_bytes = has_vectors ? gpu::kVectorBytes : problem.element_bytes();
    const std::int64_t vectors = policy.slice_bytes / vector_bytes;
    const std::int64_t slices = ceil_div(problem.row_bytes(), policy.slice_bytes);
    const std::int64_t blocks = ceil_div(problem.targets.count * vectors, policy.threads);
    const PullKernels kernels = pull_kernels(problem, has_vectors, policy.in_flight);
    pull_ = {kernels.pull, {slices * blocks, policy.threads}, gpu};
    for (const std::int64_t spans : carry_counts(problem, policy))
      folds_.emplace_back(kernels.fold, striding_shape(slices * spans * vectors, gpu), gpu);
    params_ = {.problem = problem,
               .slices = {gpu::Divisor64(vectors), static_cast<int>(slices)},
               .head_size = gpu::Divisor32(problem.head_size()),
               .blocks_per_slice = gpu::Divisor32(blocks),
               .streams_output = policy.streams_output};
  }

  void operator()(const Pointers& pointers, const Lists& lists, const Carries& carries,
                  Stream stream) const {
    PullParams params = params_;
    params.pointers = pointers;
    params.lists = lists;
    params.carries = carries;
    for (; params.level < carries.levels; ++params.level) folds_[params.level](params, stream);
    pull_(params, stream);
  }

 private:
  PullParams params_;
  std::vector<gpu::Launch<PullParams>> folds_;
  gpu::Launch<PullParams> pull_;
};

class CudaPlan final : public Plan {
 public:
  CudaPlan(const Problem& problem, const gpu::Properties& gpu, const Tunables& tunables)
      : has_whole_data_(problem.has_whole_data),
        policy_(choose_policy(problem, gpu, tunables)),
        listing_(problem, policy_, gpu, workspace_),
        by_elements_(problem, policy_, gpu, false) {
    if (problem.head_size() * problem.element_bytes() % gpu::kVectorBytes == 0)
      by_vectors_.emplace(problem, policy_, gpu, true);
    for (const std::int64_t count : carry_counts(problem, policy_))
      carries_.push_back(workspace_.add<float>(count * problem.width));
  }

  std::string policy() const override { return to_string(policy_); }
  std::size_t workspace_size() const override { return workspace_.size(); }
  bool checks_its_launches() const override { return true; }

  void run(const Pointers& pointers, const Context& context) const override {
    Carries carries{};
    for (const WorkspaceArray<float>& level : carries_)
      carries.of_level[carries.levels++] = level.in(context.workspace);
    const bool is_aligned = are_aligned(gpu::kVectorBytes, pointers.x, pointers.output,
                                        has_whole_data_ ? pointers.data : nullptr);
    const Pulling& pulling = by_vectors_ && is_aligned ? *by_vectors_ : by_elements_;
    pulling(pointers, listing_(pointers, context), carries, context.stream);
  }

 private:
  bool has_whole_data_;
  Policy policy_;
  WorkspaceLayout workspace_;
  Listing listing_;
  Pulling by_elements_;
  std::optional<Pulling> by_vectors_;
  std::vector<WorkspaceArray<float>> carries_;
};

class CudaInstance final : public Instance {
 public:
  explicit CudaInstance(Device device) : device_(device) {}

  std::vector<Tunables> candidates(const Tensors& tensors,
                                   const Attributes& attributes) const override {
    std::vector<Tunables> candidates = candidate_tunables(problem_of(tensors, attributes));
    std::erase_if(candidates, [&](const Tunables& tunables) {
      return plan(tensors, attributes, {device_, tunables})->workspace_size() >
             workspace_bound(tensors, attributes, device_);
    });
    return candidates;
  }

  std::unique_ptr<Plan> plan(const Tensors& tensors, const Attributes& attributes,
                             const Target& target) const override {
    const Problem problem = problem_of(tensors, attributes);
    if (problem.width == 0) return std::make_unique<sdk::IdlePlan<Pointers>>();
    return std::make_unique<CudaPlan>(problem, gpu::properties_for(target), target.tunables);
  }

 private:
  Device device_;
};

}  // namespace

std::unique_ptr<Instance> cuda_instance(const Attributes& /*attributes*/, Device device) {
  return std::make_unique<CudaInstance>(device);
}

// A sort's four buffers alone can take all of the usual limit.
std::size_t workspace_bound(const Tensors& largest, const Attributes& attributes,
                            Device /*device*/) {
  return (attributes.deterministic == 1 ? 2 : 1) * workspace_limit_of(largest);
}

}  // namespace gather_scatter_op
