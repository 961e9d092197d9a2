// The lifecycle, through a table that counts what is alive.

#include <atomic>
#include <cmath>
#include <thread>

#include "opwright/plan_cache.hpp"
#include "opwright/sdk/shared_library.hpp"
#include "runtime/table.hpp"
#include "spec/support.hpp"

namespace opwright {
namespace {

constexpr std::string_view kSpec = R"(
name: Fill
inputs: {x: {type: float32}}
shape_inputs: {size: {type: int32, min: 0}}
outputs: {y: {type: float32, shape: [size]}}
attributes:
  value: {type: float32, default: 1}
  weights: {type: float32, shape: [_, _], optional: true}
)";

std::atomic<int> instances_made, instances_alive, plans_made, plans_alive;

constexpr OpwrightDeviceCode kCode{
    .size = sizeof kCode,
    .create_instance =
        [](OpwrightValues, DLDevice, void** instance, OpwrightError*) {
          ++instances_made, ++instances_alive;
          *instance = &instances_alive;
          return OPWRIGHT_OK;
        },
    .destroy_instance = [](void*) { --instances_alive; },
    .list_candidates =
        [](void*, const OpwrightBoundCall*, void (*add)(void*, OpwrightValues), void* list,
           OpwrightError*) {
          const std::int64_t width = 8;
          const OpwrightValue tunable{"WIDTH", OPWRIGHT_INT, 0, nullptr, &width};
          add(list, {});
          add(list, {&tunable, 1});
          return OPWRIGHT_OK;
        },
    .create_plan =
        [](void*, const OpwrightPlanRequest* request, OpwrightPlanResult* result, OpwrightError*) {
          ++plans_made, ++plans_alive;
          result->plan = &plans_alive;
          result->policy = request->tunables.count > 0 ? "tuned" : "default";
          return OPWRIGHT_OK;
        },
    .destroy_plan =
        [](void*) {
          EXPECT_GT(instances_alive, 0) << "an instance went before its plan";
          --plans_alive;
        },
    .run = [](void*, const OpwrightRun*, OpwrightError*) { return OPWRIGHT_DEVICE_ERROR; }};

class Lifecycle : public testing::Test {
 protected:
  Lifecycle() { instances_made = plans_made = 0; }
  ~Lifecycle() override { EXPECT_EQ(instances_alive + plans_alive, 0); }

  Operator load() const { return make_library(&library_).operators.at(0); }
  Plan plan_of(const Instance& instance, int size) const {
    return instance.plan_for(
        {.inputs = {&x_, 1}, .shape_inputs = std::array{NamedAttribute{"size", size}}});
  }

  float value_ = 0;
  TensorView x_{&value_, Dims{1}};
  OpwrightOperator code_{.size = sizeof code_, .cpu = &kCode};
  const OpwrightOperator* operators_ = &code_;
  OpwrightLibrary library_{OPWRIGHT_LIBRARY_SIGNATURE,
                           sizeof library_,
                           "fill",
                           {kSpec.data(), kSpec.size()},
                           nullptr,
                           &operators_,
                           1};
};

TEST_F(Lifecycle, AnInstanceIsMadeOnceAndLastsAsLongAsItsLastPlan) {
  std::optional<Instance> instance(std::in_place, load(), Attributes());
  const Plan plan = plan_of(*instance, 3);
  EXPECT_EQ(output_of(plan_of(*instance, 4).call()).shape, Dims{4});
  EXPECT_EQ(output_of(plan_of(*instance, 3).call()).shape, Dims{3});
  instance.reset();
  EXPECT_EQ((std::vector<int>{instances_made, instances_alive, plans_made, plans_alive}),
            (std::vector{1, 1, 2, 1}));
}

TEST_F(Lifecycle, ThreadsShareAnInstanceWhileItsCacheOverflows) {
  const Instance instance(load(), {});
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int size = 0; size < 200; ++size)
        EXPECT_EQ(output_of(plan_of(instance, size).call()).shape, Dims{size});
    });
  }
  threads.clear();
  EXPECT_EQ(instances_made, 1);
  EXPECT_LT(plans_alive, 200);
}

TEST_F(Lifecycle, CallsWithNoNodeShareAnInstanceForTheSameAttributes) {
  PlanCache cache(2);
  const Operator op = load();
  for (const auto& [value, size] : {std::pair{1, 1}, {1, 2}, {2, 1}, {2, 2}})
    cache.plan_for(
        {op, {&x_, 1}, std::array<NamedAttribute, 2>{{{"value", value}, {"size", size}}}});
  EXPECT_EQ((std::vector<int>{instances_made, instances_alive}), (std::vector{2, 1}));
}

TEST_F(Lifecycle, AStoredCandidateIsFoundAgainOrElseTheDefault) {
  const Instance instance(load(), {});
  const Call call = instance.op().bind({x_}, {{"size", 2}});
  EXPECT_THAT(instance.candidates(call), ElementsAre(Tunables(), Tunables{{"WIDTH", 8}}));
  // Engines hold this number: FNV-1a of "WIDTH=8 ", modulo 2^31 - 1, plus 1.
  EXPECT_EQ(instance.plan_for(call, 296990319).policy(), "tuned");
  EXPECT_EQ(instance.plan_for(call, 12345).policy(), "default");
}

TEST_F(Lifecycle, AnAttributeMayBeNan) {
  EXPECT_EQ(plan_of(Instance(load(), {{"value", NAN}}), 1).policy(), "default");
}

TEST_F(Lifecycle, TheSameValuesInAnotherShapeAreAnotherAttribute) {
  const Operator op = load();
  const std::vector<double> values{1, 2, 3, 4, 5, 6};
  const Instance instance(op, {{"weights", Attribute(values, {2, 3})}});
  const Call call = op.bind({x_}, {{"size", 1}, {"weights", Attribute(values, {3, 2})}});
  EXPECT_THAT(error_of([&] { instance.plan(call); }), HasSubstr("other attributes"));
}

TEST_F(Lifecycle, AMisuseIsNamed) {
  const Operator op = load();
  EXPECT_THAT(error_of([&] { Instance(op, {{"size", 2}}); }), HasSubstr("belongs to a call"));
  EXPECT_THAT(error_of([&] {
                Instance(op, {}).plan(op.bind({x_}, {{"size", 2}, {"value", 3}}));
              }),
              HasSubstr("other attributes"));
  EXPECT_THAT(error_of([&] { op.bind({x_}); }), HasSubstr("shape input 'size' is required"));
  const Plan plan = op.plan(op.bind({x_}, {{"size", 1}}));
  EXPECT_THAT(error_of([&] {
                plan.run({&x_, 1}, views_of(allocate_outputs(plan)));
              }),
              HasSubstr("gave no cause"));
}

TEST_F(Lifecycle, ATableOfAnOlderOrANewerSizeIsRead) {
  code_.timing_depends_on_values = 1;
  code_.size = offsetof(OpwrightOperator, cuda);
  EXPECT_FALSE(load().implementation().timing_depends_on_values);
  code_.size = sizeof code_ + 64;
  EXPECT_TRUE(load().implementation().timing_depends_on_values);
}

TEST_F(Lifecycle, ADamagedTableIsRefused) {
  library_.operator_count = 0;
  EXPECT_THAT(error_of([&] { load(); }), HasSubstr("its spec has 1 operator, but its table has 0"));
  library_.signature = "0.1.0+1234abcd";
  EXPECT_THAT(error_of([&] { load(); }), HasSubstr("opwright 0.1.0+1234abcd; build it again"));
}

TEST(SharedLibrary, AMissingOneIsNamedWithWhatNeedsIt) {
  EXPECT_THAT(error_of([] { sdk::SharedLibrary("libabsent.so.1", "Linear"); }),
              HasSubstr("Linear needs libabsent.so.1"));
  EXPECT_EQ(sdk::SharedLibrary("libm.so.6", "a test").function<double(double)>("sqrt")(9), 3);
}

}  // namespace
}  // namespace opwright
