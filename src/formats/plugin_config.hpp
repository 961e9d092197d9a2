// The parts of the reader of NVIDIA's PluginConfig files. No schema of them is published, and the
// published files have slips, so a slip with an evident meaning is a warning that says it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/yaml_reader.hpp"

namespace opwright::plugin_config {

/// Reads a constraint or an extent, in which `name_N` is an input's extent or an attribute's value
/// or extent. `spec` has its inputs and attributes.
std::optional<Rule> read_expression(const YamlReader& reader, const OpSpec& spec,
                                    std::string_view text, Location location);
std::optional<Rule> read_expression(const YamlReader& reader, const OpSpec& spec,
                                    const yaml::Node* node);

/// Completes the attributes that `spec` names. It has its inputs.
void read_attributes(const YamlReader& reader, const Fields& version, OpSpec& spec);

/// Reads the tolerances, the golden sources and the configs of one version into `spec`.
void read_tests(const YamlReader& reader, const Fields& version, OpSpec& spec);

struct NamedNode {
  std::size_t position;
  const yaml::Node& value;
  Location location;
};

/// Matches the keys of a map to declared names. A stray key is taken for a near name, or else for
/// the name at its position if there is a key for every name. `what` is "input" or the like.
std::vector<NamedNode> by_name(const YamlReader& reader, const yaml::Node* map,
                               const std::vector<std::string>& names, std::string_view what);

}  // namespace opwright::plugin_config
