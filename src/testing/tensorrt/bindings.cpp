#include "testing/tensorrt/bindings.hpp"

#include "core/fail.hpp"
#include "opwright/sdk/elements.hpp"
#include "testing/poison.hpp"

namespace opwright::tensorrt {
namespace {

TensorDesc bytes(std::size_t size) { return {DType::uint8, {static_cast<std::int64_t>(size)}}; }

// TensorRT may pass null for what is empty.
void* address_of(const GuardedTensor& memory) {
  return memory.view().element_count() > 0 ? memory.view().data : nullptr;
}

}  // namespace

Bindings::Bindings(const Engine& engine, Views inputs, Device device)
    : engine_(engine), device_(device), workspace_(bytes(engine.workspace_size), device) {
  const std::vector<Port>& ports = engine.wiring.ports;
  const std::size_t input_count = engine.wiring.input_count;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    memory_.emplace_back(bytes(bytes_of(ports[i])), device);
    if (i < input_count) {
      const Tensor& packed = input_bytes_.emplace_back(bytes(bytes_of(ports[i])));
      std::ranges::fill(storage_of(packed), std::byte{0});
      copy_elements(inputs[i], {packed.data, desc_of(ports[i])});
    }
    const std::size_t owner = i < input_count ? i : engine.aliases[i - input_count].value_or(i);
    if (owner != i && (owner >= input_count || bytes_of(ports[owner]) < bytes_of(ports[i])))
      fail(ErrorKind::unreadable, "output {} cannot alias input {}", i - input_count, owner);
    owners_.push_back(owner);
  }
}

void Bindings::reset() const {
  for (std::size_t i = 0; i < memory_.size(); ++i) {
    if (i < input_bytes_.size()) {
      memory_[i].assign(input_bytes_[i]);
    } else {
      poison(storage_of(memory_[i].view()), device_);
    }
  }
  poison(storage_of(workspace_.view()), device_);
}

void Bindings::enqueue(Stream stream) const {
  std::vector<void*> addresses;
  addresses.reserve(owners_.size());
  for (const std::size_t owner : owners_) addresses.push_back(address_of(memory_[owner]));
  engine_.in_context->enqueue(addresses, address_of(workspace_), stream);
}

Tensor Bindings::output(std::size_t index) const {
  const std::size_t position = engine_.wiring.input_count + index;
  const Port& port = engine_.wiring.ports[position];
  const Tensor packed = copy_to(Device::cpu(), memory_[owners_[position]].view());
  Tensor linear({port.dtype, port.shape});
  copy_elements({packed.data, desc_of(port)}, linear);
  return linear;
}

std::string Bindings::damage(const std::vector<std::string>& names) const {
  for (std::size_t i = 0; i < memory_.size(); ++i) {
    if (const std::string where = memory_[i].trespass(); !where.empty())
      return fmt::format("the plugin wrote {} {}", where, names[i]);
    if (i >= input_bytes_.size() || std::ranges::count(owners_, i) > 1) continue;
    const Tensor now = copy_to(Device::cpu(), memory_[i].view());
    if (!std::ranges::equal(storage_of(now), storage_of(input_bytes_[i])))
      return fmt::format("the plugin changed its input {}", names[i]);
  }
  const std::string where = workspace_.trespass();
  return where.empty() ? where : fmt::format("the plugin wrote {} its workspace", where);
}

}  // namespace opwright::tensorrt
