#pragma once

#include <optional>
#include <vector>

#include "hosts/tensorrt/layer/layer.hpp"

namespace opwright::tensorrt {

/// From now on layers take the CPU's memory and run its kernels, so that a machine with no GPU can
/// test them. TensorRT itself never runs a layer that way.
void use_cpu(bool is_used);

/// A workspace that suffices for these ports and for all smaller ones, or 0 if the operator
/// states no bound. Each run then takes its own from the stream's pool.
std::size_t workspace_bound(const Layer& layer, Ports largest);

/// The ids of the operator's candidates for these ports, or none if there is no choice to time.
std::vector<std::int32_t> tactics_for(const Layer& layer, Ports ports);

/// Runs one layer for one execution context, so from one thread at a time.
class Runner {
 public:
  Runner() = default;
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  /// Does nothing if it is ready for these already. The tactic 0 is the default.
  void prepare(const Layer& layer, Ports ports, std::int32_t tactic = 0);

  /// With the ports that were prepared last. What a kernel has reported of an earlier run, such as
  /// a bad index, is logged, and this run goes on.
  void run(const void* const* inputs, void* const* outputs, void* workspace, Stream stream);

 private:
  struct Prepared {
    std::vector<Port> ports;
    std::int32_t tactic;
    Plan plan;
    bool fits_workspace;
    /// In the spec's order.
    std::vector<TensorView> inputs;
    std::vector<TensorView> outputs;
    /// For each of the layer's outputs: its place in the spec, and its size if it has padding.
    std::vector<std::pair<std::size_t, std::size_t>> output_slots;
  };

  void log_reported_fault() noexcept;

  std::optional<Prepared> prepared_;
  std::optional<std::pair<int, Stream>> last_gpu_stream_;
};

}  // namespace opwright::tensorrt
