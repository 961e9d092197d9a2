// The bounds that a PluginConfig file puts on extents and on values.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/text.hpp"
#include "formats/yaml_reader.hpp"

namespace opwright::plugin_config {

/// One entry of a list of bounds, such as "=3, 0, =pinf".
struct Limit {
  std::string number;  ///< Empty for an infinity.
  bool exclusive = false;
  bool operator==(const Limit&) const = default;
};

struct Limits {
  bool is_uniform() const { return std::ranges::count(each, at(0)) == std::ssize(each); }
  /// A single entry applies everywhere.
  Limit at(std::size_t i) const {
    return each.size() == 1 ? each[0] : i < each.size() ? each[i] : Limit();
  }

  std::vector<Limit> each;
  Location location;
};

struct Range {
  std::size_t size() const { return std::max(min.each.size(), max.each.size()); }
  std::optional<std::int64_t> exact(std::size_t i) const {
    return min.at(i) == max.at(i) && !min.at(i).exclusive ? parse_int(min.at(i).number)
                                                          : std::nullopt;
  }

  Limits min;
  Limits max;
};

inline Extent fixed_extent(std::int64_t number) {
  return {Extent::Kind::value, {.literal = number}};
}

/// `infinity` is the word for no limit: "ninf" or "pinf".
Limits read_limits(const YamlReader& reader, const yaml::Node* node, std::string_view infinity);

/// From a map of min and max, or a list of two maps that hold one each.
Range read_range(const YamlReader& reader, const yaml::Node& node);

/// An extent with one value goes into `shape`, and other limits into `rules`.
void limit_extents(const YamlReader& reader, const std::string& name, bool is_input, Shape& shape,
                   const Range& range, Location location, std::vector<Rule>& rules);

/// One limit for all elements is the attribute's bound, and separate ones go into `rules`. `side`
/// is
/// '>' or '<'.
std::optional<Bound> limit_values(const YamlReader& reader, const AttributeSpec& attribute,
                                  char side, const Limits& limits, std::vector<Rule>& rules);

}  // namespace opwright::plugin_config
