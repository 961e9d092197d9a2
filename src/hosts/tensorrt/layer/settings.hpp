#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hosts/tensorrt/layer/fields.hpp"
#include "spec/plugin_fields.hpp"

namespace opwright::tensorrt {

/// All that tells one layer of an operator from another.
struct Settings {
  /// Checked, and with defaults filled in.
  Attributes attributes;
  /// Where in the spec each of the layer's outputs is.
  std::vector<std::size_t> outputs;
  bool in_place = false;
  /// IPluginV2DynamicExt is not told this when it runs.
  std::size_t input_count = 0;

  bool operator==(const Settings&) const = default;
};

std::vector<FieldInfo> accepted_fields(const OpSpec& spec);

/// A field of any numeric type does for an attribute whose range holds its values.
Settings settings_from(const OpSpec& spec, std::span<const FieldView> fields);

std::string save_settings(const OpSpec& spec, const Settings& settings);
Settings load_settings(const OpSpec& spec, std::string_view saved);

}  // namespace opwright::tensorrt
