// The types, shapes and allowed values of a PluginConfig file's attributes.

#include <limits>

#include "formats/plugin_config.hpp"
#include "formats/plugin_config_ranges.hpp"

namespace opwright::plugin_config {
namespace {

using yaml::Node;

class AttributeReader : YamlReader {
 public:
  AttributeReader(const YamlReader& reader, const Fields& version, OpSpec& spec)
      : YamlReader(reader), field_(version), spec_(spec) {}

  void read() {
    read_types();
    read_shapes();
    for (const NamedNode& options : of_attributes("attribute_options"))
      read_options(options.value, spec_.attributes[options.position]);
  }

 private:
  std::vector<NamedNode> of_attributes(std::string_view key) const {
    return by_name(*this, field_[key], names_of(spec_.attributes), "attribute");
  }

  void read_types() {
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

  void read_shapes() {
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
      sizes[range.position].range = read_range(*this, range.value);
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
      limit_extents(*this, attribute.name, false, shape, range, location, spec_.rules);
      attribute.shape = shape;
    }
  }

  void read_options(const Node& node, AttributeSpec& attribute) {
    if (!node.is_map()) {
      for (const Node& item : items(&node)) append(attribute.values, element(&item, attribute));
      return;
    }
    const Fields options = fields(&node, {"min", "max", "from_shape"});
    attribute.from_shape = read_expression(*this, spec_, options["from_shape"]);
    Limits min = read_limits(*this, options["min"], "ninf");
    if (attribute.is_integer() && min.each == std::vector<Limit>{{"1", true}}) {
      diagnostics.warn(
          min.location,
          "without '=', this bound rules out 1 for '{}'; assuming that \"=1\" is meant",
          attribute.name);
      min.each[0].exclusive = false;
    }
    attribute.min = limit_values(*this, attribute, '>', min, spec_.rules);
    attribute.max = limit_values(*this, attribute, '<', read_limits(*this, options["max"], "pinf"),
                                 spec_.rules);
  }

  const Fields& field_;
  OpSpec& spec_;
};

}  // namespace

void read_attributes(const YamlReader& reader, const Fields& version, OpSpec& spec) {
  AttributeReader(reader, version, spec).read();
}

}  // namespace opwright::plugin_config
