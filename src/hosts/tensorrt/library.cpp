// What libopwright_tensorrt.so holds.

#include <array>

#include "opwright/tensorrt.hpp"
#include "spec/own_names.hpp"

namespace opwright::tensorrt {
namespace {

constexpr std::array kNvidiasV2 = {"GroupNormalizationPlugin",
                                   "CropAndResizeDynamic",
                                   "ScatterElements",
                                   "EfficientNMS_TRT",
                                   "MultiscaleDeformableAttnPlugin_TRT",
                                   "ModulatedDeformConv2d",
                                   "ROIAlign_TRT"};
constexpr std::array kNvidiasV3 = {"CropAndResizeDynamic", "ScatterElements",
                                   "MultiscaleDeformableAttnPlugin_TRT", "ModulatedDeformConv2d",
                                   "ROIAlign_TRT"};

std::vector<Plugin> own_plugins() {
  std::vector<Plugin> plugins;
  for (const Operator& op : builtin_operators())
    plugins.emplace_back(op).name_space = kOwnNamespace;
  // The parser looks here for com.microsoft's nodes, and NVIDIA uses neither name.
  for (const char* name : {"GroupNorm", "SkipGroupNorm"}) plugins.emplace_back(find_operator(name));
  // What engines record in the place of NVIDIA's IPluginV2s. A creator has only one interface.
  for (const char* name : kNvidiasV2) {
    Plugin& plugin = plugins.emplace_back(find_operator(name));
    plugin.name += "_IPluginV2";
    plugin.name_space = kOwnNamespace;
    plugin.interface = Interface::v2_dynamic_ext;
  }
  return plugins;
}

// Callers cast a creator to the interface that NVIDIA's has at that version.
std::vector<Plugin> nvidia_plugins() {
  std::vector<Plugin> plugins;
  for (const char* name : kNvidiasV3) plugins.emplace_back(find_operator(name)).version = "2";
  for (const char* name : kNvidiasV2)
    plugins.emplace_back(find_operator(name)).interface = Interface::v2_dynamic_ext;
  return plugins;
}

const Exports kExports(own_plugins);

}  // namespace

extern "C" [[gnu::visibility("default")]] int opwright_replace_nvidia_plugins(void* registry) {
  return replace_plugins(registry, nvidia_plugins) ? 0 : 1;
}

}  // namespace opwright::tensorrt
