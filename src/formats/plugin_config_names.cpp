// What the names in a PluginConfig file refer to.

#include "core/fail.hpp"
#include "core/text.hpp"
#include "formats/plugin_config.hpp"

namespace opwright::plugin_config {
namespace {

using Kind = Expr::Kind;

std::vector<std::string> declared_names(const OpSpec& spec) {
  std::vector<std::string> names = names_of(spec.inputs);
  for (const AttributeSpec& attribute : spec.attributes) names.push_back(attribute.name);
  return names;
}

void check_axis(const std::string& name, const std::optional<Shape>& shape, std::int64_t axis) {
  if (shape && axis >= std::ssize(*shape))
    refuse("'{}' has rank {}, so it has no axis {}", name, shape->size(), axis);
}

class Translator {
 public:
  Translator(const OpSpec& spec, Diagnostics& diagnostics, Location location)
      : spec_(spec), diagnostics_(diagnostics), location_(location) {}

  Expr translate(std::string_view text) const {
    constexpr std::string_view kMultipleOf = "MULTIPLE_OF";
    if (const std::size_t at = lower_case(text).find(lower_case(kMultipleOf));
        at != std::string::npos) {
      return multiple_of(parse_expr(text.substr(0, at)),
                         parse_expr(text.substr(at + kMultipleOf.size())));
    }
    const Expr expr = parse_expr(text);
    // `a * k == b`, with k declared nowhere.
    for (std::size_t side = 0; expr.kind == Kind::equal && side < 2; ++side) {
      const Expr& product = expr.operands[side];
      for (std::size_t factor = 0; product.kind == Kind::multiply && factor < 2; ++factor) {
        if (!is_unknown(product.operands[factor])) continue;
        Expr rule = multiple_of(expr.operands[1 - side], product.operands[1 - factor]);
        diagnostics_.warn(location_, "'{}' is not declared; assuming that it is any integer, so {}",
                          product.operands[factor].name, to_string(rule));
        return rule;
      }
    }
    return resolve(expr);
  }

 private:
  bool is_unknown(const Expr& expr) const {
    return expr.is_name() && expr.name.find('_') == std::string::npos &&
           !nearest_name(expr.name, declared_names(spec_));
  }

  Expr multiple_of(const Expr& multiple, const Expr& divisor) const {
    return {Kind::equal, "", {{Kind::modulo, "", {resolve(multiple), resolve(divisor)}}, Expr()}};
  }

  Expr resolve(Expr expr) const {
    for (Expr& operand : expr.operands) operand = resolve(operand);
    if (!expr.is_name()) return expr;
    const std::size_t underscore = expr.name.rfind('_');
    const auto index = underscore == std::string::npos
                           ? std::nullopt
                           : parse_int(expr.name.substr(underscore + 1));
    if (!index) return expr;

    Expr stem{Kind::name, expr.name.substr(0, underscore)};
    const Expr position{.literal = *index};
    if (const TensorSpec* input = find_named(spec_.inputs, stem.name)) {
      check_axis(stem.name, input->forms.front().shape, *index);
      return {Kind::index, "", {stem, position}};
    }
    const AttributeSpec* attribute = find_named(spec_.attributes, stem.name);
    if (attribute == nullptr) {
      if (find_named(spec_.attributes, expr.name) != nullptr) return expr;
      refuse("there is no input or attribute '{}'{}", stem.name,
             suggestion(stem.name, declared_names(spec_)));
    }
    if (!attribute->shape) {
      if (*index != 0)
        refuse("attribute '{}' is one value, so it has no element {}", stem.name, *index);
      return stem;
    }
    if (attribute->is_integer()) return {Kind::index, "", {stem, position}};
    check_axis(stem.name, attribute->shape, *index);
    if (attribute->optional) {
      diagnostics_.warn(
          location_,
          "attribute '{}' is not required; assuming that this applies only when it is given",
          stem.name);
    }
    return {Kind::call, "dim", {stem, position}};
  }

  const OpSpec& spec_;
  Diagnostics& diagnostics_;
  Location location_;
};

}  // namespace

std::optional<Rule> read_expression(const YamlReader& reader, const OpSpec& spec,
                                    std::string_view text, Location location) {
  return reader.attempt(location, fmt::format("cannot read '{}': ", text), [&] {
    return Rule{Translator(spec, reader.diagnostics, location).translate(text), location};
  });
}

std::optional<Rule> read_expression(const YamlReader& reader, const OpSpec& spec,
                                    const yaml::Node* node) {
  const auto written = reader.text(node);
  return written ? read_expression(reader, spec, *written, node->location) : std::nullopt;
}

std::vector<NamedNode> by_name(const YamlReader& reader, const yaml::Node* map,
                               const std::vector<std::string>& names, std::string_view what) {
  const auto entries = reader.entries(map);
  std::vector<std::string> unused;
  for (const std::string& name : names) {
    if (!entries.empty() && map->find(name) == nullptr) unused.push_back(name);
  }
  std::vector<NamedNode> found;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const auto& [key, value, location] = entries[i];
    std::optional<std::string> meant = key;
    if (std::ranges::count(names, key) == 0) {
      meant = nearest_name(key, unused);
      const bool by_position =
          !meant && entries.size() == names.size() && std::ranges::count(unused, names[i]) > 0;
      if (by_position) meant = names[i];
      if (!meant) {
        reader.diagnostics.warn(location, "there is no {} '{}'; assuming that this can be ignored",
                                what, key);
        continue;
      }
      reader.diagnostics.warn(location, "there is no {} '{}'; assuming '{}'{}", what, key, *meant,
                              by_position ? ", by its position" : "");
      std::erase(unused, *meant);
    }
    found.push_back({static_cast<std::size_t>(std::ranges::find(names, *meant) - names.begin()),
                     value, location});
  }
  return found;
}

}  // namespace opwright::plugin_config
