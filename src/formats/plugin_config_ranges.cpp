#include "formats/plugin_config_ranges.hpp"

#include <cmath>

namespace opwright::plugin_config {
namespace {

using yaml::Node;

void add_limit(const YamlReader& reader, std::vector<Rule>& rules, const std::string& subject,
               char side, const Limit& limit, Location location, const std::string& loop = "") {
  if (limit.number.empty()) return;
  const std::string test =
      fmt::format("{} {}{} {}", subject, side, limit.exclusive ? "" : "=", limit.number);
  const std::string rule = loop.empty() ? test : fmt::format("all({} {})", test, loop);
  append(rules, reader.attempt(location, "", [&] { return Rule{parse_expr(rule), location}; }));
}

}  // namespace

Limits read_limits(const YamlReader& reader, const Node* node, std::string_view infinity) {
  const auto written = reader.text(node);
  if (!written) return {};
  Limits limits{.location = node->location};
  for (std::string_view piece : split(*written, ',')) {
    const bool exclusive = !piece.starts_with('=');
    piece = trim(piece.substr(exclusive ? 0 : 1));
    const bool is_number = std::isfinite(parse_float(piece).value_or(NAN));
    if (!is_number && lower_case(piece) != infinity) {
      reader.diagnostics.error(
          node->location, "cannot read the bound '{}': expected a number or {}", piece, infinity);
    }
    limits.each.push_back(
        is_number ? Limit{std::string(piece.substr(piece.starts_with('+') ? 1 : 0)), exclusive}
                  : Limit());
  }
  return limits;
}

Range read_range(const YamlReader& reader, const Node& node) {
  Range range;
  for (const Node& part : node.is_list() ? reader.items(&node) : std::span(&node, 1)) {
    const Fields bounds = reader.fields(&part, {"min", "max"});
    if (bounds["min"] != nullptr) range.min = read_limits(reader, bounds["min"], "ninf");
    if (bounds["max"] != nullptr) range.max = read_limits(reader, bounds["max"], "pinf");
  }
  return range;
}

void limit_extents(const YamlReader& reader, const std::string& name, bool is_input, Shape& shape,
                   const Range& range, Location location, std::vector<Rule>& rules) {
  if (range.size() > 1 && range.size() != shape.size()) {
    reader.diagnostics.warn(
        location, "'{}' has rank {}, but {} bounds; assuming that they start at its first axis",
        name, shape.size(), range.size());
  }
  for (const auto& [side, limits] : {std::pair('>', &range.min), std::pair('<', &range.max)}) {
    const bool is_one_rule = is_input && shape.size() > 1 && limits->is_uniform() &&
                             (limits->each.size() == 1 || limits->each.size() == shape.size());
    if (is_one_rule)
      add_limit(reader, rules, "extent", side, limits->at(0), limits->location,
                fmt::format("for extent in {}", quote_name(name)));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (const auto exact = range.exact(axis); exact && *exact >= 0) {
        shape[axis] = fixed_extent(*exact);
      } else if (!is_one_rule) {
        add_limit(
            reader, rules,
            fmt::format(fmt::runtime(is_input ? "{}[{}]" : "dim({}, {})"), quote_name(name), axis),
            side, limits->at(axis), limits->location);
      }
    }
  }
}

std::optional<Bound> limit_values(const YamlReader& reader, const AttributeSpec& attribute,
                                  char side, const Limits& limits, std::vector<Rule>& rules) {
  if (!limits.is_uniform()) {
    for (std::size_t i = 0; i < limits.each.size(); ++i)
      add_limit(reader, rules, fmt::format("{}[{}]", quote_name(attribute.name), i), side,
                limits.each[i], limits.location);
    return std::nullopt;
  }
  const Node number{Node::Kind::scalar, limits.at(0).number, {}, {}, limits.location};
  const auto bound = number.text.empty() ? std::nullopt : reader.element(&number, attribute);
  if (!bound) return std::nullopt;
  return Bound{*bound, limits.at(0).exclusive};
}

}  // namespace opwright::plugin_config
