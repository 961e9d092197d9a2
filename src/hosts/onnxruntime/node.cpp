#include "hosts/onnxruntime/node.hpp"

#include "core/gpu.hpp"
#include "hosts/onnxruntime/attributes.hpp"
#include "kernels/cpu/worker_pool.hpp"

namespace opwright::onnxruntime {
namespace {

// The session's intra-op threads.
class SessionThreads final : public ThreadPool {
 public:
  SessionThreads(const Ort::KernelContext& context, int size) : context_(context), size_(size) {}

  int size() const override { return size_; }

  void run(std::int64_t count, Task task, void* state) override {
    auto body = [&](std::size_t index) { task(state, static_cast<std::int64_t>(index)); };
    context_.ParallelFor(
        [](void* erased, std::size_t index) { (*static_cast<decltype(body)*>(erased))(index); },
        count, 0, &body);
  }

 private:
  const Ort::KernelContext& context_;
  int size_;
};

Device gpu_of(const Ort::KernelContext& context) {
  for (std::size_t i = 0; i < context.GetInputCount(); ++i) {
    if (const Ort::ConstValue value = context.GetInput(i))
      return Device::cuda(value.GetTensorMemoryInfo().GetDeviceId());
  }
  refuse("on a GPU, a node needs an input, which tells the device");
}

// A GPU's report arrives after the run that caused it, and this run may be somebody else's.
void log_reported_fault(const Ort::KernelContext& context, Device device, Stream stream) {
  try {
    gpu::throw_reported_fault(device.index, stream);
  } catch (const Error& error) {
    ORT_CXX_LOG_NOEXCEPT(context.GetLogger(), ORT_LOGGING_LEVEL_ERROR, error.what());
  }
}

}  // namespace

// The runtime does not tell its pool's size. Planning for more threads than it has does no harm,
// since tasks do not wait for each other.
Node::Node(const Operator& op, DeviceKind device, Ort::ConstKernelInfo info)
    : op_(op), device_(device), threads_(cpu::default_thread_count()) {
  const OpSpec& spec = op.spec();
  for (auto& [name, value] : attributes_of(spec, info))
    attributes_.push_back({find_named(spec.attributes, name)->name, std::move(value)});
  for (std::size_t i = 0; i < std::min(info.GetOutputCount(), spec.outputs.size()); ++i) {
    if (spec.outputs[i].optional && !info.GetOutputName(i).empty())
      optional_outputs_.push_back(spec.outputs[i].name);
  }
}

void Node::run(OrtKernelContext* handle) {
  const Ort::KernelContext context(handle);
  const OpSpec& spec = op_.spec();
  Device device;
  Stream stream = nullptr;
  if (device_ == DeviceKind::cuda) {
    device = gpu_of(context);
    stream = static_cast<Stream>(context.GetGPUComputeStream());
    log_reported_fault(context, device, stream);
  }

  std::vector<TensorView> inputs(spec.inputs.size());
  for (std::size_t i = 0; i < std::min(context.GetInputCount(), inputs.size()); ++i) {
    if (const Ort::ConstValue value = context.GetInput(i))
      inputs[i] = view_of(value, spec.inputs[i].name, device);
  }
  const Plan plan =
      plans_.plan_for({op_, inputs, attributes_, optional_outputs_, device, threads_});

  std::vector<TensorView> outputs(spec.outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (const std::optional<TensorDesc>& desc = plan.call().outputs[i]) {
      const Ort::ConstValue value(context.GetOutput(i, desc->shape.data(), desc->rank()));
      outputs[i] = view_of(value, spec.outputs[i].name, device);
    }
  }
  SessionThreads threads(context, threads_);
  run_with_workspace(plan, inputs, outputs, stream, &threads);
}

}  // namespace opwright::onnxruntime
