#include "testing/tensorrt/search.hpp"

namespace opwright::tensorrt {
namespace {

// A plugin that takes anything for its first ports and nothing for a later one would otherwise be
// asked about every combination of the first.
constexpr std::size_t kMostDeadEnds = 1024;

enum class Vary : std::uint8_t { formats, types };

struct Search {
  void extend(std::size_t position) {
    found.reached = std::max(found.reached, position);
    if (position == port_count) return found.profiles.push_back(profile);
    const std::size_t before = found.profiles.size();
    if (vary == Vary::formats) {
      offer(position, profile.usual.ports[position].dtype);
    } else {
      const DType given = profile.usual.ports[position].dtype;
      for (const DType dtype : kTensorTypes) offer(position, dtype);
      // The plugin is shown the later tensors too, so none may keep a type that its TensorRT lacks.
      profile.usual.ports[position].dtype = profile.largest.ports[position].dtype = given;
    }
    if (found.profiles.size() == before) ++dead_ends;
  }

  void offer(std::size_t position, DType dtype) {
    for (const FormatLayout& layout : kFormatLayouts) {
      if (found.profiles.size() == most || dead_ends >= kMostDeadEnds) return;
      if (!has_format(layout.format, dtype, profile.usual.ports[position].shape.size())) continue;
      for (Wiring* wiring : {&profile.usual, &profile.largest}) {
        wiring->ports[position].dtype = dtype;
        wiring->ports[position].format = layout.format;
      }
      if (!plugin.supports(profile, position)) continue;
      extend(position + 1);
      if (vary == Vary::types) return;
    }
  }

  LoadedPlugin& plugin;
  Profile profile;
  Vary vary;
  std::size_t port_count;
  std::size_t most;
  std::size_t dead_ends = 0;
  Supported found;
};

Supported run(Search search) {
  search.extend(0);
  return std::move(search.found);
}

}  // namespace

Supported find_formats(LoadedPlugin& plugin, const Profile& profile) {
  return run({plugin, profile, Vary::formats, profile.usual.ports.size(), /*most=*/100});
}

Supported find_input_types(LoadedPlugin& plugin, const Profile& profile) {
  return run({plugin, profile, Vary::types, profile.usual.input_count, /*most=*/1024});
}

}  // namespace opwright::tensorrt
