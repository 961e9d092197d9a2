#include <utility>

#include "core/gpu.hpp"
#include "opwright/plan_cache.hpp"

namespace opwright {

void run_with_workspace(const Plan& plan, Views inputs, Views outputs, Stream stream,
                        ThreadPool* threads) {
  const std::size_t size = plan.workspace_size();
  const auto run_in = [&](std::byte* workspace) {
    plan.run(inputs, outputs, {stream, {workspace, size}, threads});
  };
  if (size == 0) return run_in(nullptr);
  if (plan.device().is_cuda()) {
    const gpu::DeviceScope scope(plan.device().index);
    const auto release = [stream](void* memory) { gpu::release_on(stream, memory); };
    const std::unique_ptr<void, decltype(release)> memory(gpu::allocate_on(stream, size), release);
    return run_in(static_cast<std::byte*>(memory.get()));
  }
  thread_local Buffer kept;
  // Taken for the run, since a user's kernel may call an operator that needs a workspace too.
  Buffer taken = std::exchange(kept, {});
  if (taken.size() < size) taken = Buffer(Device::cpu(), size);
  run_in(taken.data());
  kept = std::move(taken);
}

std::vector<Tensor> allocate_outputs(const Plan& plan) {
  std::vector<Tensor> outputs;
  for (const std::optional<TensorDesc>& desc : plan.call().outputs) {
    outputs.push_back(desc ? Tensor(*desc, plan.device()) : Tensor());
  }
  return outputs;
}

}  // namespace opwright
