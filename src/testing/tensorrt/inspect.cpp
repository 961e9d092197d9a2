#include "testing/tensorrt/inspect.hpp"

#include "core/fail.hpp"
#include "testing/tensorrt/library.hpp"
#include "testing/tensorrt/search.hpp"

namespace opwright::tensorrt {
namespace {

PluginProbe probe(const LoadedCreator& creator, const std::vector<Field>& fields,
                  const std::vector<Dims>& input_shapes) {
  const std::unique_ptr<LoadedPlugin> plugin = creator.create(fields);
  PluginProbe result{.output_count = plugin->output_count()};
  if (input_shapes.empty()) return result;

  Wiring wiring{.input_count = input_shapes.size()};
  for (const Dims& shape : input_shapes) wiring.ports.push_back({.shape = shape});
  wiring.ports.resize(input_shapes.size() + result.output_count);
  for (const Profile& profile : find_input_types(*plugin, {wiring, wiring}).profiles) {
    std::vector<DType>& types = result.input_types.emplace_back();
    for (const Port& port : Ports(profile.usual.ports).first(wiring.input_count))
      types.push_back(port.dtype);
  }
  if (result.input_types.empty()) refuse_as_logged("the plugin takes such inputs in no type");
  return result;
}

}  // namespace

LibraryInfo inspect_library(const std::filesystem::path& library) {
  return PluginLibrary(library).info();
}

PluginProbe probe_plugin(const std::filesystem::path& library, const CreatorInfo& creator,
                         const std::vector<Field>& fields, const std::vector<Dims>& input_shapes) {
  const PluginLibrary loaded(library);
  for (const auto& candidate : loaded.creators()) {
    if (!is_same_plugin(candidate->info(), creator)) continue;
    try {
      take_plugin_log();
      return probe(*candidate, fields, input_shapes);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::refused) throw;
      return {.refusal = error.what()};
    }
  }
  refuse("{} has no plugin '{}'", library.string(), creator.name);
}

}  // namespace opwright::tensorrt
