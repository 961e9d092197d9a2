#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <thread>

#include "opwright/opwright.hpp"

namespace {
thread_local std::size_t allocations = 0;
}

void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace opwright {
namespace {

Plan scatter_plan(PlanCache& cache, const TensorDesc& indices, const char* reduction = "add") {
  const TensorView values(nullptr, TensorDesc(DType::float32, indices.shape));
  const std::array inputs = {values, TensorView(nullptr, indices), values};
  const NamedAttribute attribute{"reduction", reduction};
  return cache.plan_for({find_operator("ScatterElements"), inputs, {&attribute, 1}});
}

bool is_same(const Plan& a, const Plan& b) { return &a.call() == &b.call(); }

TEST(PlanCache, OnlyTheSameCallGetsTheSamePlan) {
  PlanCache cache;
  const Plan plan = scatter_plan(cache, {DType::int32, {4}});
  EXPECT_TRUE(is_same(plan, scatter_plan(cache, {DType::int32, {4}})));
  EXPECT_FALSE(is_same(plan, scatter_plan(cache, {DType::int64, {4}})));
  EXPECT_FALSE(is_same(plan, scatter_plan(cache, {DType::int32, {5}})));
  EXPECT_FALSE(is_same(plan, scatter_plan(cache, {DType::int32, {4}, {0}})));
  EXPECT_FALSE(is_same(plan, scatter_plan(cache, {DType::int32, {4}}, "mul")));
}

TEST(PlanCache, PlansTheNearestDenseLayoutForACallerThatCopies) {
  PlanCache cache;
  const auto planned_strides = [&](const Dims& strides) {
    const TensorView channels(nullptr, TensorDesc(DType::float32, {2}));
    const std::array inputs = {TensorView(nullptr, {DType::float32, {1, 2, 3}, strides}), channels,
                               channels};
    const Plan plan = cache.plan_for(
        {.op = find_operator("GroupNormalizationPlugin"), .inputs = inputs, .copies_inputs = true});
    return plan.call().inputs[0].value_or(TensorDesc()).strides;
  };
  EXPECT_EQ(planned_strides({12, 6, 2}), Dims({6, 3, 1}));
  EXPECT_EQ(planned_strides({6, 3, -1}), Dims({6, 3, 1}));
  EXPECT_EQ(planned_strides({6, 1, 2}), Dims({6, 1, 2}));
  EXPECT_EQ(planned_strides({24, 1, 8}), Dims({6, 1, 2}));
}

TEST(PlanCache, ForgetsTheLeastRecentlyUsed) {
  PlanCache cache(2);
  const auto plan_of = [&](std::int64_t size) {
    return scatter_plan(cache, {DType::int32, {size}});
  };
  const Plan first = plan_of(1);
  const Plan second = plan_of(2);
  plan_of(1);
  plan_of(3);
  EXPECT_TRUE(is_same(first, plan_of(1)));
  EXPECT_FALSE(is_same(second, plan_of(2)));
}

TEST(PlanCache, ThreadsGetTheirOwnShapesWhileItOverflows) {
  PlanCache cache(3);
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (std::int64_t i = 0; i < 500; ++i) {
        const Dims shape = {i * i % 7};
        const Plan plan = scatter_plan(cache, {DType::int32, shape});
        EXPECT_EQ(plan.call().outputs[0], TensorDesc(DType::float32, shape));
      }
    });
  }
}

TEST(PlanCache, ARepeatedCallAllocatesNothing) {
  std::array<float, 4> x = {1, 2, 3, 4};
  std::array<float, 4> y{};
  const std::array<std::int32_t, 4> indices{};
  const std::array<float, 4> box = {0, 0, 1, 1};
  const Dims shape = {1, 1, 2, 2};
  const TensorView input(x.data(), shape);
  const TensorView output(y.data(), shape);
  const auto call_each = [&] {
    group_norm_into(output, input, 1);
    skip_group_norm_into(output, input, input, 1);
    crop_and_resize_into({y.data(), Dims{1, 1, 1, 2, 2}}, input, {box.data(), Dims{1, 1, 4}},
                         {2, 2});
    scatter_elements_into(output, input, {indices.data(), shape}, input);
  };
  call_each();
  const std::size_t before = allocations;
  call_each();
  EXPECT_GT(before, 0);
  EXPECT_EQ(allocations, before);
}

// Marks its workspace, runs another plan, and expects to find the mark again.
class CallingKernel final : public Kernel {
 public:
  explicit CallingKernel(const Plan* inner) : inner_(inner) {}
  std::string policy() const override { return {}; }
  std::size_t workspace_size() const override { return 1; }

  void run(Views inputs, Views outputs, const Context& context) const override {
    const auto mark = static_cast<std::byte>(inner_ != nullptr);
    context.workspace[0] = mark;
    if (inner_ != nullptr) run_with_workspace(*inner_, inputs, outputs);
    EXPECT_EQ(context.workspace[0], mark);
  }

 private:
  const Plan* inner_;
};

TEST(RunWithWorkspace, AKernelThatCallsAnotherKeepsItsOwn) {
  const Operator& op = find_operator("ScatterElements");
  const Tensor values({DType::int32, {1}});
  const Tensor output(values, Device::cpu());
  const Call call = op.bind({values, values, values});
  const Plan inner(op.spec(), call, {}, std::make_unique<CallingKernel>(nullptr));
  const Plan outer(op.spec(), call, {}, std::make_unique<CallingKernel>(&inner));
  const std::array<TensorView, 3> inputs = {values, values, values};
  for (int i = 0; i < 2; ++i) run_with_workspace(outer, inputs, std::array<TensorView, 1>{output});
}

}  // namespace
}  // namespace opwright
