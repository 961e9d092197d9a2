// What a GPU kernel promises beyond its result: it can be captured, and shared between threads.

#include <future>
#include <list>

#include "ops/families.hpp"
#include "testing/graph.hpp"

namespace opwright {
namespace {

class CudaStreams : public testing::TestWithParam<Family> {
 protected:
  static constexpr Device kDevice = Device::cuda();

  void SetUp() override { skip_unless_present(kDevice); }

  static std::list<Trial> trials(int random_problems) {
    std::list<Trial> made;
    for (const Workload& workload : GetParam().workloads(random_problems)) {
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

// The pool of exchange slots has fewer for each than are held here.
TEST_P(CudaStreams, ManyStreamsAndGraphsAliveAtOnceAreRight) {
  constexpr int kHeld = 80;
  std::list<Trial> typical = trials(0);
  Trial& trial = typical.front();
  const Plan plan = trial.op().plan(trial.call(), {kDevice});
  Rig rig(trial, plan);
  std::vector<std::shared_ptr<CUstream_st>> streams;
  std::vector<gpu::Replay> graphs;
  for (int held = 0; held < kHeld; ++held) {
    const Stream stream = streams.emplace_back(gpu::make_stream(kDevice.index)).get();
    rig.reset(plan);
    rig.launch(plan, stream);
    check_errors(kDevice, stream);
    ASSERT_EQ(rig.verdict(), "") << "on stream " << held;

    rig.reset(plan);
    graphs.push_back(gpu::capture(kDevice.index, stream, [&] { rig.launch(plan, stream); }));
    graphs.back()();
    ASSERT_EQ(rig.verdict(), "") << "in graph " << held;
  }
}

INSTANTIATE_TEST_SUITE_P(, CudaStreams, testing::ValuesIn(kFamilies),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace opwright
