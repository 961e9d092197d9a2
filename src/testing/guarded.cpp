#include "testing/guarded.hpp"

#include "opwright/sdk/elements.hpp"
#include "testing/poison.hpp"

namespace opwright {
namespace {

std::size_t band_bytes = 16 << 10;

bool is_intact(std::span<const std::byte> band, Device device) {
  // The copy starts at an address of the same parity, as the poison requires.
  const std::size_t skew = reinterpret_cast<std::uintptr_t>(band.data()) % 2;
  const Buffer copy(Device::cpu(), skew + band.size());
  copy_bytes(copy.data() + skew, Device::cpu(), band.data(), device, band.size());
  return is_poison({copy.data() + skew, band.size()});
}

bool are_gaps_intact(const TensorView& tensor) {
  if (!has_gaps(tensor)) return true;
  const Tensor copy = copy_to(Device::cpu(), tensor);
  const Tensor eraser(tensor);
  poison(storage_of(eraser));
  copy_elements(eraser, copy);
  return is_poison(storage_of(copy));
}

}  // namespace

void drop_guard_bands() { band_bytes = 0; }

GuardedTensor::GuardedTensor(const TensorDesc& desc, Device device, bool misaligned) {
  const std::size_t start = band_bytes + (misaligned ? size_of(desc.dtype) : 0);
  buffer_ = Buffer(device, start + desc.storage_bytes() + band_bytes);
  view_ = TensorView(buffer_.data() + start, desc, device);
  poison({buffer_.data(), buffer_.size()}, device);
}

void GuardedTensor::assign(const TensorView& source) const {
  copy_bytes(view_.data, view_.device, source.data, source.device, view_.storage_bytes());
}

std::string GuardedTensor::trespass() const {
  const std::span<std::byte> storage = storage_of(view_);
  if (!is_intact({buffer_.data(), storage.data()}, view_.device)) return "before the start of";
  if (!is_intact({storage.data() + storage.size(), band_bytes}, view_.device)) {
    return "past the end of";
  }
  return are_gaps_intact(view_) ? "" : "between the elements of";
}

}  // namespace opwright
