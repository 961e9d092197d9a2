#include "testing/bench.hpp"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include "opwright/plan_cache.hpp"
#include "opwright/sdk/tunables.hpp"
#include "testing/floor.hpp"
#include "testing/graph.hpp"
#include "testing/poison.hpp"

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

}  // namespace

Bench::Bench(const Workload& workload, Device device, Stream stream)
    : trial_(workload.op, workload.test),
      device_(device),
      instance_(trial_.instance(device)),
      own_stream_(device.is_cuda() && stream == nullptr ? gpu::make_stream(device.index) : nullptr),
      stream_(own_stream_ ? own_stream_.get() : stream),
      rotation_(trial_, device) {}

std::string Bench::check(const Plan& plan) { return trial_.judge(run_once(plan)); }

std::size_t Bench::fingerprint(const Plan& plan) {
  std::size_t hash = 0;
  for (const TensorView& output : trim_outputs(call(), run_once(plan))) {
    if (output.data == nullptr) continue;
    hash = 31 * hash +
           std::hash<std::string_view>()({output.as<const char>(), output.storage_bytes()});
  }
  return hash;
}

double Bench::time(const Plan& plan) {
  const Context context = context_for(plan);
  const double us =
      time_each([&](const Rotation::Set& set) { plan.run(set.inputs, set.outputs, context); });
  check_errors(device_, stream_);
  return us;
}

double Bench::time_floor() const {
  return time_each([&](const Rotation::Set& set) {
    if (device_.is_cuda()) return gpu::move_bytes(set.read, set.written, stream_);
    cpu::move_bytes(set.read, set.written);
  });
}

Context Bench::context_for(const Plan& plan) {
  if (workspace_.size() < plan.workspace_size())
    workspace_ = Buffer(device_, plan.workspace_size());
  return {stream_, {workspace_.data(), plan.workspace_size()}};
}

std::vector<TensorView> Bench::run_once(const Plan& plan) {
  const Context context = context_for(plan);
  const Rotation::Set& set = rotation_.sets().front();
  poison(context.workspace, device_);
  for (const TensorView& output : set.outputs) {
    if (output.data != nullptr) poison(storage_of(output), device_);
  }
  plan.run(set.inputs, set.outputs, context);
  check_errors(device_, stream_);
  if (!device_.is_cuda()) return set.outputs;

  downloads_.resize(set.outputs.size());
  for (std::size_t i = 0; i < downloads_.size(); ++i) {
    const TensorView& output = set.outputs[i];
    if (!call().outputs[i]) continue;
    if (downloads_[i].data == nullptr) downloads_[i] = Tensor(output);
    copy_bytes(downloads_[i].data, Device::cpu(), output.data, device_, output.storage_bytes());
  }
  return views_of(downloads_);
}

double Bench::time_each(const std::function<void(const Rotation::Set&)>& launch) const {
  const auto round = [&] { std::ranges::for_each(rotation_.sets(), launch); };
  const gpu::Replay replay =
      device_.is_cuda() ? gpu::capture(device_.index, stream_, round) : on_the_clock(round);
  replay();  // Uploads the graph, or maps the outputs' pages.
  std::vector<double> times(kReplays);
  std::ranges::generate(times, replay);
  return median(times) / static_cast<double>(rotation_.sets().size());
}

std::string policy_of(const Plan& plan, const Tunables& tunables) {
  std::string policy = plan.policy();
  if (!policy.empty()) return policy;
  for (const auto& [name, value] : tunables)
    policy += (policy.empty() ? "" : " ") + policy_text({{name, value}});
  return policy;
}

void measure(const Workload& workload, std::vector<Tunables> tunables, Device device,
             const std::function<void(const Measurement&)>& report, Stream stream) {
  Measurement common{.name = workload.test.name, .family = workload.family};
  bool starts_with_default = tunables.empty() || tunables.front().empty();
  std::optional<Bench> bench;
  try {
    common.bytes = bench.emplace(workload, device, stream).bytes();
    common.floor_us = bench->time_floor();
    if (tunables.empty()) tunables = bench->instance().candidates(bench->call());
  } catch (const Error& error) {
    common.failure = error.what();
    return report(common);
  }
  std::set<std::string> seen;
  for (const Tunables& chosen : tunables) {
    Measurement row = common;
    row.is_default = std::exchange(starts_with_default, false);
    try {
      const Plan plan = bench->instance().plan(bench->call(), chosen);
      row.policy = policy_of(plan, chosen);
      if (!seen.insert(row.policy).second) continue;
      row.failure = bench->check(plan);
      if (row.failure.empty()) row.us = bench->time(plan);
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
