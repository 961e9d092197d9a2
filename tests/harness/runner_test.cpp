#include "testing/runner.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "spec/spec.hpp"
#include "testing/compare.hpp"
#include "testing/data.hpp"
#include "testing/junit.hpp"
#include "testing/suite.hpp"
#include "testing/trial.hpp"

namespace opwright {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// Runs after the real kernel.
using Fault = std::function<void(Views inputs, Views outputs, const Context& context)>;

class PlantedKernel final : public Kernel {
 public:
  /// With `skips_kernel`, the fault is all that runs.
  PlantedKernel(Plan real, Fault fault, bool skips_kernel)
      : real_(std::move(real)), fault_(std::move(fault)), skips_kernel_(skips_kernel) {}

  std::string policy() const override { return "planted"; }
  std::size_t workspace_size() const override { return real_.workspace_size() + 256; }
  void run(Views inputs, Views outputs, const Context& context) const override {
    if (!skips_kernel_) real_.run(inputs, outputs, context);
    fault_(inputs, outputs, context);
  }

 private:
  Plan real_;
  Fault fault_;
  bool skips_kernel_;
};

const Operator& group_norm() { return find_operator("GroupNorm"); }

// X is 1x2x3x3, and has made-up values.
Case small_case() {
  return {.attributes = {{"groups", 1}, {"channels_last", 0}},
          .inputs = {{"X", {DType::float32, {1, 2, 3, 3}}},
                     {"gamma", {DType::float32, {2}}},
                     {"beta", {DType::float32, {2}}}}};
}

Case padded_case() {
  Case test = small_case();
  test.inputs[0].desc.strides = channels_last_strides({1, 2, 3, 3}, 1, 4);
  return test;
}

std::string failure_with(const Fault& fault, const Case& test = small_case(),
                         bool skips_kernel = false) {
  const Host host = [&](const Operator& op, const Call& call, const Target& target) {
    return Plan(op.spec(), call, target.device,
                std::make_unique<PlantedKernel>(op.plan(call, target), fault, skips_kernel));
  };
  return run_case(group_norm(), test, Device::cpu(), host).failure;
}

Fault set_output(std::int64_t offset, float value) {
  return [=](Views, Views outputs, const Context&) { outputs[0].as<float>()[offset] = value; };
}

void do_nothing(Views /*inputs*/, Views /*outputs*/, const Context& /*context*/) {}

TEST(PlantedFault, NoneMeansAPass) {
  EXPECT_EQ(failure_with(do_nothing), "");
  EXPECT_EQ(failure_with(do_nothing, padded_case()), "");
}

TEST(PlantedFault, AnUnwrittenOutput) {
  EXPECT_THAT(failure_with(do_nothing, small_case(), true),
              AllOf(HasSubstr("Y: 18 of 18 elements are off"), HasSubstr("never written")));
}

TEST(PlantedFault, AnUnwrittenOutputThatShouldBeNan) {
  Case test = small_case();
  test.inputs[0].data = [desc = test.inputs[0].desc] {
    return make_tensor(desc, [](std::int64_t) { return HUGE_VAL; });
  };
  EXPECT_EQ(failure_with(do_nothing, test), "");
  EXPECT_THAT(failure_with(do_nothing, test, true), HasSubstr("never written"));
}

TEST(PlantedFault, ANan) {
  EXPECT_THAT(failure_with(set_output(14, NAN)),
              HasSubstr("1 of 18 elements are off; the worst, at [0, 1, 1, 2], is nan"));
}

TEST(PlantedFault, SwappedAxes) {
  const auto transpose = [](Views, Views outputs, const Context&) {
    Tensor swapped = copy_to(Device::cpu(), outputs[0]);
    std::swap(swapped.strides[2], swapped.strides[3]);
    copy_elements(swapped, outputs[0]);
  };
  EXPECT_THAT(failure_with(transpose), HasSubstr("12 of 18 elements are off"));
}

TEST(PlantedFault, AWriteOutsideTheOutput) {
  EXPECT_EQ(failure_with(set_output(18, 0)), "the kernel wrote past the end of Y");
  EXPECT_EQ(failure_with(set_output(-1, 0)), "the kernel wrote before the start of Y");
  EXPECT_EQ(failure_with(set_output(3, 0), padded_case()),
            "the kernel wrote between the elements of Y");
}

TEST(PlantedFault, AWritePastTheWorkspace) {
  EXPECT_EQ(failure_with([](Views, Views, const Context& context) {
              *std::to_address(context.workspace.end()) = std::byte{0};
            }),
            "the kernel wrote past the end of its workspace");
}

TEST(PlantedFault, AChangedInput) {
  EXPECT_EQ(failure_with([](Views inputs, Views, const Context&) { *inputs[1].as<float>() += 1; }),
            "the kernel changed its input gamma");
}

TEST(PlantedFault, AReadOfPaddingOrOfTheWorkspace) {
  const auto read_padding = [](Views inputs, Views outputs, const Context&) {
    *outputs[0].as<float>() += 0 * inputs[0].as<float>()[2];
  };
  const auto read_workspace = [](Views, Views outputs, const Context& context) {
    *outputs[0].as<float>() += 0 * *reinterpret_cast<float*>(context.workspace.last(4).data());
  };
  EXPECT_THAT(failure_with(read_padding, padded_case()), HasSubstr("1 of 18 elements are off"));
  EXPECT_THAT(failure_with(read_workspace), HasSubstr("1 of 18 elements are off"));
}

TEST(PlantedFault, AnAssumedAlignment) {
  Case test = small_case();
  test.misaligned = true;
  const auto insist = [](Views inputs, Views, const Context&) {
    if (!are_aligned(8, inputs[0].data)) throw std::logic_error("misaligned");
  };
  EXPECT_EQ(failure_with(insist), "");
  EXPECT_EQ(failure_with(insist, test), "an exception escaped: misaligned");
}

TEST(Runner, WithNothingToCompareAgainstACaseFails) {
  const Operator op(std::make_shared<OpSpec>(group_norm().spec()),
                    {.cpu = group_norm().implementation().cpu});
  EXPECT_THAT(run_case(op, small_case(), Device::cpu()).failure, HasSubstr("nothing to compare"));
}

TEST(Runner, AnOracleTakesThePlaceOfTheReference) {
  Case test = small_case();
  test.oracle = [](const Call&, Views inputs) {
    std::map<std::string, Tensor> outputs;
    outputs["Y"] = make_tensor(inputs[0], [](std::int64_t) { return 100.0; });
    return outputs;
  };
  EXPECT_THAT(failure_with(do_nothing, test), HasSubstr("but should be 100"));
}

TEST(Runner, ADeclaredShapeIsChecked) {
  Case test = small_case();
  test.outputs = {{.name = "Y", .shape = Dims{1, 3, 3, 2}}};
  EXPECT_EQ(failure_with(do_nothing, test),
            "Y: it is 1x2x3x3:float32 but should be 1x3x3x2:float32");
}

TEST(Runner, ARefusalPassesOnlyIfItIsExpectedAndNamesTheCause) {
  Case test = small_case();
  test.error = "groups";
  EXPECT_THAT(failure_with(do_nothing, test), HasSubstr("but it ran"));
  test.attributes["groups"] = 0;
  EXPECT_EQ(failure_with(do_nothing, test), "");
  test.error = "epsilon";
  EXPECT_THAT(failure_with(do_nothing, test), HasSubstr("should mention 'epsilon'"));
  test.error.reset();
  EXPECT_THAT(failure_with(do_nothing, test), HasSubstr("the call was refused"));
}

// Their expected values come from outside the references.
TEST(References, GiveWhatTheCaseFilesExpect) {
  int checked = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("operators")) {
    if (entry.path().extension() != ".json") continue;
    const Suite suite = load_suite(entry.path(), "");
    for (Case test : suite.cases) {
      const auto has_data = [](const CaseOutput& output) { return output.data != nullptr; };
      if (test.outputs.empty() || !std::ranges::all_of(test.outputs, has_data)) continue;
      // With its expected data taken away, a trial judges that data by the reference.
      std::vector<Tensor> expected(suite.op.spec().outputs.size());
      for (CaseOutput& output : test.outputs) {
        expected[position_of(suite.op.spec().outputs, output.name)] = output.data();
        output.data = nullptr;
      }
      EXPECT_EQ(Trial(suite.op, test).judge(views_of(expected)), "") << test.name;
      ++checked;
    }
  }
  EXPECT_GT(checked, 0);
}

template <typename Got, typename Want>
bool agree(Got got, Want want, Tolerance tolerance) {
  return compare({&got, Dims{}}, {&want, Dims{}}, tolerance).empty();
}

TEST(Compare, TheToleranceIsAbsolutePlusRelative) {
  EXPECT_TRUE(agree(11.5F, 10.0, {0.5, 0.1}));
  EXPECT_FALSE(agree(11.51F, 10.0, {0.5, 0.1}));
}

TEST(Compare, TheNearestValueOfATypeAlwaysPasses) {
  EXPECT_TRUE(agree(Half(0.1), 0.1, {}));
  EXPECT_TRUE(agree(Half(HUGE_VAL), 1e6, {}));
  EXPECT_FALSE(agree(Half(0.1001), 0.1, {}));
}

TEST(Compare, NoToleranceReachesInfinityOrNan) {
  EXPECT_FALSE(agree(1e38F, HUGE_VAL, {1, 1}));
  EXPECT_FALSE(agree(-INFINITY, HUGE_VAL, {1, 1}));
  EXPECT_FALSE(agree(0.0F, NAN, {1, 1}));
  EXPECT_TRUE(agree(INFINITY, HUGE_VAL, {1, 1}));
}

TEST(Compare, LargeIntegersAreToldApart) {
  EXPECT_FALSE(agree(INT64_MAX, INT64_MAX - 1, {}));
  EXPECT_FALSE(agree(INT64_MAX, INT64_MIN, {1, 0}));
}

TEST(Random, NormalValuesHaveTheMomentsOfAStandardNormal) {
  constexpr int kCount = 200000;
  const Random random(1);
  std::array<double, 4> moments{};
  for (int i = 0; i < kCount; ++i) {
    for (int power = 0; power < 4; ++power) {
      moments[power] += std::pow(random.normal(i), power + 1) / kCount;
    }
  }
  EXPECT_THAT(moments, testing::Pointwise(testing::DoubleNear(0.06), {0.0, 1.0, 0.0, 3.0}));
}

class ExternalCases : public testing::TestWithParam<const char*> {};

TEST_P(ExternalCases, SkipGroupNormPasses) {
  const char* folder = std::getenv("OPWRIGHT_EXTERNAL_DATA");
  if (folder == nullptr) GTEST_SKIP() << "OPWRIGHT_EXTERNAL_DATA is not set";
  const Device device = GetParam() == std::string("Cuda") ? Device::cuda() : Device::cpu();
  if (device.is_cuda() && cuda_device_count() == 0) GTEST_SKIP() << "there is no usable GPU";
  const Suite suite = load_suite(std::string(folder) + "/cases/SkipGroupNorm.test.json", "");
  EXPECT_EQ(suite.cases.size(), 46);
  for (const Case& test : suite.cases) {
    EXPECT_EQ(run_case(suite.op, test, device).failure, "") << test.name;
  }
}

INSTANTIATE_TEST_SUITE_P(, ExternalCases, testing::Values("Cpu", "Cuda"),
                         [](const auto& test) { return test.param; });

TEST(JUnit, HoldsOnlyCharactersThatXmlAllows) {
  const std::string name = "a\xEF\xBF\xBE\xEF\xBF\xBF\xED\xA0\x80\x01\xFF<\xED\x9F\xBF";
  EXPECT_THAT(format_junit({{"suite", {{.name = name}}}}),
              HasSubstr("name=\"a" + std::string(9, '?') + " ?&#60;\xED\x9F\xBF\""));
}

}  // namespace
}  // namespace opwright
