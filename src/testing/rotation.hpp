#pragma once

#include <span>
#include <vector>

#include "testing/trial.hpp"

namespace opwright {

/// Copies of a trial's tensors on a device, so many that no call finds its own in a cache.
class Rotation {
 public:
  struct Set {
    std::vector<TensorView> inputs;
    std::vector<TensorView> outputs;
    /// As many bytes as the inputs and the outputs hold, for the floor to move.
    std::span<std::byte> read;
    std::span<std::byte> written;
  };

  Rotation(const Trial& trial, Device device);

  const std::vector<Set>& sets() const { return sets_; }
  /// What one call reads and writes, counting each byte once.
  std::size_t bytes() const { return bytes_; }

 private:
  Buffer memory_;
  std::vector<Set> sets_;
  std::size_t bytes_ = 0;
};

}  // namespace opwright
