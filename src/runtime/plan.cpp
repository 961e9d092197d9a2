#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "core/gpu.hpp"
#include "opwright/operator.hpp"
#include "opwright/sdk/workspace.hpp"
#include "spec/variadic.hpp"

namespace opwright {
namespace {

// What a run checks of one tensor, worked out in advance.
struct Slot {
  std::size_t index;
  std::uintptr_t bytes;
  std::uintptr_t alignment_mask;
  /// The input that this output may replace.
  std::optional<std::size_t> in_place;
  TensorDesc desc;
  std::string label;
};

std::vector<Slot> slots_of(std::string_view role, const std::vector<TensorSpec>& tensors,
                           const std::vector<std::optional<TensorDesc>>& descs) {
  std::vector<Slot> slots;
  for (std::size_t i = 0; i < descs.size(); ++i) {
    if (const std::optional<TensorDesc>& desc = descs[i]) {
      slots.push_back({.index = i,
                       .bytes = desc->storage_bytes(),
                       .alignment_mask = size_of(desc->dtype) - 1,
                       .desc = *desc,
                       .label = fmt::format("{} '{}'", role, tensors[i].name)});
    }
  }
  return slots;
}

std::uintptr_t address_of(const TensorView& view) {
  return reinterpret_cast<std::uintptr_t>(view.data);
}

// As comparing the shapes and calling `has_strides`, in one pass, since every run pays for it.
bool matches(const Slot& slot, const TensorDesc& view) {
  const std::size_t rank = slot.desc.rank();
  if (view.dtype != slot.desc.dtype || view.rank() != rank || view.strides.size() != rank)
    return false;
  const std::int64_t* shape = slot.desc.shape.data();
  const std::int64_t* strides = slot.desc.strides.data();
  const std::int64_t* view_shape = view.shape.data();
  const std::int64_t* view_strides = view.strides.data();
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (view_shape[axis] != shape[axis]) return false;
    if (view_strides[axis] != strides[axis] && shape[axis] != 1 && slot.bytes != 0) return false;
  }
  return true;
}

bool overlap(std::uintptr_t a, std::uintptr_t a_bytes, std::uintptr_t b, std::uintptr_t b_bytes) {
  return a < b + b_bytes && b < a + a_bytes && a_bytes != 0 && b_bytes != 0;
}

}  // namespace

struct Plan::State {
  void check_views(const std::vector<Slot>& slots, Views views) const {
    for (const Slot& slot : slots) {
      if (slot.index >= views.size()) refuse("{}: {} is missing", name, slot.label);
      const TensorView& view = views[slot.index];
      if (!matches(slot, view)) {
        refuse("{}: {} is {} with the strides [{}], but the plan is for {} with [{}]", name,
               slot.label, to_string(view), fmt::join(view.strides, ", "), to_string(slot.desc),
               fmt::join(slot.desc.strides, ", "));
      }
      if (slot.bytes == 0) continue;
      if (view.data == nullptr) refuse("{}: the data of {} is null", name, slot.label);
      if (view.device != device) {
        refuse("{}: {} is on {}, but the plan is for {}", name, slot.label, to_string(view.device),
               to_string(device));
      }
      if ((address_of(view) & slot.alignment_mask) != 0) {
        refuse("{}: {} is not aligned to its elements of {} bytes", name, slot.label,
               slot.alignment_mask + 1);
      }
    }
  }

  void check_overlaps(Views input_views, Views output_views) const {
    for (const Slot& output : outputs) {
      const std::uintptr_t start = address_of(output_views[output.index]);
      const auto check = [&](const Slot& other, std::uintptr_t other_start) {
        if (overlap(start, output.bytes, other_start, other.bytes))
          refuse("{}: {} overlaps {}", name, output.label, other.label);
      };
      for (const Slot& input : inputs) {
        const std::uintptr_t input_start = address_of(input_views[input.index]);
        if (input_start != start || output.in_place != input.index) check(input, input_start);
      }
      for (const Slot& earlier : std::span(outputs.data(), &output))
        check(earlier, address_of(output_views[earlier.index]));
    }
  }

  void check_workspace(std::span<std::byte> workspace) const {
    if (workspace_size == 0) return;
    if (workspace.size() < workspace_size || workspace.data() == nullptr) {
      refuse("{}: the workspace has {} bytes, but the plan needs {}", name,
             workspace.data() == nullptr ? 0 : workspace.size(), workspace_size);
    }
    if (!are_aligned(kWorkspaceAlignment, workspace.data()))
      refuse("{}: the workspace is not aligned to {} bytes", name, kWorkspaceAlignment);
  }

  std::string name;
  Call call;
  Device device;
  /// Before the kernel, which it must outlive.
  std::shared_ptr<const Planner> planner;
  std::unique_ptr<Kernel> kernel;
  std::size_t workspace_size = 0;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  bool is_empty = false;
};

Plan::Plan(const OpSpec& declared, const Call& call, Device device, std::unique_ptr<Kernel> kernel,
           std::shared_ptr<const Planner> planner) {
  const ExpandedSpec expanded(declared, call.inputs.size());
  const OpSpec& spec = *expanded;
  if (!kernel) fail(ErrorKind::unavailable, "{} has no kernel for this call", spec.name);
  State state{spec.name, call, device, std::move(planner), std::move(kernel)};
  state.workspace_size = state.kernel->workspace_size();
  state.inputs = slots_of("input", spec.inputs, call.inputs);
  state.outputs = slots_of("output", spec.outputs, call.outputs);
  for (Slot& output : state.outputs) {
    const std::size_t replaced = position_of(spec.inputs, spec.outputs[output.index].in_place);
    for (const Slot& input : state.inputs) {
      if (input.index == replaced && matches(output, input.desc)) output.in_place = replaced;
    }
  }
  const auto is_empty = [](const Slot& slot) { return slot.bytes == 0; };
  state.is_empty =
      std::ranges::all_of(state.inputs, is_empty) && std::ranges::all_of(state.outputs, is_empty);
  state_ = std::make_shared<const State>(std::move(state));
}

const Call& Plan::call() const { return state_->call; }
Device Plan::device() const { return state_->device; }
std::string Plan::policy() const { return state_->kernel->policy(); }
std::size_t Plan::workspace_size() const { return state_->workspace_size; }

void Plan::run(Views inputs, Views outputs, const Context& context) const {
  const State& state = *state_;
  state.check_views(state.inputs, inputs);
  state.check_views(state.outputs, outputs);
  state.check_overlaps(inputs, outputs);
  state.check_workspace(context.workspace);
  if (state.is_empty) return;
  const gpu::ProfilerRange range(state.name.c_str());
  std::optional<gpu::DeviceScope> device;
  if (state.device.is_cuda()) device.emplace(state.device.index);
  state.kernel->run(inputs, outputs, context);
}

}  // namespace opwright
