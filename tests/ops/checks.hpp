// What the tests of every operator share.
#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "ops/problems.hpp"
#include "testing/rig.hpp"
#include "testing/workload.hpp"

namespace opwright {

/// Skips, and says why, if `device` is a GPU and there is none.
void skip_unless_present(Device device);

class DeviceTest : public testing::TestWithParam<DeviceKind> {
 protected:
  void SetUp() override { skip_unless_present(device()); }
  static Device device() { return {GetParam()}; }

  /// Runs `check` on random problems, of which the environment may ask for more.
  static void for_each_problem(ProblemMaker make,
                               const std::function<void(const std::string&, std::uint64_t)>& check);
};

std::string device_test_name(const testing::TestParamInfo<DeviceKind>& info);

/// Ends the names of a suite's tests in /Cpu and /Cuda.
#define OPWRIGHT_ON_EVERY_DEVICE(suite)                                                 \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(DeviceKind::cpu, DeviceKind::cuda), \
                           device_test_name)

/// A line of a workload file. Its case is named by the whole line, for failures to print.
Workload workload_of(const std::string& line);
/// From the other keys of a line.
Workload workload_of(std::string_view op, std::string_view fields);

/// Lets `edit` change an input after it has been made.
void edit_input(Case& test, std::string_view name, const std::function<void(const Tensor&)>& edit);
void set_element(const TensorView& tensor, std::int64_t index, double value);

/// The default plan, then one for each of the operator's policies.
std::vector<Plan> every_plan(const Trial& trial, Device device);

/// For a failure's message.
std::string describe(const Trial& trial, const Plan& plan);

bool have_same_bits(const TensorView& a, const TensorView& b);

enum class Bits : std::uint8_t { may_vary, repeat };

/// Expects the reference's result under every plan. Returns the outputs of the default one.
std::vector<Tensor> expect_right(const Workload& workload, Device device, Bits bits);

/// Expects every plan to raise one error that names `input`. The workload's oracle says what the
/// output is without the part that is skipped.
void expect_bad_index_reported(const Workload& workload, Device device, std::string_view input);

/// What no default plan may exceed: twice the inputs and outputs together, and a megabyte.
std::size_t workspace_limit_of(const Call& call);
/// The same with its exceptions. NMS keeps 8 bytes for a score of 2, a GPU's sort of edges has four
/// buffers, a fused norm of one pixel keeps 28 for an element of 2, and a CPU's deformable
/// convolution widens its weights and pads them to whole vectors.
std::size_t workspace_limit_of(const Trial& trial, Device device);

}  // namespace opwright
