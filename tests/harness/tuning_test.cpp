// From recording a call, through choosing a candidate, to the plans that follow the choice.

#include <cstdlib>

#include "core/files.hpp"
#include "formats/call_printer.hpp"
#include "opwright/plan_cache.hpp"
#include "opwright/sdk/tunables.hpp"
#include "runtime/recording.hpp"
#include "runtime/tuning.hpp"
#include "spec/support.hpp"
#include "testing/report.hpp"
#include "testing/tune.hpp"

namespace opwright {
namespace {

constexpr const char* kSpec = R"(
name: One
inputs: {x: {type: float32, shape: [_, _], formats: [strided]}}
outputs:
  y: {type: float32, shape: [1]}
  z: {type: float32, shape: [1], optional: true}
attributes:
  scale: {type: float32, default: 1}
  mode: {type: int32, default: 0}
  weights: {type: float32, shape: [_, _], optional: true}
)";

constexpr std::size_t kBound = 1000;

// It writes 1, in the way that its STRATEGY names.
class OneKernel final : public Kernel {
 public:
  explicit OneKernel(std::string_view strategy)
      : strategy_(strategy.empty() ? "usual" : strategy) {}
  std::string policy() const override { return strategy_; }
  std::size_t workspace_size() const override { return kBound + (strategy_ == "greedy" ? 1 : 0); }
  void run(Views /*inputs*/, Views outputs, const Context& /*context*/) const override {
    const bool is_off = strategy_ == "regrouped" || (strategy_ == "varying" && ++runs_ % 2 == 0);
    *outputs[0].as<float>() = strategy_ == "wrong" ? 2 : is_off ? std::nextafter(1.0F, 2.0F) : 1;
  }

 private:
  std::string strategy_;
  mutable int runs_ = 0;
};

Tunables strategy(const char* name) { return {{"STRATEGY", name}}; }

struct OnePlanner final : Planner {
  std::vector<Tunables> candidates(const Call& /*call*/) const override {
    return {{},
            strategy("usual"),
            strategy("quick"),
            strategy("wrong"),
            strategy("greedy"),
            strategy("varying"),
            strategy("regrouped")};
  }
  std::optional<std::size_t> workspace_bound(const Call& /*call*/) const override { return kBound; }
  std::unique_ptr<Kernel> plan(const Call& /*call*/, const Target& target) const override {
    return std::make_unique<OneKernel>(forced_strategy(target.tunables));
  }
};

class Tuning : public testing::Test {
 protected:
  ~Tuning() override {
    unsetenv(kTuningVariable);
    unsetenv(kRecordingVariable);
    for (const std::string& path : paths_) std::filesystem::remove(path);
  }

  // A file is read once for each value of the variable, so no name is used again.
  std::string write(std::string_view text) {
    static int count = 0;
    paths_.push_back(fmt::format("{}opwright-tuning-{}-{}", testing::TempDir(), getpid(), ++count));
    write_file(paths_.back(), text);
    return paths_.back();
  }

  std::string file_with(const char* chosen, const char* policy, int threads = 1) {
    return write(print_tuning_file({device_name(Device::cpu(), threads),
                                    {{call_key(op_.spec(), call_), strategy(chosen), policy}}}));
  }

  // The policy of a call under those files, and then what is said of them.
  std::string outcome(const std::string& paths) {
    setenv(kTuningVariable, paths.c_str(), 1);
    testing::internal::CaptureStderr();
    op_.plan(call_, {.threads = 1});
    const std::string policy = op_.plan(call_, {.threads = 1}).policy();
    return policy + testing::internal::GetCapturedStderr();
  }

  const Operator op_{
      std::make_shared<OpSpec>(spec_from(kSpec)),
      {.cpu = [](const Attributes&, Device) { return std::make_unique<OnePlanner>(); },
       .reference = [](const Call&, Views, Views outputs) { *outputs[0].as<double>() = 1; }}};
  const Call call_ = op_.bind({f32({2, 3})});
  std::vector<std::string> paths_;
};

TEST_F(Tuning, ACandidateMustBeRightKeepTheBitsAndFitTheBound) {
  Bench bench({"one", op_, {.inputs = {{"x", f32({2, 3})}}}}, Device::cpu());
  const Field field = screen_candidates(bench);
  ASSERT_EQ(field.contenders.size(), 2);
  EXPECT_EQ(field.contenders[1].tunables, strategy("quick"));
  EXPECT_THAT(field.exclusions,
              ElementsAre(HasSubstr("wrong: y"), HasSubstr("greedy: it takes more workspace"),
                          HasSubstr("varying: its bits differ from run to run"),
                          "regrouped: its bits are not the default's"));
}

TEST_F(Tuning, TheDefaultStaysUnlessAnotherIsClearlyFasterAtItsBest) {
  const std::vector<Contender> contenders = {
      {{}, op_.plan(call_)}, {strategy("quick"), op_.plan(call_, {.tunables = strategy("quick")})}};
  const auto choose = [&](std::vector<double> times) {
    return fastest_of(contenders, [&, i = 0](const Plan&) mutable { return times.at(i++); });
  };
  EXPECT_EQ(choose({100, 98, 100, 98, 100, 98}).policy, "usual");
  EXPECT_EQ(choose({300, 110, 100, 110, 300, 110}).policy, "usual");
  EXPECT_THAT(choose({100, 300, 100, 90, 100, 300}),
              testing::FieldsAre("", strategy("quick"), "quick", 90, 100));
}

TEST_F(Tuning, EveryWayToPlanFollowsTheFileUnlessItNamesAPolicy) {
  const int threads = default_thread_pool().size();
  setenv(kTuningVariable, file_with("quick", "quick", threads).c_str(), 1);
  const Instance instance(op_, {{"scale", 0.5}});
  const std::array<float, 6> values{};
  const std::array inputs = {TensorView(values.data(), {2, 3})};
  EXPECT_EQ(op_.plan(call_).policy(), "quick");
  EXPECT_EQ(instance.plan_for({inputs}).policy(), "quick");
  EXPECT_EQ(PlanCache().plan_for({op_, inputs}).policy(), "quick");

  EXPECT_EQ(op_.plan(call_, {.tunables = strategy("usual")}).policy(), "usual");
  EXPECT_EQ(Instance(op_, {}).plan_for(call_, candidate_id({})).policy(), "usual");
}

TEST_F(Tuning, AnotherCallIsNotTuned) {
  setenv(kTuningVariable, file_with("quick", "quick").c_str(), 1);
  for (const Call& other :
       {op_.bind({f32({3, 2})}), op_.bind({f32({2, 3})}, {{"mode", 1}}),
        op_.bind({TensorDesc(DType::float32, {2, 3}, {1, 2})}), op_.bind({f32({2, 3})}, {}, {"z"})})
    EXPECT_EQ(op_.plan(other, {.threads = 1}).policy(), "usual") << call_key(op_.spec(), other);
}

TEST_F(Tuning, AChoiceThatDoesNotSuitGivesTheDefaultAndOneWarning) {
  const auto warns = [](const std::string& part) {
    return testing::MatchesRegex("usualopwright: OPWRIGHT_TUNING: [^\n]*" + part + "[^\n]*\n");
  };
  EXPECT_THAT(outcome(file_with("gone", "gone")), warns("not one of the operator's candidates"));
  EXPECT_THAT(outcome(file_with("quick", "old")), warns("was 'old' and is now 'quick'"));
  EXPECT_THAT(outcome(file_with("greedy", "greedy")), warns("more workspace"));
  const std::string foreign = file_with("quick", "quick", 5);
  EXPECT_THAT(outcome(foreign), warns("no file is for .*, 1 thread'.* is for .*, 5 threads'"));
  EXPECT_EQ(outcome(foreign + ":" + file_with("quick", "quick")), "quick");
}

TEST_F(Tuning, AFileThatCannotBeReadIsAnError) {
  const auto error_with = [&](const std::string& path) {
    setenv(kTuningVariable, path.c_str(), 1);
    return error_of([&] { op_.plan(call_); });
  };
  EXPECT_THAT(error_with("missing.json"), HasSubstr("OPWRIGHT_TUNING: cannot read missing.json"));
  EXPECT_THAT(error_with(write("[]")), HasSubstr("not a file that `opwright tune` wrote"));
  EXPECT_THAT(error_with(write(R"({"opwright_tuning": 2, "new": 0})")), HasSubstr("has format 2"));
  EXPECT_THAT(error_with(write(R"({"opwright_tuning": 1, "device": "", "choices": [{}]})")),
              HasSubstr("choices[0]"));
}

TEST_F(Tuning, ARecordingHasEachCallOnceAndBindsToTheSameKeys) {
  const std::string path = write("");
  setenv(kRecordingVariable, path.c_str(), 1);
  const Attributes attributes = {{"scale", INFINITY},
                                 {"weights", {std::vector<double>(600, 0.5), {20, 30}}}};
  const Call awkward = op_.bind({TensorDesc(DType::float32, {2, 3}, {1, 0})}, attributes, {"z"});
  for (const Call* call : {&call_, &awkward, &call_}) op_.plan(*call);

  const std::vector<WorkloadLine> lines = parse_workload_file(read_file(path, 1000), path);
  ASSERT_EQ(lines.size(), 2);
  EXPECT_EQ(bind_case(op_, make_workload(lines[0], {op_}).test), call_);
  const Trial trial(op_, make_workload(lines[1], {op_}).test);
  EXPECT_EQ(trial.call(), awkward);
  EXPECT_EQ(call_key(op_.spec(), awkward), "One v1 x=2x3:float32/1,0 mode=0 weights=20x30 +z");
}

TEST_F(Tuning, RecordingLeavesAnyOtherFileAlone) {
  const std::string path = write("notes");
  setenv(kRecordingVariable, path.c_str(), 1);
  EXPECT_THAT(error_of([&] { op_.plan(call_); }), HasSubstr("is not a recording"));
  EXPECT_EQ(read_file(path, 1000), "notes");
}

TEST(Regret, CountsTheWorkloadsWhoseDefaultHadARival) {
  const std::vector<Measurement> rows = {{.name = "near", .is_default = true, .us = 11},
                                         {.name = "near", .us = 10},
                                         {.name = "far", .is_default = true, .us = 11},
                                         {.name = "far", .us = 20},
                                         {.name = "far", .us = 1},
                                         {.name = "best", .is_default = true, .us = 1},
                                         {.name = "best", .us = 2},
                                         {.name = "alone", .is_default = true, .us = 1},
                                         {.name = "alone", .failure = "wrong"},
                                         {.name = "no default", .us = 1}};
  EXPECT_EQ(regret_of_defaults(rows).summary(),
            "within 10% of the best candidate on 2 of 3 problems, and 129.6% behind on average");
}

}  // namespace
}  // namespace opwright
