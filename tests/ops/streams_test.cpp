// What a GPU kernel promises beyond its result: it can be captured, and shared between threads.

#include <future>
#include <list>

#include "harness/graph.hpp"
#include "ops/checks.hpp"

namespace opwright {
namespace {

struct Family {
  const char* name;
  ProblemMaker make;
  /// Problems such as models have, which reach the fastest paths.
  std::vector<std::string> typical;
};

const Family kFamilies[] = {
    {"GroupNorm",
     group_norm_problem,
     {R"({"name": "a", "op": "group_norm", "nchw": [2, 320, 48, 48], "groups": 32, )"
      R"("dtype": "float16", "channels_last": true, "silu": true})",
      R"({"name": "b", "op": "skip_group_norm", "nchw": [1, 64, 128, 96], "groups": 2, )"
      R"("bias": true, "sum_output": true})"}},
    {"CropAndResize",
     crop_and_resize_problem,
     {R"({"name": "a", "op": "crop_and_resize", "nchw": [1, 64, 38, 50], "crop": [7, 7], )"
      R"("boxes_per_image": 200, "box_side": [0.05, 0.6]})"}},
    {"ScatterElements",
     scatter_elements_problem,
     {R"({"name": "a", "op": "scatter_elements", "data": [3000, 64], "updates": [20000, 64], )"
      R"("dtype": "float16", "reduction": "add", "indices": "rows"})",
      R"({"name": "b", "op": "scatter_elements", "data": [256], "updates": [1000000], )"
      R"("dtype": "int32", "reduction": "add"})"}},
};

void PrintTo(const Family& family, std::ostream* out) {  // NOLINT(readability-identifier-naming)
  *out << family.name;
}

class CudaStreams : public testing::TestWithParam<Family> {
 protected:
  static constexpr Device kDevice = Device::cuda();

  void SetUp() override { skip_unless_present(kDevice); }

  static std::list<Trial> trials(int random_problems) {
    std::vector<std::string> lines = GetParam().typical;
    for (int i = 0; i < random_problems; ++i) lines.push_back(GetParam().make(1000 + i));
    std::list<Trial> made;
    for (const std::string& line : lines) {
      const Workload workload = workload_of(line);
      made.emplace_back(workload.op, workload.test);
    }
    return made;
  }
};

TEST_P(CudaStreams, AGraphIsRightOnEveryReplay) {
  const auto stream = gpu::make_stream(kDevice.index);
  for (Trial& trial : trials(8)) {
    for (const Plan& plan : every_plan(trial, kDevice)) {
      SCOPED_TRACE(describe(trial, plan));
      Rig rig(trial, plan);
      rig.reset(plan);
      // The second launch meets what the first left in the workspace.
      const gpu::Replay replay = gpu::capture(kDevice.index, stream.get(), [&] {
        rig.launch(plan, stream.get());
        rig.launch(plan, stream.get());
      });
      for (int round = 0; round < 3; ++round) {
        rig.reset(plan);
        replay();
        check_errors(kDevice, stream.get());
        ASSERT_EQ(rig.verdict(), "") << "on replay " << round;
      }
    }
  }
}

TEST_P(CudaStreams, ThreadsShareAPlanOnTheirOwnStreams) {
  constexpr int kThreads = 4;
  constexpr int kLaunches = 10;
  std::vector<std::shared_ptr<CUstream_st>> streams(kThreads);
  for (auto& stream : streams) stream = gpu::make_stream(kDevice.index);
  for (Trial& trial : trials(2)) {
    const std::vector<Plan> plans = every_plan(trial, kDevice);
    std::list<Rig> rigs;
    for (int i = 0; i < kThreads; ++i) rigs.emplace_back(trial, plans[0]);
    for (const Plan& plan : plans) {
      SCOPED_TRACE(describe(trial, plan));
      for (Rig& rig : rigs) rig.reset(plan);
      std::vector<std::future<void>> threads;
      for (const Rig& rig : rigs) {
        threads.push_back(
            std::async(std::launch::async, [&, stream = streams[threads.size()].get()] {
              for (int launch = 0; launch < kLaunches; ++launch) rig.launch(plan, stream);
              check_errors(kDevice, stream);
            }));
      }
      for (std::future<void>& thread : threads) thread.get();
      for (const Rig& rig : rigs) ASSERT_EQ(rig.verdict(), "");
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, CudaStreams, testing::ValuesIn(kFamilies),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace opwright
