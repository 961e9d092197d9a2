// What libopwright_tensorrt.so holds.

#include "opwright/tensorrt.hpp"
#include "spec/own_names.hpp"

namespace opwright::tensorrt {
namespace {

std::vector<Plugin> own_plugins() {
  std::vector<Plugin> plugins;
  for (const Operator& op : builtin_operators())
    plugins.emplace_back(op).name_space = kOwnNamespace;
  // The parser looks here for com.microsoft's nodes, and NVIDIA uses neither name.
  for (const char* name : {"GroupNorm", "SkipGroupNorm"}) plugins.emplace_back(find_operator(name));
  return plugins;
}

// Callers cast a creator to the interface that NVIDIA's has at that version.
std::vector<Plugin> nvidia_plugins() {
  std::vector<Plugin> plugins;
  for (const char* name : {"GroupNormalizationPlugin", "CropAndResizeDynamic", "ScatterElements"})
    plugins.emplace_back(find_operator(name)).interface = Interface::v2_dynamic_ext;
  for (const char* name : {"CropAndResizeDynamic", "ScatterElements"})
    plugins.emplace_back(find_operator(name)).version = "2";
  return plugins;
}

const Exports kExports(own_plugins);

}  // namespace

extern "C" [[gnu::visibility("default")]] int opwright_replace_nvidia_plugins(void* registry) {
  return replace_plugins(registry, nvidia_plugins) ? 0 : 1;
}

}  // namespace opwright::tensorrt
