#include "hosts/onnxruntime/node.hpp"

#include "core/gpu.hpp"
#include "core/scratch.hpp"
#include "hosts/onnxruntime/attributes.hpp"
#include "sdk/cpu/worker_pool.hpp"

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

Device device_of(DeviceKind kind, Ort::ConstKernelInfo info) {
  if (kind == DeviceKind::cpu) return Device::cpu();
  OrtAllocator* found = nullptr;
  Ort::ThrowOnError(Ort::GetApi().KernelInfoGetAllocator(info, OrtMemTypeDefault, &found));
  return Device::cuda(Ort::Allocator(found).GetInfo().GetDeviceId());
}

TensorView make_output(const Ort::KernelContext& context, const OpSpec& spec, std::size_t output,
                       const Dims& shape, Device device) {
  const Ort::ConstValue value(context.GetOutput(output, shape.data(), shape.size()));
  return view_of(value, spec.outputs[output].name, device);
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
// since no task waits for one that has not begun.
Node::Node(const Operator& op, DeviceKind device, Ort::ConstKernelInfo info)
    : op_(op.with_input_count(info.GetInputCount())),
      instance_(op_, attributes_of(op_.spec(), info), device_of(device, info)),
      threads_(cpu::default_thread_count()),
      shape_inputs_(shape_inputs_of(op_.spec())) {
  const OpSpec& spec = op_.spec();
  for (std::size_t i = 0; i < std::min(info.GetOutputCount(), spec.outputs.size()); ++i) {
    if (spec.outputs[i].optional && !info.GetOutputName(i).empty())
      optional_outputs_.push_back(spec.outputs[i].name);
  }
}

void Node::run(OrtKernelContext* handle) const {
  const Ort::KernelContext context(handle);
  const OpSpec& spec = op_.spec();
  const Device device = instance_.device();
  Stream stream = nullptr;
  if (device.is_cuda()) {
    stream = static_cast<Stream>(context.GetGPUComputeStream());
    log_reported_fault(context, device, stream);
  }

  std::vector<TensorView> inputs(spec.inputs.size());
  for (std::size_t i = 0; i < std::min(context.GetInputCount(), inputs.size()); ++i) {
    if (const Ort::ConstValue value = context.GetInput(i))
      inputs[i] = view_of(value, spec.inputs[i].name, device);
  }
  std::vector<NamedAttribute> shape_inputs;
  for (const AttributeSpec* input : shape_inputs_) {
    const std::size_t position = inputs.size() + shape_inputs.size();
    shape_inputs.push_back({input->name, shape_input_of(*input, context.GetInput(position))});
  }
  const Plan plan = instance_.plan_for({inputs, shape_inputs, optional_outputs_, threads_});
  SessionThreads threads(context, threads_);
  if (!plan.call().sized_axes.empty())
    return run_sized(plan, inputs, context, {.stream = stream, .threads = &threads});

  std::vector<TensorView> outputs(spec.outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (const std::optional<TensorDesc>& desc = plan.call().outputs[i])
      outputs[i] = make_output(context, spec, i, desc->shape, device);
  }
  run_with_workspace(plan, inputs, outputs, stream, &threads);
}

// The runtime fixes an output's shape when it allocates it. So an output whose size depends on data
// is computed in scratch memory, and copied once the size has reached the host.
void Node::run_sized(const Plan& plan, Views inputs, const Ort::KernelContext& context,
                     const Context& resources) const {
  const Call& call = plan.call();
  const Device device = plan.device();
  std::vector<TensorView> outputs(call.outputs.size());
  std::map<std::size_t, Scratch> scratch;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::optional<TensorDesc>& desc = call.outputs[i];
    if (!desc) continue;
    if (std::ranges::count(call.sized_axes, i, &SizedAxis::output) == 0) {
      outputs[i] = make_output(context, op_.spec(), i, desc->shape, device);
    } else {
      const Scratch& memory =
          scratch.try_emplace(i, device, resources.stream, desc->storage_bytes()).first->second;
      outputs[i] = {memory.data(), *desc, device};
    }
  }
  run_with_workspace(plan, inputs, outputs, resources.stream, resources.threads);
  const std::vector<TensorView> trimmed = trim_outputs(call, outputs, resources.stream);
  for (const auto& [i, memory] : scratch) {
    const TensorView output = make_output(context, op_.spec(), i, trimmed[i].shape, device);
    memory.copy_to(output.data, output.storage_bytes());
  }
}

}  // namespace opwright::onnxruntime
