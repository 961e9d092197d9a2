#include "hosts/tensorrt/driver/inspect.hpp"

#include "core/fail.hpp"
#include "hosts/tensorrt/driver/library.hpp"

namespace opwright::tensorrt {
namespace {

constexpr std::size_t kMostTypeLists = 1024;

bool supports_type(LoadedPlugin& plugin, Profile& profile, std::size_t position, DType dtype) {
  Port& port = profile.usual.ports[position];
  port.dtype = dtype;
  return std::ranges::any_of(kFormatLayouts, [&](const FormatLayout& layout) {
    port.format = layout.format;
    return has_format(port.format, dtype, port.shape.size()) && plugin.supports(profile, position);
  });
}

void find_input_types(LoadedPlugin& plugin, Profile& profile, std::vector<DType>& chosen,
                      PluginProbe& probe) {
  if (chosen.size() == profile.usual.input_count) return probe.input_types.push_back(chosen);
  for (const DType dtype : kTensorTypes) {
    if (probe.input_types.size() == kMostTypeLists) return;
    if (!supports_type(plugin, profile, chosen.size(), dtype)) continue;
    chosen.push_back(dtype);
    find_input_types(plugin, profile, chosen, probe);
    chosen.pop_back();
  }
}

PluginProbe probe(const LoadedCreator& creator, const Attributes& attributes,
                  const std::vector<Dims>& input_shapes) {
  std::vector<Field> fields;
  for (const FieldInfo& wanted : creator.info().fields) {
    if (const auto given = attributes.find(wanted.name); given != attributes.end())
      fields.push_back(make_field(wanted.name, given->second));
  }
  const std::unique_ptr<LoadedPlugin> plugin = creator.create(fields);
  PluginProbe result{.output_count = plugin->output_count()};
  if (input_shapes.empty()) return result;

  Wiring wiring{.input_count = input_shapes.size()};
  for (const Dims& shape : input_shapes) wiring.ports.push_back({.shape = shape});
  wiring.ports.resize(input_shapes.size() + result.output_count);
  Profile profile{wiring, wiring};
  std::vector<DType> chosen;
  find_input_types(*plugin, profile, chosen, result);
  if (result.input_types.empty()) refuse_as_logged("the plugin takes such inputs in no type");
  return result;
}

}  // namespace

LibraryInfo inspect_library(const std::filesystem::path& library) {
  return PluginLibrary(library).info();
}

PluginProbe probe_plugin(const std::filesystem::path& library, const CreatorInfo& creator,
                         const Attributes& attributes, const std::vector<Dims>& input_shapes) {
  const PluginLibrary loaded(library);
  for (const auto& candidate : loaded.creators()) {
    if (!is_same_plugin(candidate->info(), creator)) continue;
    try {
      take_plugin_log();
      return probe(*candidate, attributes, input_shapes);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::refused) throw;
      return {.refusal = error.what()};
    }
  }
  refuse("{} has no plugin '{}'", library.string(), creator.name);
}

}  // namespace opwright::tensorrt
