// Stands in for the files that need CUDA in a build without it, where a DeviceScope throws.

#include "core/gpu.hpp"
#include "testing/floor.hpp"
#include "testing/graph.hpp"
#include "testing/green_context.hpp"

namespace opwright::gpu {

std::shared_ptr<CUstream_st> make_stream(int device) {
  const DeviceScope scope(device);
  return nullptr;
}

GreenContext make_green_context(int device, int /*multiprocessors*/) {
  const DeviceScope scope(device);
  return {};
}

std::size_t free_bytes(int device) {
  const DeviceScope scope(device);
  return 0;
}

Replay capture(int device, Stream /*stream*/, const std::function<void()>& /*launch*/) {
  const DeviceScope scope(device);
  return nullptr;
}

void move_bytes(std::span<const std::byte> /*from*/, std::span<std::byte> /*to*/,
                Stream /*stream*/) {
  const DeviceScope scope(0);
}

}  // namespace opwright::gpu
