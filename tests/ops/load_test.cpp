// A busy server: many threads, streams, shapes and graphs, on a GPU that something else fills too.

#include <sys/resource.h>

#include <array>
#include <future>
#include <list>
#include <thread>

#include "ops/checks.hpp"
#include "testing/floor.hpp"
#include "testing/graph.hpp"

namespace opwright {
namespace {

constexpr Device kDevice = Device::cuda();
constexpr int kThreads = 8;
constexpr int kCalls = 100'000;

// One problem, ready to be launched directly or from a graph.
struct Request {
  Request(const Workload& workload, const Tunables& tunables, Stream stream)
      : trial(workload.op, workload.test),
        plan(trial.op().plan(trial.call(), {kDevice, tunables})),
        rig(trial, plan) {
    rig.reset(plan);
    replay = gpu::capture(kDevice.index, stream, [&] { rig.launch(plan, stream); });
  }

  Trial trial;
  Plan plan;
  Rig rig;
  gpu::Replay replay;
};

// Small, so that every result can be checked. Most make blocks wait for each other.
class Client {
 public:
  explicit Client(int number) {
    const auto add = [&](std::string_view op, const std::string& fields, const Tunables& tunables) {
      requests_.emplace_back(workload_of(op, fields), tunables, stream_.get());
    };
    const int side = 12 + number;
    const auto norm = fmt::format(R"("nchw": [2, 32, {}, 9], "groups": 4)", side);
    add("group_norm", norm + R"(, "channels_last": true)", {{"TEAM_SIZE", 33}});
    add("group_norm", norm + R"(, "mean": 10000)", {{"TEAM_SIZE", 16}, {"WORKGROUP_SIZE", 512}});
    add("group_norm", norm + R"(, "dtype": "float16")",
        {{"TEAM_SIZE", 5}, {"EXCHANGE", "workspace"}});
    add("skip_group_norm", norm + R"(, "sum_output": true)", {{"TEAM_SIZE", 2 + number}});
    add("crop_and_resize",
        fmt::format(R"("nchw": [1, 8, {}, 20], "crop": [7, 6], "boxes_per_image": 9, )"
                    R"("box_side": [0.1, 0.6])",
                    side),
        {{"STRATEGY", number % 2 == 0 ? "staged" : "direct"}});
    add("scatter_elements",
        fmt::format(R"("data": [{}, 32], "updates": [300, 32], "reduction": "add", )"
                    R"("indices": "rows", "dtype": "float16")",
                    side),
        {{"STRATEGY", std::array{"rows", "tile", "spread", "sort"}.at(number % 4)}});
  }

  // The first thing that went wrong, or nothing.
  std::string serve(int calls) {
    for (int made = 0; made < calls; made += static_cast<int>(requests_.size())) {
      for (Request& request : requests_) request.rig.reset(request.plan);
      for (Request& request : requests_) {
        if (++turn_ % 5 == 0) {
          request.replay();
        } else {
          request.rig.launch(request.plan, stream_.get());
        }
      }
      check_errors(kDevice, stream_.get());
      for (Request& request : requests_) {
        const std::string verdict = made == 0
                                        ? request.rig.verdict()
                                        : request.trial.judge(views_of(request.rig.outputs()));
        if (!verdict.empty()) return verdict + describe(request.trial, request.plan);
      }
    }
    return "";
  }

 private:
  std::shared_ptr<CUstream_st> stream_ = gpu::make_stream(kDevice.index);
  std::list<Request> requests_;
  int turn_ = 0;
};

void serve_all(std::list<Client>& clients, int calls) {
  std::vector<std::future<std::string>> threads;
  threads.reserve(clients.size());
  for (Client& client : clients) {
    threads.push_back(std::async(std::launch::async, &Client::serve, &client, calls / kThreads));
  }
  for (auto& thread : threads) EXPECT_EQ(thread.get(), "");
}

long peak_host_kilobytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

TEST(CudaLoad, EveryAnswerIsRightAndMemoryDoesNotGrow) {
  skip_unless_present(kDevice);
  if (IsSkipped()) return;
  std::list<Client> clients;
  for (int number = 0; number < kThreads; ++number) clients.emplace_back(number);

  const Buffer from(kDevice, 32 << 20);
  const Buffer to(kDevice, from.size());
  const std::jthread neighbour([&](const std::stop_token& stop) {
    const auto stream = gpu::make_stream(kDevice.index);
    while (!stop.stop_requested()) {
      for (int i = 0; i < 32; ++i) {
        gpu::move_bytes({from.data(), from.size()}, {to.data(), to.size()}, stream.get());
      }
      check_errors(kDevice, stream.get());
    }
  });

  serve_all(clients, kCalls / 50);
  const std::size_t free_before = gpu::free_bytes(kDevice.index);
  const long host_before = peak_host_kilobytes();
  serve_all(clients, kCalls);
  EXPECT_GE(gpu::free_bytes(kDevice.index), free_before);
  // The allocator's own slack. A leak of 50 bytes a call would be more.
  EXPECT_LT(peak_host_kilobytes() - host_before, 4096);
}

}  // namespace
}  // namespace opwright
