#include "hosts/tensorrt/layer/runner.hpp"

#include <atomic>
#include <cstring>

#include "core/fail.hpp"
#include "core/gpu.hpp"
#include "hosts/tensorrt/layer/gpu.hpp"
#include "hosts/tensorrt/layer/log.hpp"
#include "opwright/plan_cache.hpp"
#include "opwright/sdk/workspace.hpp"
#include "spec/bind.hpp"

namespace opwright::tensorrt {
namespace {

std::atomic<bool> is_on_cpu = false;

Device current_device() { return is_on_cpu ? Device::cpu() : current_gpu(); }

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
  if (is_on_cpu || !layer.op().implementation().cuda) return 0;
  return layer.instance(current_device())
      .workspace_bound(unchecked_call(layer, largest))
      .value_or(0);
}

std::vector<std::int32_t> tactics_for(const Layer& layer, Ports ports) {
  const Implementation& code = layer.op().implementation();
  if (code.timing_depends_on_values || !(is_on_cpu ? code.cpu : code.cuda)) return {};
  std::vector<std::int32_t> tactics;
  const Call call = bind_host_call(layer.op().spec(), unchecked_call(layer, ports));
  for (const Tunables& tunables : layer.instance(current_device()).candidates(call)) {
    if (std::ranges::count(tactics, candidate_id(tunables)) == 0)
      tactics.push_back(candidate_id(tunables));
  }
  if (tactics.size() == 1) tactics.clear();
  return tactics;
}

Runner::~Runner() { log_reported_fault(); }

void Runner::prepare(const Layer& layer, Ports ports, std::int32_t tactic) {
  if (prepared_ && prepared_->tactic == tactic && std::ranges::equal(prepared_->ports, ports))
    return;
  prepared_.reset();
  const Call call = bind_host_call(layer.op().spec(), unchecked_call(layer, ports));
  const Instance instance = layer.instance(current_device());
  const Plan plan = instance.plan_for(call, tactic);
  // The engine reserved the bound of its largest shapes, which is no less than that of these.
  // Without a bound, a smaller call might need more, so none was reserved.
  Prepared next{{ports.begin(), ports.end()},
                tactic,
                plan,
                !is_on_cpu && plan.workspace_size() <= instance.workspace_bound(call).value_or(0),
                views_without_data(call.inputs, instance.device()),
                views_without_data(call.outputs, instance.device())};
  for (std::size_t i = 0; i < layer.output_count(); ++i) {
    const Port& port = ports[layer.settings().input_count + i];
    const bool is_padded =
        port.format != Format::linear && bytes_of(port) > product(port.shape) * size_of(port.dtype);
    next.output_slots.emplace_back(layer.settings().outputs[i],
                                   is_padded && !layer.aliased_input(i) ? bytes_of(port) : 0);
  }
  prepared_ = std::move(next);
}

void Runner::run(const void* const* inputs, void* const* outputs, void* workspace, Stream stream) {
  log_reported_fault();
  if (!prepared_) refuse("it was run before it was given shapes");
  Prepared& call = *prepared_;
  if (call.plan.device().is_cuda()) last_gpu_stream_ = {call.plan.device().index, stream};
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
  if (!last_gpu_stream_) return;
  try {
    gpu::throw_reported_fault(last_gpu_stream_->first, last_gpu_stream_->second);
  } catch (const Error& error) {
    // The builder times layers on junk, so bad data is no error.
    log(error.kind() == ErrorKind::refused ? LogLevel::warning : LogLevel::error, kSubject,
        error.what());
  } catch (...) {
    log_exception(kSubject);
  }
}

}  // namespace opwright::tensorrt
