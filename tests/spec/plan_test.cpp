#include <array>

#include "opwright/operator.hpp"
#include "planners.hpp"
#include "spec/support.hpp"

namespace opwright {
namespace {

// Writes its number of threads to the output.
class ProbeKernel final : public Kernel {
 public:
  explicit ProbeKernel(int threads) : threads_(threads) {}
  std::string policy() const override { return "probe"; }
  std::size_t workspace_size() const override { return 256; }
  void run(Views /*inputs*/, Views outputs, const Context& /*context*/) const override {
    if (outputs[0].data == nullptr) throw Error(ErrorKind::device, "the kernel ran");
    *outputs[0].as<float>() = static_cast<float>(threads_);
  }

 private:
  int threads_;
};

class PlanTest : public testing::Test {
 protected:
  static std::unique_ptr<Kernel> plan_probe(const Call& /*call*/, const Target& target) {
    return std::make_unique<ProbeKernel>(target.threads);
  }

  TensorView at(std::size_t offset) { return {memory_.data() + offset, {4}}; }

  std::string run(const TensorView& a, const TensorView& b, const TensorView& y,
                  std::size_t workspace_offset = 0, std::size_t workspace_size = 256) {
    const Plan plan = op_.plan(op_.bind({f32({4}), f32({4})}));
    return error_of([&] {
      plan.run(std::array{a, b}, std::array{y},
               {.workspace = {workspace_.data() + workspace_offset, workspace_size}});
    });
  }

  Operator op_{std::make_shared<OpSpec>(spec_from("{name: Add, inputs: {a: {shape: [N]}, b: {like: "
                                                  "a}}, outputs: {y: {like: a, in_place: a}}}")),
               {.cpu = planning_with(plan_probe)}};
  std::array<float, 16> memory_{};
  Buffer workspace_{Device::cpu(), 512};
};

TEST_F(PlanTest, RunsWithTheDefaultPoolsSize) {
  EXPECT_EQ(run(at(0), at(4), at(8)), "no error");
  EXPECT_EQ(memory_[8], default_thread_pool().size());
}

TEST_F(PlanTest, RefusesViewsThatDifferFromThePlan) {
  EXPECT_THAT(run({memory_.data(), {3}}, at(4), at(8)), HasSubstr("input 'a' is 3:float32"));
  EXPECT_THAT(run(at(0), at(4), {&memory_[8], TensorDesc(DType::float32, {4}, {2})}),
              HasSubstr("strides [2]"));
  EXPECT_THAT(run(at(0), {&memory_[4], TensorDesc(DType::int32, {4})}, at(8)),
              HasSubstr("4:int32"));
  EXPECT_THAT(run(at(0), {nullptr, f32({4})}, at(8)), HasSubstr("null"));
  EXPECT_THAT(run(at(0), {&memory_[4], f32({4}), Device::cuda()}, at(8)),
              HasSubstr("is on cuda:0"));
  EXPECT_THAT(run({reinterpret_cast<char*>(memory_.data()) + 2, f32({4})}, at(4), at(8)),
              HasSubstr("not aligned"));
  EXPECT_THAT(run(at(0), at(4), at(8), 0, 255), HasSubstr("needs 256"));
  EXPECT_THAT(run(at(0), at(4), at(8), 128), HasSubstr("aligned to 256"));
  EXPECT_EQ(memory_[8], 0);
}

TEST_F(PlanTest, AnOutputOverlapsOnlyTheInputThatItReplaces) {
  EXPECT_EQ(run(at(0), at(8), at(0)), "no error");
  EXPECT_THAT(run(at(0), at(8), at(3)), HasSubstr("output 'y' overlaps input 'a'"));
  EXPECT_THAT(run(at(0), at(8), at(8)), HasSubstr("output 'y' overlaps input 'b'"));
}

TEST_F(PlanTest, AnEmptyCallNeverReachesTheKernel) {
  const TensorView empty(nullptr, f32({0}));
  const Plan plan = op_.plan(op_.bind({empty, empty}));
  EXPECT_NO_THROW(plan.run(std::array{empty, empty}, std::array{empty},
                           {.workspace = {workspace_.data(), 256}}));
}

TEST_F(PlanTest, AMissingKernelOrDeviceIsUnavailable) {
  const Call call = op_.bind({f32({4}), f32({4})});
  const auto is_unavailable =
      testing::Throws<Error>(testing::Property(&Error::kind, ErrorKind::unavailable));
  EXPECT_THAT([&] { op_.plan(call, {.device = Device::cuda()}); }, is_unavailable);
  EXPECT_THAT([&] { Operator(std::make_shared<OpSpec>(op_.spec()), {}).plan(call); },
              is_unavailable);
}

}  // namespace
}  // namespace opwright
