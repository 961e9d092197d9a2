#include "testing/poison.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

namespace opwright {
namespace {

constexpr std::size_t kPatternBytes = 4 << 20;

// Poison for memory that starts at `address`.
const std::byte* pattern_for(const std::byte* address) {
  static const std::vector<std::uint16_t> words(kPatternBytes / 2 + 1, 0x7FF5);
  return reinterpret_cast<const std::byte*>(words.data()) +
         reinterpret_cast<std::uintptr_t>(address) % 2;
}

}  // namespace

void fill_with(std::span<std::byte> memory, Device device, std::span<const std::byte> pattern) {
  std::size_t done = std::min(memory.size(), pattern.size());
  copy_bytes(memory.data(), device, pattern.data(), Device::cpu(), done);
  for (; done < memory.size(); done *= 2) {
    copy_bytes(&memory[done], device, memory.data(), device, std::min(done, memory.size() - done));
  }
}

void poison(std::span<std::byte> memory, Device device) {
  fill_with(memory, device, {pattern_for(memory.data()), kPatternBytes});
}

bool is_poison(std::span<const std::byte> memory) {
  for (std::size_t done = 0; done < memory.size(); done += kPatternBytes) {
    const std::size_t size = std::min(kPatternBytes, memory.size() - done);
    if (std::memcmp(&memory[done], pattern_for(memory.data()), size) != 0) return false;
  }
  return true;
}

bool has_gaps(const TensorDesc& desc) {
  TensorDesc stored = desc;
  for (std::size_t axis = 0; axis < desc.rank(); ++axis) {
    if (desc.strides[axis] == 0) stored.shape[axis] = 1;
  }
  return desc.storage_bytes() > stored.element_count() * size_of(desc.dtype);
}

}  // namespace opwright
