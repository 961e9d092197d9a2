#include <map>
#include <utility>

#include "core/fail.hpp"
#include "core/gpu.hpp"
#include "core/scratch.hpp"
#include "opwright/plan_cache.hpp"

namespace opwright {
namespace {

std::int64_t read_size(const TensorView& scalar, Stream stream) {
  return dispatch<std::int32_t, std::int64_t>(
      scalar.dtype, [&]<typename T>(std::type_identity<T>) -> std::int64_t {
        if (!scalar.device.is_cuda()) return *scalar.as<T>();
        T size = 0;
        gpu::read_on(scalar.device.index, stream, &size, scalar.data, sizeof size);
        return size;
      });
}

}  // namespace

void run_with_workspace(const Plan& plan, Views inputs, Views outputs, Stream stream,
                        ThreadPool* threads) {
  const std::size_t size = plan.workspace_size();
  const auto run_in = [&](std::byte* workspace) {
    plan.run(inputs, outputs, {stream, {workspace, size}, threads});
  };
  if (size == 0) return run_in(nullptr);
  if (plan.device().is_cuda()) return run_in(Scratch(plan.device(), stream, size).data());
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

std::vector<TensorView> trim_outputs(const Call& call, Views outputs, Stream stream) {
  std::vector<TensorView> trimmed(outputs.begin(), outputs.end());
  std::map<std::size_t, std::int64_t> sizes;
  for (const auto [output, axis, size_output] : call.sized_axes) {
    if (!sizes.contains(size_output)) sizes[size_output] = read_size(outputs[size_output], stream);
    const std::int64_t size = sizes[size_output];
    TensorView& view = trimmed[output];
    if (size < 0 || size > view.shape[axis]) {
      fail(ErrorKind::device, "the kernel gave output {} the extent {}, but its bound is {}",
           output, size, view.shape[axis]);
    }
    view.shape[axis] = size;
    view.strides = linear_strides(view.shape);
  }
  return trimmed;
}

}  // namespace opwright
