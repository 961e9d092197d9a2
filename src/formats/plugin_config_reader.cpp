#include <array>
#include <cmath>
#include <limits>

#include "core/text.hpp"
#include "formats/dialects.hpp"
#include "formats/plugin_config.hpp"

namespace opwright {
namespace plugin_config {
namespace {

using yaml::Entry;
using yaml::Node;

// One entry of a list of bounds, such as "=3, 0, =pinf".
struct Limit {
  std::string number;  // Empty for an infinity.
  bool exclusive = false;
  bool operator==(const Limit&) const = default;
};

struct Limits {
  bool is_uniform() const { return std::ranges::count(each, at(0)) == std::ssize(each); }
  // A single entry applies everywhere.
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

Extent fixed_extent(std::int64_t number) { return {Extent::Kind::value, {.literal = number}}; }

class VersionReader : YamlReader {
 public:
  VersionReader(const YamlReader& reader, const Node& block, OpSpec spec)
      : YamlReader(reader),
        spec_(std::move(spec)),
        field_(fields(&block, {"interface",
                               "inputs",
                               "outputs",
                               "input_dims",
                               "input_dim_constraints",
                               "input_dim_range",
                               "supported_input_types",
                               "output_dims",
                               "attributes",
                               "attribute_types",
                               "attribute_length",
                               "attribute_dims",
                               "attribute_dim_range",
                               "attribute_options",
                               "attribute_constraints",
                               "attributes_required",
                               "abs_tol",
                               "rel_tol",
                               "fp16_atol",
                               "fp16_rtol",
                               "bf16_atol",
                               "bf16_rtol",
                               "golden_io_path",
                               "golden_reference_script",
                               "configs"})) {}

  OpSpec read() && {
    if (field_["interface"] != nullptr) spec_.interface = interface(field_["interface"]);
    declare(spec_.inputs, "inputs");
    declare(spec_.outputs, "outputs");
    declare(spec_.attributes, "attributes");
    read_input_shapes();
    read_combinations();
    read_attribute_types();
    read_attribute_shapes();
    for (const NamedNode& options : of_attributes("attribute_options"))
      read_options(options.value, spec_.attributes[options.position]);
    for (const char* key : {"attribute_constraints", "input_dim_constraints"}) {
      for (const Node& item : items(field_[key])) append(spec_.rules, expression(&item));
    }
    read_output_shapes();
    check_type_ids();
    read_tests(*this, field_, spec_);
    return std::move(spec_);
  }

 private:
  template <typename Item>
  void declare(std::vector<Item>& declared, std::string_view key) {
    for (const Node& item : items(field_[key])) {
      if (const auto name = text(&item))
        declared.push_back({.name = *name, .location = item.location});
    }
  }

  std::vector<NamedNode> of_inputs(const Node* map) const {
    return by_name(*this, map, names_of(spec_.inputs), "input");
  }
  std::vector<NamedNode> of_attributes(std::string_view key) const {
    return by_name(*this, field_[key], names_of(spec_.attributes), "attribute");
  }

  std::optional<Rule> expression(const Node* node) const {
    const auto written = text(node);
    return written ? read_expression(*this, spec_, *written, node->location) : std::nullopt;
  }

  Limits read_limits(const Node* node, std::string_view infinity) const {
    const auto written = text(node);
    if (!written) return {};
    Limits limits{.location = node->location};
    for (std::string_view piece : split(*written, ',')) {
      const bool exclusive = !piece.starts_with('=');
      piece = trim(piece.substr(exclusive ? 0 : 1));
      const bool is_number = std::isfinite(parse_float(piece).value_or(NAN));
      if (!is_number && lower_case(piece) != infinity) {
        diagnostics.error(node->location, "cannot read the bound '{}': expected a number or {}",
                          piece, infinity);
      }
      limits.each.push_back(
          is_number ? Limit{std::string(piece.substr(piece.starts_with('+') ? 1 : 0)), exclusive}
                    : Limit());
    }
    return limits;
  }

  // A map of min and max, or a list of two maps that hold one each.
  Range read_range(const Node& node) const {
    Range range;
    for (const Node& part : node.is_list() ? items(&node) : std::span(&node, 1)) {
      const Fields bounds = fields(&part, {"min", "max"});
      if (bounds["min"] != nullptr) range.min = read_limits(bounds["min"], "ninf");
      if (bounds["max"] != nullptr) range.max = read_limits(bounds["max"], "pinf");
    }
    return range;
  }

  void add_limit(const std::string& subject, char side, const Limit& limit, Location location,
                 const std::string& loop = "") {
    if (limit.number.empty()) return;
    const std::string test =
        fmt::format("{} {}{} {}", subject, side, limit.exclusive ? "" : "=", limit.number);
    append(spec_.rules, attempt(location, "", [&] {
             return Rule{parse_expr(loop.empty() ? test : fmt::format("all({} {})", test, loop)),
                         location};
           }));
  }

  // An extent with one value goes into the shape, and other limits become rules.
  void limit_extents(const std::string& name, bool is_input, Shape& shape, const Range& range,
                     Location location) {
    if (range.size() > 1 && range.size() != shape.size()) {
      diagnostics.warn(
          location, "'{}' has rank {}, but {} bounds; assuming that they start at its first axis",
          name, shape.size(), range.size());
    }
    for (const auto& [side, limits] : {std::pair('>', &range.min), std::pair('<', &range.max)}) {
      const bool is_one_rule = is_input && shape.size() > 1 && limits->is_uniform() &&
                               (limits->each.size() == 1 || limits->each.size() == shape.size());
      if (is_one_rule)
        add_limit("extent", side, limits->at(0), limits->location,
                  fmt::format("for extent in {}", quote_name(name)));
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (const auto exact = range.exact(axis); exact && *exact >= 0) {
          shape[axis] = fixed_extent(*exact);
        } else if (!is_one_rule) {
          add_limit(fmt::format(fmt::runtime(is_input ? "{}[{}]" : "dim({}, {})"), quote_name(name),
                                axis),
                    side, limits->at(axis), limits->location);
        }
      }
    }
  }

  void read_input_shapes() {
    for (const NamedNode& rank : of_inputs(field_["input_dims"])) {
      if (const auto count = integer(&rank.value, 0, kHighestRank))
        spec_.inputs[rank.position].forms[0].shape = Shape(*count);
    }
    for (const NamedNode& limits : of_inputs(field_["input_dim_range"])) {
      TensorSpec& input = spec_.inputs[limits.position];
      const Range range = read_range(limits.value);
      std::optional<Shape>& shape = input.forms[0].shape;
      if (!shape) shape = Shape(std::min<std::size_t>(range.size(), kHighestRank));
      limit_extents(input.name, true, *shape, range, limits.location);
    }
  }

  // A map of labelled combinations, or a list of such maps.
  void read_combinations() {
    const Node* node = field_["supported_input_types"];
    if (node == nullptr) return;
    for (const Node& group : node->is_list() ? items(node) : std::span(node, 1)) {
      for (const Entry& labelled : entries(&group)) {
        Combination& combination = spec_.combinations.emplace_back();
        for (const NamedNode& type : of_inputs(&labelled.value)) {
          if (const auto found = dtype(&type.value))
            combination.push_back(
                {spec_.inputs[type.position].name, *found, Format::linear, type.location});
        }
      }
    }
  }

  void read_attribute_types() {
    std::vector<bool> is_typed(spec_.attributes.size());
    for (AttributeSpec& attribute : spec_.attributes) {
      attribute.dtype = DType::float32;
      attribute.optional = true;
    }
    for (const auto& [position, value, location] : of_attributes("attribute_types")) {
      is_typed[position] = true;
      if (const auto type = text(&value))
        attribute_type(*type, value.location, "char", spec_.attributes[position]);
    }
    for (std::size_t i = 0; i < is_typed.size(); ++i) {
      if (!is_typed[i])
        diagnostics.error(spec_.attributes[i].location,
                          "attribute '{}' needs an entry in 'attribute_types'",
                          spec_.attributes[i].name);
    }
    // As a map, so that a stray name is treated as everywhere else.
    Node required{Node::Kind::map};
    for (const Node& item : items(field_["attributes_required"])) {
      if (const auto name = text(&item)) required.entries.push_back({*name, {}, item.location});
    }
    for (const NamedNode& name : by_name(*this, &required, names_of(spec_.attributes), "attribute"))
      spec_.attributes[name.position].optional = false;
  }

  void read_attribute_shapes() {
    struct Size {
      std::optional<std::int64_t> length;
      std::optional<std::int64_t> rank;
      Range range;
      Location location;
    };
    std::vector<Size> sizes(spec_.attributes.size());
    for (const NamedNode& length : of_attributes("attribute_length"))
      sizes[length.position].length = integer(&length.value, -1, std::numeric_limits<int>::max());
    for (const NamedNode& range : of_attributes("attribute_dim_range")) {
      sizes[range.position].range = read_range(range.value);
      sizes[range.position].location = range.location;
    }
    for (const NamedNode& rank : of_attributes("attribute_dims")) {
      Size& size = sizes[rank.position];
      size.rank = integer(&rank.value, 0, kHighestRank);
      const bool means_length =
          size.rank > 1 && (size.length == size.rank ||
                            (size.range.size() == 1 && size.range.exact(0) == size.rank));
      if (!means_length) continue;
      diagnostics.warn(rank.location,
                       "'attribute_dims' gives a rank; assuming that here it is the length of '{}'",
                       spec_.attributes[rank.position].name);
      size.length = std::exchange(size.rank, 1);
    }

    for (std::size_t i = 0; i < sizes.size(); ++i) {
      AttributeSpec& attribute = spec_.attributes[i];
      const auto& [length, rank, range, location] = sizes[i];
      if (!attribute.dtype) continue;
      Shape shape(std::max<std::int64_t>(rank.value_or(1), 1));
      if (shape.size() == 1) {
        // Given only as rank 1, an integer is a setting and a float is a vector of weights.
        const bool is_single = length             ? length == 1
                               : range.size() > 0 ? range.exact(0) == 1
                                                  : rank != 1 || attribute.is_integer();
        if (is_single) continue;
        if (length && *length >= 0) shape[0] = fixed_extent(*length);
      }
      limit_extents(attribute.name, false, shape, range, location);
      attribute.shape = shape;
    }
  }

  void read_options(const Node& node, AttributeSpec& attribute) {
    if (!node.is_map()) {
      for (const Node& item : items(&node)) append(attribute.values, element(&item, attribute));
      return;
    }
    const Fields options = fields(&node, {"min", "max", "from_shape"});
    attribute.from_shape = expression(options["from_shape"]);
    Limits min = read_limits(options["min"], "ninf");
    if (attribute.is_integer() && min.each == std::vector<Limit>{{"1", true}}) {
      diagnostics.warn(
          min.location,
          "without '=', this bound rules out 1 for '{}'; assuming that \"=1\" is meant",
          attribute.name);
      min.each[0].exclusive = false;
    }
    attribute.min = limit_values(attribute, '>', min);
    attribute.max = limit_values(attribute, '<', read_limits(options["max"], "pinf"));
  }

  // One limit for all elements is the attribute's bound, and separate ones become rules.
  std::optional<Bound> limit_values(const AttributeSpec& attribute, char side,
                                    const Limits& limits) {
    if (!limits.is_uniform()) {
      for (std::size_t i = 0; i < limits.each.size(); ++i)
        add_limit(fmt::format("{}[{}]", quote_name(attribute.name), i), side, limits.each[i],
                  limits.location);
      return std::nullopt;
    }
    const Node number{Node::Kind::scalar, limits.at(0).number, {}, {}, limits.location};
    const auto bound = number.text.empty() ? std::nullopt : element(&number, attribute);
    if (!bound) return std::nullopt;
    return Bound{*bound, limits.at(0).exclusive};
  }

  std::string without_typographic_quotes(std::string written, Location location) const {
    for (const std::string_view quote : {"\u201C", "\u201D"}) {
      const std::size_t at = written.find(quote);
      if (at == std::string::npos) continue;
      written.erase(at, quote.size());
      diagnostics.warn(
          location, "typographic quotes are part of the value; assuming that plain ones are meant");
    }
    return written;
  }

  void read_output_shapes() {
    for (const auto& [position, value, location] :
         by_name(*this, field_["output_dims"], names_of(spec_.outputs), "output")) {
      Shape& shape = spec_.outputs[position].forms[0].shape.emplace();
      spec_.outputs[position].forms[0].location = value.location;
      const std::string written =
          without_typographic_quotes(text(&value).value_or(""), value.location);
      for (const std::string_view piece : split(written, ',')) {
        const auto extent = parse_int(piece) == -1
                                ? std::nullopt
                                : read_expression(*this, spec_, piece, value.location);
        shape.push_back(extent ? Extent{Extent::Kind::value, extent->expr, value.location}
                               : Extent());
      }
    }
    for (const TensorSpec& output : spec_.outputs) {
      if (output.forms[0].shape) continue;
      diagnostics.warn(
          output.location,
          "output '{}' has no 'output_dims'; assuming that the plugin's code gives its shape",
          output.name);
    }
  }

  // By convention, `type_id` holds the TensorRT DataType of the tensors.
  void check_type_ids() const {
    constexpr std::array<std::pair<int, DType>, 5> kTypeIds = {{{0, DType::float32},
                                                                {1, DType::float16},
                                                                {2, DType::int8},
                                                                {3, DType::int32},
                                                                {7, DType::bfloat16}}};
    const AttributeSpec* attribute = find_named(spec_.attributes, "type_id");
    if (attribute == nullptr || spec_.combinations.empty()) return;
    for (const std::pair<int, DType>& id : kTypeIds) {
      const auto has_type = [&](const Combination& types) {
        return std::ranges::count(types, id.second, &TensorType::dtype) > 0;
      };
      if (std::ranges::count(attribute->values, Attribute(id.first)) == 0 ||
          std::ranges::any_of(spec_.combinations, has_type))
        continue;
      diagnostics.warn(attribute->location,
                       "'type_id' allows {} ({}), which no combination has; assuming that the "
                       "combinations are right",
                       id.first, to_string(id.second));
    }
  }

  OpSpec spec_;
  Fields field_;
};

}  // namespace
}  // namespace plugin_config

std::vector<OpSpec> read_plugin_config(const yaml::Node& root, Diagnostics& diagnostics) {
  const YamlReader reader(diagnostics, Severity::warning);
  const Fields field = reader.fields(&root, {"name", "interface", "versions"});
  reader.require(field, {"name", "versions"}, "a PluginConfig file", root.location);
  OpSpec common{.name = reader.text(field["name"]).value_or("?"),
                .interface = reader.interface(field["interface"])};
  std::vector<OpSpec> specs;
  for (const yaml::Entry& version : reader.entries(field["versions"])) {
    common.version = version.key;
    common.location = version.location;
    specs.push_back(plugin_config::VersionReader(reader, version.value, common).read());
  }
  const auto is_tested = [](const OpSpec& spec) { return !spec.tests.configs.empty(); };
  for (const OpSpec& spec : specs) {
    if (is_tested(spec) || std::ranges::none_of(specs, is_tested)) continue;
    diagnostics.warn(
        spec.location,
        "version {} has no configs, though another has; assuming that it is not to be tested",
        spec.version);
  }
  return specs;
}

}  // namespace opwright
