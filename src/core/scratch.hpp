#pragma once

#include <optional>

#include "opwright/sdk/gpu.hpp"

namespace opwright {

/// Temporary memory for the work on one stream. On a GPU it is taken and given back in stream
/// order, which neither waits nor breaks a capture.
class Scratch {
 public:
  Scratch(Device device, Stream stream, std::size_t size);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::byte* data() const { return data_; }
  /// Copies its first bytes to other memory on its device, in stream order.
  void copy_to(void* to, std::size_t size) const;

 private:
  Stream stream_;
  std::optional<gpu::DeviceScope> on_gpu_;
  Buffer on_cpu_;
  std::byte* data_ = nullptr;
};

}  // namespace opwright
