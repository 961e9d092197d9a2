#include "core/scratch.hpp"

#include "core/gpu.hpp"

namespace opwright {

Scratch::Scratch(Device device, Stream stream, std::size_t size) : stream_(stream) {
  if (size == 0) return;
  if (device.is_cuda()) {
    on_gpu_.emplace(device.index);
    data_ = static_cast<std::byte*>(gpu::allocate_on(stream, size));
  } else {
    on_cpu_ = Buffer(device, size);
    data_ = on_cpu_.data();
  }
}

Scratch::~Scratch() {
  if (on_gpu_) gpu::release_on(stream_, data_);
}

void Scratch::copy_to(void* to, std::size_t size) const {
  if (on_gpu_) return gpu::copy_on(stream_, to, data_, size);
  copy_bytes(to, Device::cpu(), data_, Device::cpu(), size);
}

}  // namespace opwright
