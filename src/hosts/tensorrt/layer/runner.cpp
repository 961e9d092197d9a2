#include "hosts/tensorrt/layer/runner.hpp"

#include <atomic>
#include <cstring>

#include "core/fail.hpp"
#include "core/gpu.hpp"
#include "core/workspace.hpp"
#include "hosts/tensorrt/layer/gpu.hpp"
#include "hosts/tensorrt/layer/log.hpp"
#include "opwright/plan_cache.hpp"
#include "spec/bind.hpp"

namespace opwright::tensorrt {
namespace {

std::atomic<bool> is_on_cpu = false;

Target current_target() { return {.device = is_on_cpu ? Device::cpu() : current_gpu()}; }

Call unchecked_call(const Layer& layer, Ports ports) {
  const Settings& settings = layer.settings();
  Call call{.attributes = settings.attributes};
  call.inputs.resize(layer.op().spec().inputs.size());
  call.outputs.resize(layer.op().spec().outputs.size());
  for (std::size_t i = 0; i < ports.size(); ++i) {
    (i < settings.input_count ? call.inputs.at(i)
                              : call.outputs[settings.outputs.at(i - settings.input_count)]) =
        desc_of(ports[i]);
  }
  return call;
}

// The formats were agreed when the engine was built, so only types and shapes are left to check.
OpSpec without_formats(OpSpec spec) {
  for (std::vector<TensorSpec>* tensors : {&spec.inputs, &spec.outputs}) {
    for (TensorSpec& tensor : *tensors) {
      for (Form& form : tensor.forms) form.formats = {Format::linear};
    }
  }
  return spec;
}

Call checked_call(const Layer& layer, Ports ports) {
  const OpSpec& spec = layer.op().spec();
  InputDescs inputs;
  for (const Port& port : ports.first(layer.settings().input_count))
    inputs.emplace_back(TensorDesc(port.dtype, port.shape));
  std::vector<std::string> outputs;
  for (const std::size_t output : layer.settings().outputs)
    outputs.push_back(spec.outputs[output].name);
  Call bound = bind_call(without_formats(spec), inputs, layer.settings().attributes, outputs);

  Call call = unchecked_call(layer, ports);
  call.attributes = std::move(bound.attributes);
  for (std::size_t i = 0; i < call.outputs.size(); ++i) {
    const Dims given = call.outputs[i].value_or(TensorDesc()).shape;
    const Dims needed = bound.outputs[i].value_or(TensorDesc()).shape;
    if (given == needed) continue;
    refuse("output '{}' has the shape {}, but needs {}", spec.outputs[i].name, to_string(given),
           to_string(needed));
  }
  return call;
}

void clear(const TensorView& tensor, std::size_t bytes, Stream stream) {
  if (tensor.device.is_cuda()) {
    clear_on_gpu(tensor.data, bytes, stream);
  } else {
    std::memset(tensor.data, 0, bytes);
  }
}

}  // namespace

void use_cpu(bool is_used) { is_on_cpu = is_used; }

std::size_t workspace_bound(const Layer& layer, Ports largest) {
  const auto bound = layer.op().implementation().cuda_workspace_bound;
  if (is_on_cpu || bound == nullptr) return 0;
  return bound(unchecked_call(layer, largest), current_target());
}

Runner::~Runner() { log_reported_fault(); }

void Runner::prepare(const Layer& layer, Ports ports) {
  const auto found = std::ranges::find_if(
      prepared_, [&](const Prepared& seen) { return std::ranges::equal(seen.ports, ports); });
  if (found != prepared_.end()) return prepared_.splice(prepared_.begin(), prepared_, found);

  const Call call = checked_call(layer, ports);
  const Target target = current_target();
  const Plan plan = layer.op().plan(call, target);
  // The engine reserved the bound of its largest shapes, which is no less than that of these.
  // Without a bound, a smaller call might need more, so none was reserved.
  const auto bound = layer.op().implementation().cuda_workspace_bound;
  Prepared next{{ports.begin(), ports.end()},
                plan,
                !is_on_cpu && bound != nullptr && plan.workspace_size() <= bound(call, target),
                views_without_data(call.inputs, target.device),
                views_without_data(call.outputs, target.device)};
  for (std::size_t i = 0; i < layer.output_count(); ++i) {
    const Port& port = ports[layer.settings().input_count + i];
    const bool is_padded = bytes_of(port) > product(port.shape) * size_of(port.dtype);
    next.output_slots.emplace_back(layer.settings().outputs[i],
                                   is_padded && !layer.aliased_input(i) ? bytes_of(port) : 0);
  }
  prepared_.push_front(std::move(next));
  if (prepared_.size() > kRememberedShapes) prepared_.pop_back();
}

void Runner::run(const void* const* inputs, void* const* outputs, void* workspace, Stream stream) {
  log_reported_fault();
  last_stream_ = stream;
  Prepared& call = prepared_.front();
  for (std::size_t i = 0; i < call.ports.size() - call.output_slots.size(); ++i)
    call.inputs[i].data = const_cast<void*>(inputs[i]);
  for (std::size_t i = 0; i < call.output_slots.size(); ++i) {
    const auto [slot, padded_bytes] = call.output_slots[i];
    call.outputs[slot].data = outputs[i];
    // Later layers compute with whole vectors, and kernels write only the channels.
    if (padded_bytes > 0) clear(call.outputs[slot], padded_bytes, stream);
  }
  if (!call.fits_workspace || workspace == nullptr || !are_aligned(kWorkspaceAlignment, workspace))
    return run_with_workspace(call.plan, call.inputs, call.outputs, stream);
  call.plan.run(call.inputs, call.outputs,
                {stream, {static_cast<std::byte*>(workspace), call.plan.workspace_size()}});
}

void Runner::log_reported_fault() noexcept {
  constexpr std::string_view kSubject = "an earlier run on this stream";
  if (!last_stream_ || !prepared_.front().plan.device().is_cuda()) return;
  try {
    gpu::throw_reported_fault(prepared_.front().plan.device().index, *last_stream_);
  } catch (const Error& error) {
    // The builder times layers on junk, so bad data is no error.
    log(error.kind() == ErrorKind::refused ? LogLevel::warning : LogLevel::error, kSubject,
        error.what());
  } catch (...) {
    log_exception(kSubject);
  }
}

}  // namespace opwright::tensorrt
