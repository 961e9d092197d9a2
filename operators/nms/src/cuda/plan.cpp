#include <opwright/sdk/cuda/clear.hpp>
#include <opwright/sdk/stateless.hpp>
#include <opwright/sdk/tunables.hpp>
#include <opwright/sdk/workspace.hpp>

#include "cuda/params.hpp"

namespace nms_op {
namespace {

struct Workspace {
  explicit Workspace(const Problem& problem)
      : counts(layout.add<int>(problem.images)),
        keys(layout.add<Key>(problem.images * problem.scores())),
        extents(layout.add<Box>(problem.images * problem.most_kept())),
        labels(layout.add<Label>(problem.images * problem.most_kept())) {}

  WorkspaceLayout layout;
  WorkspaceArray<int> counts;
  WorkspaceArray<Key> keys;
  WorkspaceArray<Box> extents;
  WorkspaceArray<Label> labels;
};

// Ranking a batch costs the square of its size, so few outputs get a smaller one.
int usual_batch(const Problem& problem) {
  return problem.outputs <= 128 ? SelectParams::kMaxBatch / 2 : SelectParams::kMaxBatch;
}

class CudaPlan final : public Plan {
 public:
  CudaPlan(const Problem& problem, const Target& target)
      : problem_(problem),
        workspace_(problem),
        batch_(static_cast<int>(tunable_within(target.tunables, "BATCH", usual_batch(problem), 1,
                                               SelectParams::kMaxBatch))),
        shared_boxes_(tunable_within(target.tunables, "SHARED_BOXES",
                                     SelectParams::kMostSharedBoxes, 0,
                                     SelectParams::kMostSharedBoxes)),
        classes_(problem.classes) {
    const gpu::Properties gpu = gpu::properties_for(target);
    // An image's scores may start inside a vector.
    const std::int64_t vectors =
        ceil_div(problem.scores() * size_of(problem.dtype), gpu::kVectorBytes) + 1;
    image_blocks_ =
        gpu::Divisor32(ceil_div(vectors, FilterParams::kThreads * FilterParams::kThreadVectors));
    clear_ = gpu::Clear(workspace_.counts.bytes(), gpu);
    filter_ = {filter_kernel(problem.dtype),
               {problem.images * image_blocks_.value(), FilterParams::kThreads},
               gpu};
    select_ = {select_kernel(problem.dtype), {problem.images, SelectParams::kThreads}, gpu};
  }

  std::string policy() const override {
    return policy_text({{"BATCH", batch_}, {"SHARED_BOXES", shared_boxes_}});
  }
  std::size_t workspace_size() const override { return workspace_.layout.size(); }
  bool checks_its_launches() const override { return true; }

  void run(const Pointers& pointers, const Context& context) const override {
    int* counts = workspace_.counts.in(context.workspace);
    Key* keys = workspace_.keys.in(context.workspace);

    clear_(counts, context.stream);
    filter_({pointers.scores, keys, counts, problem_, image_blocks_, classes_}, context.stream);
    select_({.pointers = pointers,
             .keys = keys,
             .counts = counts,
             .extents = workspace_.extents.in(context.workspace),
             .labels = workspace_.labels.in(context.workspace),
             .problem = problem_,
             .batch = batch_,
             .shared_boxes = static_cast<int>(shared_boxes_)},
            context.stream);
  }

 private:
  Problem problem_;
  Workspace workspace_;
  int batch_;
  std::int64_t shared_boxes_;
  gpu::Divisor32 classes_;
  gpu::Divisor32 image_blocks_;
  gpu::Clear clear_;
  gpu::Launch<FilterParams> filter_;
  gpu::Launch<SelectParams> select_;
};

std::unique_ptr<Plan> make_plan(const Tensors& tensors, const Attributes& attributes,
                                const Target& target) {
  return std::make_unique<CudaPlan>(problem_of(tensors, attributes), target);
}

}  // namespace

std::unique_ptr<Instance> cuda_instance(const Attributes& /*attributes*/, Device /*device*/) {
  return sdk::stateless_instance(make_plan, is_empty);
}

std::size_t workspace_bound(const Tensors& largest, const Attributes& attributes,
                            Device /*device*/) {
  return Workspace(problem_of(largest, attributes)).layout.size();
}

}  // namespace nms_op
