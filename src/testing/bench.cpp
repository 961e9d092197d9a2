#include "testing/bench.hpp"

#include <algorithm>
#include <chrono>
#include <set>

#include "opwright/sdk/tunables.hpp"
#include "testing/floor.hpp"
#include "testing/graph.hpp"
#include "testing/poison.hpp"
#include "testing/rotation.hpp"

namespace opwright {
namespace {

constexpr int kReplays = 7;

gpu::Replay on_the_clock(std::function<void()> work) {
  return [work = std::move(work)] {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    work();
    return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
  };
}

// What the policies of one workload share.
class Bench {
 public:
  Bench(const Workload& workload, Device device)
      : trial_(workload.op, workload.test),
        device_(device),
        instance_(trial_.instance(device)),
        stream_(device.is_cuda() ? gpu::make_stream(device.index) : nullptr),
        rotation_(trial_, device) {}

  const Call& call() const { return trial_.call(); }
  const Instance& instance() const { return instance_; }
  std::size_t bytes() const { return rotation_.bytes(); }

  double time_floor() const {
    return time([&](const Rotation::Set& set) {
      if (device_.is_cuda()) return gpu::move_bytes(set.read, set.written, stream_.get());
      cpu::move_bytes(set.read, set.written);
    });
  }

  /// Fills in the time, or else the failure.
  void measure(const Plan& plan, Measurement& row) {
    if (workspace_.size() < plan.workspace_size()) {
      workspace_ = Buffer(device_, plan.workspace_size());
    }
    const Context context{stream_.get(), {workspace_.data(), plan.workspace_size()}};
    row.failure = check(plan, context);
    if (!row.failure.empty()) return;
    row.us = time([&](const Rotation::Set& set) { plan.run(set.inputs, set.outputs, context); });
    check_errors(device_, stream_.get());
  }

 private:
  std::string check(const Plan& plan, const Context& context) {
    const Rotation::Set& set = rotation_.sets().front();
    poison(context.workspace, device_);
    for (const TensorView& output : set.outputs) {
      if (output.data != nullptr) poison(storage_of(output), device_);
    }
    plan.run(set.inputs, set.outputs, context);
    check_errors(device_, stream_.get());
    if (!device_.is_cuda()) return trial_.judge(set.outputs);

    downloads_.resize(set.outputs.size());
    for (std::size_t i = 0; i < downloads_.size(); ++i) {
      const TensorView& output = set.outputs[i];
      if (!call().outputs[i]) continue;
      if (downloads_[i].data == nullptr) downloads_[i] = Tensor(output);
      copy_bytes(downloads_[i].data, Device::cpu(), output.data, device_, output.storage_bytes());
    }
    return trial_.judge(views_of(downloads_));
  }

  // Microseconds for each call, when `launch` is called on every set in turn.
  double time(const std::function<void(const Rotation::Set&)>& launch) const {
    const auto round = [&] { std::ranges::for_each(rotation_.sets(), launch); };
    const gpu::Replay replay =
        device_.is_cuda() ? gpu::capture(device_.index, stream_.get(), round) : on_the_clock(round);
    replay();  // Uploads the graph, or maps the outputs' pages.
    std::vector<double> times(kReplays);
    std::ranges::generate(times, replay);
    return median(times) / static_cast<double>(rotation_.sets().size());
  }

  Trial trial_;
  Device device_;
  Instance instance_;
  std::shared_ptr<CUstream_st> stream_;
  Rotation rotation_;
  Buffer workspace_;
  /// Kept, because fresh pages cost more than the copy.
  std::vector<Tensor> downloads_;
};

}  // namespace

void measure(const Workload& workload, std::vector<Tunables> tunables, Device device,
             const std::function<void(const Measurement&)>& report) {
  Measurement common{.name = workload.test.name, .family = workload.family};
  std::optional<Bench> bench;
  try {
    common.bytes = bench.emplace(workload, device).bytes();
    common.floor_us = bench->time_floor();
    if (tunables.empty()) tunables = bench->instance().candidates(bench->call());
  } catch (const Error& error) {
    common.failure = error.what();
    return report(common);
  }
  std::set<std::string> seen;
  for (const Tunables& chosen : tunables) {
    Measurement row = common;
    try {
      const Plan plan = bench->instance().plan(bench->call(), chosen);
      row.policy = plan.policy();
      // An operator need not describe its policies.
      if (row.policy.empty()) {
        for (const auto& [name, value] : chosen)
          row.policy += (row.policy.empty() ? "" : " ") + policy_text({{name, value}});
      }
      if (!seen.insert(row.policy).second) continue;
      bench->measure(plan, row);
    } catch (const Error& error) {
      row.failure = error.what();
    }
    report(row);
  }
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace opwright
