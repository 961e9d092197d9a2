#include "testing/rig.hpp"

#include <fmt/format.h>

#include <cstring>

#include "spec/spec.hpp"
#include "testing/poison.hpp"

namespace opwright {
namespace {

// A tensor that the call leaves out has no memory.
bool is_present(const TensorView& view) { return view.data != nullptr; }

bool is_unchanged(const TensorView& view, const TensorView& original) {
  const std::size_t size = view.storage_bytes();
  return size == 0 || std::memcmp(copy_to(Device::cpu(), view).data, original.data, size) == 0;
}

}  // namespace

Rig::Rig(Trial& trial, const Plan& plan) : trial_(&trial) {
  const auto guard = [&](const std::optional<TensorDesc>& desc) {
    return desc ? GuardedTensor(*desc, plan.device(), trial.test().misaligned) : GuardedTensor();
  };
  for (const auto& desc : plan.call().inputs) {
    const GuardedTensor& input = inputs_.emplace_back(guard(desc));
    if (desc) input.assign(trial.inputs()[input_views_.size()]);
    input_views_.push_back(input.view());
  }
  for (const auto& desc : plan.call().outputs) {
    const GuardedTensor& output = outputs_.emplace_back(guard(desc));
    if (const auto input = replaced_input(output_views_.size())) {
      input_views_[*input] = output.view();
    }
    output_views_.push_back(output.view());
  }
}

std::optional<std::size_t> Rig::replaced_input(std::size_t output) const {
  const OpSpec& spec = trial_->op().spec();
  const std::string& name = spec.outputs[output].in_place;
  if (!trial_->test().in_place || name.empty() || !is_present(outputs_[output].view())) return {};
  return input_position(spec, name);
}

void Rig::reset(const Plan& plan) {
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    if (const auto input = replaced_input(i)) {
      outputs_[i].assign(trial_->inputs()[*input]);
    } else if (is_present(output_views_[i])) {
      poison(storage_of(output_views_[i]), plan.device());
    }
  }
  // A captured graph keeps the workspace's address, so it moves only if its size changes.
  const TensorDesc desc(DType::uint8, {static_cast<std::int64_t>(plan.workspace_size())});
  if (workspace_.view().shape == desc.shape) {
    poison(storage_of(workspace_.view()), plan.device());
  } else {
    workspace_ = GuardedTensor(desc, plan.device());
  }
}

void Rig::launch(const Plan& plan, Stream stream) const {
  plan.run(input_views_, output_views_,
           {.stream = stream, .workspace = storage_of(workspace_.view())});
}

void Rig::run(const Plan& plan) {
  reset(plan);
  launch(plan);
  check_errors(plan.device());
}

std::vector<Tensor> Rig::outputs() const {
  std::vector<Tensor> copies;
  copies.reserve(output_views_.size());
  for (const TensorView& view : output_views_) {
    copies.push_back(is_present(view) ? copy_to(Device::cpu(), view) : Tensor());
  }
  return copies;
}

std::string Rig::damage() const {
  std::string found;
  const auto inspect = [&](const GuardedTensor& tensor, std::string_view name) {
    if (!found.empty() || !is_present(tensor.view())) return;
    const std::string where = tensor.trespass();
    if (!where.empty()) found = fmt::format("the kernel wrote {} {}", where, name);
  };
  const OpSpec& spec = trial_->op().spec();
  for (std::size_t i = 0; i < outputs_.size(); ++i) inspect(outputs_[i], spec.outputs[i].name);
  inspect(workspace_, "its workspace");
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const TensorView& input = inputs_[i].view();
    if (is_present(input) && !is_unchanged(input, trial_->inputs()[i])) {
      return fmt::format("the kernel changed its input {}", spec.inputs[i].name);
    }
    inspect(inputs_[i], spec.inputs[i].name);
  }
  return found;
}

std::string Rig::verdict() const {
  const std::string found = damage();
  return found.empty() ? trial_->judge(views_of(outputs())) : found;
}

}  // namespace opwright
