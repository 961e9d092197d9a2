#pragma once

#include <string>
#include <vector>

#include "testing/guarded.hpp"
#include "testing/tensorrt/engines.hpp"

namespace opwright::tensorrt {

/// An engine's tensors in its own formats, and its workspace, each between guard bands.
class Bindings {
 public:
  /// The inputs are on the CPU, with any strides. The engine must outlive this.
  Bindings(const Engine& engine, Views inputs, Device device);

  /// Restores the inputs, with zeros for padding, and poisons the outputs and the workspace.
  void reset() const;
  void enqueue(Stream stream) const;

  /// A linear copy on the CPU.
  Tensor output(std::size_t index) const;
  /// What was written that should not have been; or empty. There is a name for each port.
  std::string damage(const std::vector<std::string>& names) const;

 private:
  const Engine& engine_;
  Device device_;
  std::vector<Tensor> input_bytes_;
  /// For each port, its bytes and which port's it uses.
  std::vector<GuardedTensor> memory_;
  std::vector<std::size_t> owners_;
  GuardedTensor workspace_;
};

}  // namespace opwright::tensorrt
