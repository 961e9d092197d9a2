#include "ops/checks.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/gpu.hpp"
#include "core/text.hpp"
#include "ops/policies.hpp"
#include "opwright/sdk/workspace.hpp"
#include "spec/spec.hpp"

namespace opwright {
namespace {

std::string failure_of(Rig& rig, const Plan& plan, Bits bits) {
  try {
    rig.run(plan);
    std::string verdict = rig.verdict();
    if (!verdict.empty() || bits == Bits::may_vary) return verdict;
    const std::vector<Tensor> first = rig.outputs();
    rig.run(plan);
    return std::ranges::equal(first, rig.outputs(), have_same_bits)
               ? ""
               : "a second run gave other bits";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

std::int64_t number_from_environment(const char* name, std::int64_t otherwise) {
  const char* text = std::getenv(name);
  if (text == nullptr) return otherwise;
  const auto number = parse_int(text);
  EXPECT_TRUE(number) << name << " must be a whole number";
  return number.value_or(otherwise);
}

void skip_unless_present(Device device) {
  try {
    if (device.is_cuda()) gpu::properties(device.index);
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
}

void DeviceTest::for_each_problem(
    ProblemMaker make, const std::function<void(const std::string&, std::uint64_t)>& check) {
  constexpr int kMostFailures = 12;
  const auto* result = testing::UnitTest::GetInstance()->current_test_info()->result();
  const std::int64_t first = number_from_environment("OPWRIGHT_TEST_SEED", 0);
  const std::int64_t count =
      number_from_environment("OPWRIGHT_TEST_PROBLEMS", device().is_cuda() ? 200 : 120);
  for (std::int64_t seed = first; seed < first + count; ++seed) {
    check(make(seed), seed);
    if (result->total_part_count() >= kMostFailures) FAIL() << "stopped at seed " << seed;
  }
}

std::string device_test_name(const testing::TestParamInfo<DeviceKind>& info) {
  return info.param == DeviceKind::cuda ? "Cuda" : "Cpu";
}

Workload workload_of(const std::string& line) {
  Workload workload = make_workload(parse_workload_file(line, line).at(0));
  workload.test.name = line;
  return workload;
}

Workload workload_of(std::string_view op, std::string_view fields) {
  return workload_of(fmt::format(R"({{"name": "test", "op": "{}", {}}})", op, fields));
}

void edit_input(Case& test, std::string_view name, const std::function<void(const Tensor&)>& edit) {
  TensorSource& source = test.inputs.at(position_of(test.inputs, name)).data;
  source = [make = source, edit] {
    Tensor tensor = make();
    edit(tensor);
    return tensor;
  };
}

void set_element(const TensorView& tensor, std::int64_t index, double value) {
  write_elements(tensor, index, std::array{value});
}

std::size_t workspace_limit_of(const Call& call) {
  std::size_t bytes = 0;
  for (const auto* tensors : {&call.inputs, &call.outputs}) {
    for (const auto& tensor : *tensors) bytes += tensor ? tensor->storage_bytes() : 0;
  }
  return 2 * bytes + 1'000'000;
}

std::size_t workspace_limit_of(const Trial& trial, Device device) {
  const std::size_t usual = workspace_limit_of(trial.call());
  const std::string& kernel = trial.op().spec().kernel;
  const bool sorts_edges = kernel == "gather_scatter" && device.is_cuda() &&
                           trial.call().attributes.at("deterministic") == 1;
  if (kernel == "nms" || sorts_edges) return 2 * usual;
  if (kernel == "fused_norm") return 4 * usual;
  return kernel == "deformable_convolution" && !device.is_cuda() ? 16 * usual : usual;
}

std::vector<Plan> every_plan(const Trial& trial, Device device) {
  std::vector<Plan> plans = {trial.op().plan(trial.call(), {device})};
  for (const Tunables& tunables : stress_policies(trial.op(), device)) {
    plans.push_back(trial.op().plan(trial.call(), {device, tunables}));
  }
  return plans;
}

std::string describe(const Trial& trial, const Plan& plan) {
  return fmt::format("\nproblem: {}{}\npolicy: {}", trial.test().name,
                     trial.test().in_place ? " in place" : "", plan.policy());
}

bool have_same_bits(const TensorView& a, const TensorView& b) {
  return a.data == nullptr ? b.data == nullptr
                           : std::memcmp(a.data, b.data, a.storage_bytes()) == 0;
}

std::vector<Tensor> expect_right(const Workload& workload, Device device, Bits bits) {
  std::vector<Tensor> outputs;
  try {
    Trial trial(workload.op, workload.test);
    const std::vector<Plan> plans = every_plan(trial, device);
    EXPECT_LE(plans.front().workspace_size(), workspace_limit_of(trial, device))
        << describe(trial, plans.front());
    Rig rig(trial, plans.front());
    for (const Plan& plan : plans) {
      const std::string failure = failure_of(rig, plan, bits);
      if (outputs.empty()) outputs = rig.outputs();
      if (failure.empty()) continue;
      ADD_FAILURE() << failure << describe(trial, plan);
      rig = Rig(trial, plan);  // Its guards may be spoilt.
    }
  } catch (const Error& error) {
    ADD_FAILURE() << error.what() << "\nproblem: " << workload.test.name;
  }
  return outputs;
}

void expect_bad_index_reported(const Workload& workload, Device device, std::string_view input) {
  Trial trial(workload.op, workload.test);
  for (const Plan& plan : every_plan(trial, device)) {
    SCOPED_TRACE(describe(trial, plan));
    Rig rig(trial, plan);
    EXPECT_THAT([&] { rig.run(plan); }, testing::ThrowsMessage<Error>(testing::HasSubstr(input)));
    EXPECT_NO_THROW(check_errors(device)) << "it was reported twice";
    EXPECT_EQ(rig.verdict(), "");
  }
}

}  // namespace opwright
