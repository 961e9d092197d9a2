// What a generated project's TensorRT library holds.

#include "opwright/tensorrt.hpp"
#include "runtime/table.hpp"

namespace opwright::tensorrt {
namespace {

// Every list must have the same operators, by which a replacement finds its own identity.
const Library& library() {
  static const auto* const made = new Library(make_library(opwright_library()));
  return *made;
}

std::vector<Plugin> generated_plugins() {
  return {library().all_versions.begin(), library().all_versions.end()};
}

// NVIDIA's plugins have no namespace. An operator that has none either gets the library's name as
// one too, so that an engine never records it as NVIDIA's.
std::vector<Plugin> replacements() {
  std::vector<Plugin> plugins;
  for (Plugin plugin : generated_plugins()) {
    if (plugin.name_space.empty()) plugins.emplace_back(plugin).name_space = library().name;
    plugin.name_space.clear();
    plugins.push_back(plugin);
  }
  return plugins;
}

}  // namespace

// The project's build names it, since nothing else would take it out of the static library.
extern "C" const Exports opwright_generated_exports(generated_plugins);

extern "C" [[gnu::visibility("default")]] int opwright_replace_nvidia_plugins(void* registry) {
  return replace_plugins(registry, replacements) ? 0 : 1;
}

}  // namespace opwright::tensorrt
