// Takes a plugin through the calls that TensorRT makes between a network and its first run.
#pragma once

#include <memory>
#include <vector>

#include "testing/tensorrt/loaded.hpp"

namespace opwright::tensorrt {

/// A plugin that has been added to a network.
struct NetworkLayer {
  std::unique_ptr<LoadedPlugin> plugin;
  /// One for each combination of formats that it accepts.
  std::vector<Profile> profiles;
};

/// Creates and clones the plugin, and asks for its outputs and formats. Each entry of
/// `shape_inputs` holds the values of one.
NetworkLayer add_layer(const LoadedCreator& creator, const std::vector<Field>& fields,
                       const std::vector<Port>& inputs, const std::vector<Dims>& largest_inputs,
                       const std::vector<Dims>& shape_inputs = {});

/// A layer that is ready to run at its profile's usual shapes.
struct Engine {
  Wiring wiring;
  std::int32_t tactic = 0;
  std::size_t workspace_size = 0;
  /// For each output, the input whose memory it takes.
  std::vector<std::optional<std::size_t>> aliases;
  std::unique_ptr<LoadedPlugin> stored;
  std::unique_ptr<LoadedPlugin> in_context;
};

/// One for each profile and tactic: configured, serialised, recreated, attached to a context, and
/// changed to the largest shapes and back.
std::vector<Engine> build_engines(const NetworkLayer& layer, Device device);

/// As "float16:hwc8, float32:linear -> float16:hwc8".
std::string to_string(const Wiring& wiring);

}  // namespace opwright::tensorrt
