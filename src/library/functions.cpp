// Runs the functions that a project's author wrote.

#include <exception>
#include <mutex>

#include "core/elements.hpp"
#include "core/fail.hpp"
#include "kernels/cpu/parallel.hpp"
#include "library/library.hpp"
#include "spec/bind.hpp"

namespace opwright {
namespace {

using Descs = std::vector<std::optional<TensorDesc>>;

class FunctionKernel final : public Kernel {
 public:
  FunctionKernel(std::unique_ptr<glue::Functions> functions, const Call& call, Device device)
      : functions_(std::move(functions)),
        inputs_(call.inputs),
        outputs_(call.outputs),
        device_(device),
        workspace_size_(functions_->workspace_size({inputs_, views_without_data(inputs_, device)},
                                                   {outputs_, views_without_data(outputs_, device)},
                                                   device)) {}

  std::string policy() const override { return {}; }
  std::size_t workspace_size() const override { return workspace_size_; }

  void run(Views inputs, Views outputs, const Context& context) const override {
    functions_->run({inputs_, inputs}, {outputs_, outputs}, device_, context);
    if (device_.is_cuda()) check_launch();
  }

 private:
  std::unique_ptr<glue::Functions> functions_;
  Descs inputs_;
  Descs outputs_;
  Device device_;
  std::size_t workspace_size_;
};

template <typename Wide>
void convert_through(const TensorView& from, const TensorView& to) {
  Chunk<Wide> chunk;
  for_each_chunk(0, from.element_count(), [&](std::int64_t first, std::size_t size) {
    write_elements(to, first, read_chunk(from, first, size, chunk));
  });
}

}  // namespace

void not_implemented(const std::string& what) {
  fail(ErrorKind::unavailable, "{} is not implemented", what);
}

void detail::run_ranges(const Context& context, std::int64_t count, std::int64_t grain,
                        RangeTask task, const void* body) {
  constexpr std::int64_t kTasksPerThread = 4;
  const std::int64_t most_tasks = count / std::max<std::int64_t>(grain, 1);
  if (most_tasks < 2) return task(body, 0, count);
  ThreadPool& pool = cpu::pool_of(context);
  const std::int64_t tasks = std::min(most_tasks, kTasksPerThread * pool.size());
  const auto start = [&](std::int64_t i) { return count / tasks * i + std::min(i, count % tasks); };
  std::once_flag first_failure;
  std::exception_ptr failure;
  cpu::parallel_for(pool, tasks, [&](std::int64_t i) {
    try {
      task(body, start(i), start(i + 1));
    } catch (...) {
      std::call_once(first_failure, [&] { failure = std::current_exception(); });
    }
  });
  if (failure) std::rethrow_exception(failure);
}

std::unique_ptr<Kernel> glue::make_kernel(std::unique_ptr<Functions> functions, const Call& call,
                                          const Target& target) {
  return std::make_unique<FunctionKernel>(std::move(functions), call, target.device);
}

void glue::run_as_reference(Planner plan_cpu, const Call& call, Views inputs, Views outputs) {
  const std::unique_ptr<Kernel> kernel = plan_cpu(call, {.threads = 1});
  std::vector<Tensor> results;
  for (const std::optional<TensorDesc>& desc : call.outputs) {
    const Tensor& result = results.emplace_back(desc.value_or(TensorDesc()));
    // Unlike what the outputs under test start as, so an element that is never written differs.
    std::fill_n(result.as<std::byte>(), result.storage_bytes(), std::byte{0});
  }
  const Buffer workspace(Device::cpu(), kernel->workspace_size());
  kernel->run(inputs, views_of(results), {.workspace = {workspace.data(), workspace.size()}});
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!call.outputs[i]) continue;
    const bool is_float = is_floating(results[i].dtype);
    (is_float ? convert_through<double> : convert_through<std::int64_t>)(results[i], outputs[i]);
  }
}

}  // namespace opwright
