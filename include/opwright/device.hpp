#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

struct CUstream_st;

namespace opwright {

/// A cudaStream_t; null is the default stream. The CPU ignores it.
using Stream = CUstream_st*;

enum class DeviceKind : std::uint8_t { cpu, cuda };

struct Device {
  DeviceKind kind = DeviceKind::cpu;
  int index = 0;

  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int index = 0) { return {DeviceKind::cuda, index}; }
  constexpr bool is_cuda() const { return kind == DeviceKind::cuda; }
  friend bool operator==(const Device&, const Device&) = default;
};

/// "cpu" or "cuda:0".
std::string to_string(Device device);

/// Zero without a GPU, a driver or the CUDA kernels.
int cuda_device_count();

/// The first GPU if there is one, else the CPU.
Device default_device();

/// Uninitialised memory on a device, aligned to 256 bytes.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Device device, std::size_t size);

  std::byte* data() const { return memory_.get(); }
  std::size_t size() const { return size_; }
  Device device() const { return memory_.get_deleter().device; }

 private:
  struct Release {
    Device device;
    void operator()(std::byte* memory) const;
  };
  std::unique_ptr<std::byte, Release> memory_{nullptr, Release{}};
  std::size_t size_ = 0;
};

/// Copies between any two devices, after all earlier work on them, and waits.
void copy_bytes(void* to, Device to_device, const void* from, Device from_device, std::size_t size);

/// Waits for `stream`, then throws what a kernel on it has reported, such as a bad index.
void check_errors(Device device, Stream stream = nullptr);

}  // namespace opwright
