#include "opwright/device.hpp"

#include <cstring>
#include <new>

#include "core/fail.hpp"
#include "core/gpu.hpp"
#include "opwright/sdk/workspace.hpp"

namespace opwright {

constexpr std::align_val_t kHostAlignment{kWorkspaceAlignment};

std::string to_string(Device device) {
  return device.is_cuda() ? fmt::format("cuda:{}", device.index) : "cpu";
}

Device default_device() { return cuda_device_count() > 0 ? Device::cuda() : Device::cpu(); }

Buffer::Buffer(Device device, std::size_t size) : memory_(nullptr, Release{device}), size_(size) {
  if (size == 0) return;
  void* memory = device.is_cuda() ? gpu::allocate(device.index, size)
                                  : ::operator new(size, kHostAlignment, std::nothrow);
  if (memory == nullptr) {
    fail(ErrorKind::unavailable, "{} has no room for {} bytes", to_string(device), size);
  }
  memory_.reset(static_cast<std::byte*>(memory));
}

void Buffer::Release::operator()(std::byte* memory) const {
  if (device.is_cuda()) {
    gpu::release(device.index, memory);
  } else {
    ::operator delete(memory, kHostAlignment);
  }
}

void copy_bytes(void* to, Device to_device, const void* from, Device from_device,
                std::size_t size) {
  if (size == 0) return;
  if (to_device.is_cuda() || from_device.is_cuda()) {
    gpu::copy((from_device.is_cuda() ? from_device : to_device).index, to, from, size);
  } else {
    std::memcpy(to, from, size);
  }
}

void check_errors(Device device, Stream stream) {
  if (!device.is_cuda()) return;
  gpu::synchronize(device.index, stream);
  gpu::throw_reported_fault(device.index, stream);
}

}  // namespace opwright
