// Makes operators into a TensorRT plugin library. Using it needs none of TensorRT's headers: link
// the adapter for one major version of TensorRT, and define one `Exports`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "opwright/operator.hpp"

namespace opwright::tensorrt {

/// TensorRT 8.6 has only the first, which then stands in for the second.
enum class Interface : std::uint8_t { v2_dynamic_ext, v3 };

/// An operator as TensorRT's registry knows it.
struct Plugin {
  /// With the name, namespace, version and interface that the spec gives.
  Plugin(Operator op);

  Operator op;
  std::string name;
  std::string name_space;
  std::string version;
  Interface interface;
};

/// Is called once, when TensorRT first asks.
using PluginList = std::vector<Plugin> (*)();

/// `const Exports kExports(list);` gives a shared library `getCreators` (`getPluginCreators` for
/// TensorRT 8.6), `setLoggerFinder` and `opwright_tensorrt_*`, which it must export. A plugin
/// whose name is also that of an ONNX operator is exported a second time, as NAME_opwright.
struct Exports {
  explicit Exports(PluginList list) noexcept;
};

/// Registers plugins in the place of any with the same name, version and namespace. `registry` is
/// an `nvinfer1::IPluginRegistry*`, or null for the global one. A failure is logged, and undone.
///
/// An engine records each as the exported plugin of the same operator and interface that has a
/// namespace, or else as such a one of `list`. So the displaced plugin is never given our stored
/// fields.
bool replace_plugins(void* registry, PluginList list) noexcept;

}  // namespace opwright::tensorrt
