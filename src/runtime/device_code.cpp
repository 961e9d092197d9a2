// Instances, plans and runs, over the functions of an OpwrightDeviceCode.

#include <fmt/format.h>

#include "core/abi_values.hpp"
#include "core/dlpack.hpp"
#include "core/fail.hpp"
#include "core/gpu.hpp"
#include "core/status.hpp"
#include "opwright/sdk/cpu/parallel.hpp"
#include "runtime/table.hpp"

namespace opwright {
namespace {

// Makes an instance's GPU the current one, as abi.h promises.
class CurrentDevice {
 public:
  explicit CurrentDevice(Device device) {
    if (device.is_cuda()) scope_.emplace(device.index);
  }

 private:
  std::optional<gpu::DeviceScope> scope_;
};

// Owns an instance or a plan of a library.
struct Destroy {
  void operator()(void* object) const noexcept {
    if (function == nullptr) return;
    try {
      const CurrentDevice current(device);
      function(object);
    } catch (
        const Error&) {  // NOLINT(bugprone-empty-catch): the driver has shut down, and freed it.
    }
  }

  void (*function)(void* object);
  Device device;
};
using Owned = std::unique_ptr<void, Destroy>;

OpwrightThreads lend(ThreadPool& pool) {
  return {&pool, [](void* lent) { return static_cast<ThreadPool*>(lent)->size(); },
          [](void* lent, std::int64_t tasks, ThreadPool::Task task, void* state) {
            static_cast<ThreadPool*>(lent)->run(tasks, task, state);
          }};
}

OpwrightFaultFlag find_fault_flag(const OpwrightRun* run, OpwrightStatus status,
                                  const char* message) {
  if (run->device.device_type != kDLCUDA) return {};
  return gpu::fault_flag(run->device.device_id, static_cast<Stream>(run->stream), status, message);
}

class TableKernel final : public Kernel {
 public:
  TableKernel(const OpwrightDeviceCode& code, const OpwrightPlanResult& made, const Call& call,
              Device device)
      : plan_(made.plan, {code.destroy_plan, device}),
        run_(code.run),
        device_(to_dlpack(device)),
        input_count_(call.inputs.size()),
        policy_(made.policy != nullptr ? made.policy : ""),
        workspace_size_(made.workspace_size) {
    for (const auto* descs : {&call.inputs, &call.outputs}) {
      for (const std::optional<TensorDesc>& desc : *descs) is_present_.push_back(desc ? 1 : 0);
    }
  }

  std::string policy() const override { return policy_; }
  std::size_t workspace_size() const override { return workspace_size_; }

  void run(Views inputs, Views outputs, const Context& context) const override {
    fmt::basic_memory_buffer<void*, 64> data;
    data.resize(is_present_.size());
    for (std::size_t i = 0; i < data.size(); ++i) {
      data[i] = is_present_[i] == 0 ? nullptr
                : i < input_count_  ? inputs[i].data
                                    : outputs[i - input_count_].data;
    }
    const bool is_on_cpu = device_.device_type == kDLCPU;
    const OpwrightThreads threads = is_on_cpu ? lend(cpu::pool_of(context)) : OpwrightThreads();
    const OpwrightRun run{.size = sizeof run,
                          .inputs = data.data(),
                          .outputs = data.data() + input_count_,
                          .device = device_,
                          .stream = context.stream,
                          .workspace = context.workspace.data(),
                          .workspace_size = context.workspace.size(),
                          .threads = is_on_cpu ? &threads : nullptr,
                          .fault_flag = find_fault_flag};
    call_checked(run_, plan_.get(), &run);
  }

 private:
  Owned plan_;
  decltype(OpwrightDeviceCode::run) run_;
  DLDevice device_;
  std::size_t input_count_;
  /// For each input, and then each output.
  fmt::basic_memory_buffer<char, 16> is_present_;
  std::string policy_;
  std::size_t workspace_size_;
};

class TablePlanner final : public Planner {
 public:
  TablePlanner(const OpwrightDeviceCode& code, const Attributes& attributes, Device device)
      : code_(code), device_(device), instance_(nullptr, {code.destroy_instance, device}) {
    const CurrentDevice current(device);
    if (device.is_cuda()) gpu::prepare_fault_flags();
    if (code.create_instance == nullptr) return;
    void* made = nullptr;
    call_checked(code.create_instance, LentValues(attributes).get(), to_dlpack(device), &made);
    instance_.reset(made);
  }

  std::vector<Tunables> candidates(const Call& call) const override {
    struct List {
      std::vector<Tunables> items;
      std::exception_ptr failure;
    } list;
    const auto add = [](void* erased, OpwrightValues tunables) {
      List& to = *static_cast<List*>(erased);
      try {
        to.items.push_back(from_abi(tunables));
      } catch (...) {
        to.failure = std::current_exception();
      }
    };
    if (code_.list_candidates == nullptr) return {};
    const CurrentDevice current(device_);
    call_checked(code_.list_candidates, instance_.get(), LentCall(call, device_).get(), +add,
                 &list);
    if (list.failure) std::rethrow_exception(list.failure);
    return list.items;
  }

  std::optional<std::size_t> workspace_bound(const Call& largest) const override {
    if (code_.workspace_bound == nullptr) return std::nullopt;
    const CurrentDevice current(device_);
    std::size_t bytes = 0;
    call_checked(code_.workspace_bound, instance_.get(), LentCall(largest, device_).get(), &bytes);
    return bytes;
  }

  std::unique_ptr<Kernel> plan(const Call& call, const Target& target) const override {
    const CurrentDevice current(device_);
    const LentCall lent(call, device_);
    const LentValues tunables(target.tunables);
    const OpwrightPlanRequest request{sizeof request, lent.get(), tunables.get(), target.threads};
    OpwrightPlanResult made{.size = sizeof made};
    call_checked(code_.create_plan, instance_.get(), &request, &made);
    return std::make_unique<TableKernel>(code_, made, call, device_);
  }

 private:
  OpwrightDeviceCode code_;
  Device device_;
  Owned instance_;
};

}  // namespace

Implementation::MakePlanner planner_of(const OpwrightDeviceCode* code) {
  if (code == nullptr) return {};
  const OpwrightDeviceCode read = read_table(*code);
  if (read.create_plan == nullptr || read.run == nullptr)
    fail(ErrorKind::unreadable, "its table has device code that lacks create_plan or run");
  return [read](const Attributes& attributes, Device device) {
    return std::make_unique<TablePlanner>(read, attributes, device);
  };
}

}  // namespace opwright
