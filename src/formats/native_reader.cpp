#include "core/text.hpp"
#include "formats/dialects.hpp"
#include "formats/yaml_reader.hpp"

namespace opwright {
namespace {

using yaml::Entry;
using yaml::Node;

std::vector<std::string> with_form_keys(std::vector<std::string> keys) {
  keys.insert(keys.end(), {"like", "shape", "formats", "channel_axis"});
  return keys;
}

class NativeReader : YamlReader {
 public:
  explicit NativeReader(Diagnostics& diagnostics) : YamlReader(diagnostics, Severity::error) {}

  std::vector<OpSpec> read(const Node& root) const {
    if (const Node* revision = root.find("opwright");
        revision != nullptr && parse_int(revision->text) != kNativeRevision) {
      diagnostics.error(revision->location,
                        "this opwright reads revision {} of the spec language, not '{}'",
                        kNativeRevision, revision->text);
      return {};
    }
    if (root.find("operators") == nullptr) return {read_operator(root)};
    std::vector<OpSpec> specs;
    for (const Node& item : items(fields(&root, {"opwright", "operators"})["operators"]))
      specs.push_back(read_operator(item));
    return specs;
  }

 private:
  OpSpec read_operator(const Node& node) const {
    const Fields field =
        fields(&node, {"opwright", "name", "doc", "version", "namespace", "domain", "interface",
                       "kernel", "batch", "types", "inputs", "shape_inputs", "outputs",
                       "combinations", "attributes", "require", "triton", "tests"});
    require(field, {"name"}, "an operator", node.location);
    OpSpec spec{
        .name = text(field["name"]).value_or("?"),
        .doc = text(field["doc"]).value_or(""),
        .version = text(field["version"]).value_or("1"),
        .name_space = text(field["namespace"]).value_or(""),
        .domain = text(field["domain"]).value_or(""),
        .interface = interface(field["interface"]),
        .kernel = text(field["kernel"]).value_or(""),
        .batch = text(field["batch"]).value_or(""),
        .location = (field["name"] != nullptr ? field["name"] : &node)->location,
    };
    for (const Entry& entry : entries(field["types"]))
      spec.types.push_back({entry.key, read_dtypes(entry.value), entry.location});
    for (const Entry& entry : entries(field["inputs"]))
      spec.inputs.push_back(read_tensor(entry, spec));
    for (const Entry& entry : entries(field["outputs"]))
      spec.outputs.push_back(read_tensor(entry, spec));
    for (const Node& item : items(field["combinations"]))
      spec.combinations.push_back(read_combination(&item));
    for (const Entry& entry : entries(field["attributes"]))
      spec.attributes.push_back(read_attribute(entry, {"default", "from_shape", "optional"}));
    for (const Entry& entry : entries(field["shape_inputs"]))
      spec.attributes.emplace_back(read_attribute(entry, {})).is_shape_input = true;
    for (const Node& item : items(field["require"])) append(spec.rules, read_rule(&item));
    if (const Node* triton = field["triton"]) spec.triton = read_triton(*triton);
    spec.tests = read_tests(field["tests"], spec);
    return spec;
  }

  template <typename Parse>
  auto parsed(const Node* node, Parse parse) const -> std::optional<decltype(parse(""))> {
    const auto written = text(node);
    if (!written) return std::nullopt;
    const bool is_cut = std::ranges::count(*written, '(') != std::ranges::count(*written, ')');
    const auto context = fmt::format(
        "cannot read '{}'{}: ", *written,
        is_cut ? " (inside [ ] or { }, a comma needs quotes around the expression)" : "");
    return attempt(node->location, context, [&] { return parse(*written); });
  }

  std::optional<Rule> read_rule(const Node* node) const {
    std::optional<Expr> expr = parsed(node, parse_expr);
    if (!expr) return std::nullopt;
    return Rule{std::move(*expr), node->location};
  }

  std::optional<Shape> read_shape(const Node* node) const {
    if (node == nullptr) return std::nullopt;
    if (!node->is_list()) {
      diagnostics.error(node->location, "a shape is a list, such as [N, C, H, W]");
      return std::nullopt;
    }
    Shape shape;
    for (const Node& item : items(node)) {
      shape.push_back(parsed(&item, parse_extent).value_or(Extent()));
      shape.back().location = item.location;
    }
    return shape;
  }

  std::vector<DType> read_dtypes(const Node& node) const {
    std::vector<DType> dtypes;
    const auto listed = items(&node);
    if (listed.empty()) diagnostics.error(node.location, "expected at least one type");
    for (const Node& item : listed) append(dtypes, dtype(&item));
    return dtypes;
  }

  // An alternative starts from what its tensor says, and `like` stands for all the rest.
  Form read_form(const Fields& field, Form form, Location location) const {
    form.location = location;
    form.when = read_rule(field["when"]);
    if (const Node* like = field["like"]) {
      for (const char* key : {"shape", "formats", "channel_axis"}) {
        if (field[key] != nullptr)
          diagnostics.error(field[key]->location, "'{}' cannot stand beside 'like', which gives it",
                            key);
      }
      return {.when = form.when, .like = text(like).value_or(""), .location = like->location};
    }
    if (field["shape"] != nullptr) {
      form.like.clear();
      form.shape = read_shape(field["shape"]);
    }
    std::vector<Format> formats;
    for (const Node& item : items(field["formats"])) {
      if (const auto name = text(&item)) append(formats, format(*name, item.location));
    }
    if (!formats.empty()) form.formats = formats;
    form.channel_axis = integer(field["channel_axis"], 0, kHighestRank).value_or(form.channel_axis);
    return form;
  }

  TensorSpec read_tensor(const Entry& entry, const OpSpec& spec) const {
    const Fields field =
        fields(&entry.value, with_form_keys({"doc", "type", "one_of", "optional", "in_place",
                                             "variadic", "at_most", "type_from", "as"}));
    TensorSpec tensor{
        .name = entry.key,
        .doc = text(field["doc"]).value_or(""),
        .forms = {read_form(field, {}, entry.location)},
        .optional = flag(field["optional"]),
        .in_place = text(field["in_place"]).value_or(""),
        .variadic = flag(field["variadic"]),
        .at_most = read_rule(field["at_most"]),
        .type_from = text(field["type_from"]).value_or(""),
        .member = text(field["as"]).value_or(""),
        .location = entry.location,
    };
    if (const Node* type = field["type"]) read_type(*type, spec, tensor);
    if (const Node* one_of = field["one_of"]) {
      const Form common = tensor.forms.front();
      const auto alternatives = items(one_of);
      if (alternatives.empty())
        diagnostics.error(one_of->location, "'one_of' needs at least one alternative");
      else
        tensor.forms.clear();
      for (const Node& item : alternatives)
        tensor.forms.push_back(
            read_form(fields(&item, with_form_keys({"when"})), common, item.location));
    }
    return tensor;
  }

  void read_type(const Node& node, const OpSpec& spec, TensorSpec& tensor) const {
    if (!node.is_scalar() || parse_dtype(lower_case(node.text))) {
      tensor.dtypes = read_dtypes(node);
      return;
    }
    std::vector<std::string> names = names_of(spec.types);
    if (std::ranges::count(names, node.text) > 0) {
      tensor.type_variable = node.text;
      return;
    }
    names.insert(names.end(), dtype_names().begin(), dtype_names().end());
    diagnostics.error(node.location, "unknown type '{}'{}", node.text,
                      suggestion(node.text, names));
  }

  Combination read_combination(const Node* node) const {
    Combination combination;
    for (const Entry& entry : entries(node)) {
      if (const auto written = text(&entry.value))
        append(combination, tensor_type(entry.key, *written, entry.location));
    }
    return combination;
  }

  std::optional<Bound> read_bound(const Fields& field, const char* inclusive, const char* exclusive,
                                  const AttributeSpec& attribute) const {
    const bool is_exclusive = field[exclusive] != nullptr;
    if (is_exclusive && field[inclusive] != nullptr)
      diagnostics.error(field[exclusive]->location, "give '{}' or '{}', not both", inclusive,
                        exclusive);
    const auto bound = element(field[is_exclusive ? exclusive : inclusive], attribute);
    if (!bound) return std::nullopt;
    return Bound{*bound, is_exclusive};
  }

  Dims read_dims(const Node* node) const {
    Dims dims;
    for (const Node& item : items(node)) dims.push_back(extent(&item));
    return dims;
  }

  // A scalar, a list, or {shape, value} for a tensor.
  std::optional<Attribute> read_value(const Node* node, const AttributeSpec& attribute) const {
    if (node == nullptr || !node->is_map()) return value(node, attribute);
    const Fields field = fields(node, {"shape", "value"});
    require(field, {"shape", "value"}, "a tensor", node->location);
    return value(field["value"], attribute, read_dims(field["shape"]));
  }

  AttributeSpec read_attribute(const Entry& entry, std::vector<std::string> keys) const {
    keys.insert(keys.begin(),
                {"doc", "type", "shape", "min", "max", "above", "below", "values", "as"});
    const Fields field = fields(&entry.value, keys);
    require(field, {"type"}, fmt::format("attribute '{}'", entry.key), entry.location);
    AttributeSpec attribute{
        .name = entry.key,
        .doc = text(field["doc"]).value_or(""),
        .dtype = DType::int64,
        .shape = read_shape(field["shape"]),
        .from_shape = read_rule(field["from_shape"]),
        .optional = flag(field["optional"]),
        .member = text(field["as"]).value_or(""),
        .location = entry.location,
    };
    const auto type = text(field["type"]);
    if (!type || !attribute_type(*type, field["type"]->location, "string", attribute))
      return attribute;
    attribute.min = read_bound(field, "min", "above", attribute);
    attribute.max = read_bound(field, "max", "below", attribute);
    for (const Node& item : items(field["values"]))
      append(attribute.values, element(&item, attribute));
    attribute.default_value = read_value(field["default"], attribute);
    return attribute;
  }

  TritonKernel read_triton(const Node& node) const {
    const Fields field =
        fields(&node, {"file", "function", "grid", "arguments", "specialize", "configs"});
    require(field, {"file", "function", "grid"}, "'triton'", node.location);
    TritonKernel kernel{.file = text(field["file"]).value_or(""),
                        .function = text(field["function"]).value_or(""),
                        .location = node.location};
    for (const Node& item : items(field["grid"])) append(kernel.grid, read_rule(&item));
    for (const Entry& entry : entries(field["arguments"])) {
      if (const auto rule = read_rule(&entry.value)) kernel.arguments.push_back({entry.key, *rule});
    }
    if (field["specialize"] == nullptr) kernel.specialized = names_of(kernel.arguments);
    for (const Node& item : items(field["specialize"])) append(kernel.specialized, text(&item));
    for (const Node& item : items(field["configs"])) {
      Attributes& config = kernel.configs.emplace_back();
      for (const Entry& entry : entries(&item))
        config[entry.key] = integer(&entry.value, INT32_MIN, INT32_MAX).value_or(1);
    }
    if (kernel.configs.empty()) kernel.configs.emplace_back();
    return kernel;
  }

  ConfigInput read_config_input(const Entry& entry) const {
    const Fields field = fields(&entry.value, {"shape", "value"});
    require(field, {"shape"}, fmt::format("input '{}' of a config", entry.key), entry.location);
    ConfigInput input{.name = entry.key,
                      .shape = read_shape(field["shape"]).value_or(Shape()),
                      .location = entry.location};
    // Integers are kept as such, since a double cannot hold every int64.
    const bool are_integers = std::ranges::all_of(
        items(field["value"]), [](const Node& item) { return parse_int(item.text).has_value(); });
    input.values = value(field["value"], {.name = entry.key,
                                          .dtype = are_integers ? DType::int64 : DType::float64,
                                          .shape = Shape{Extent()}});
    return input;
  }

  SpecTests read_tests(const Node* node, const OpSpec& spec) const {
    const Fields field = fields(node, {"tolerances", "golden_file", "reference_script", "configs"});
    SpecTests tests{.golden_file = text(field["golden_file"]).value_or(""),
                    .reference_script = text(field["reference_script"]).value_or("")};
    for (const Entry& entry : entries(field["tolerances"])) {
      const Fields limits = fields(&entry.value, {"absolute", "relative"});
      tests.tolerances.push_back(
          {entry.key == "default" ? std::nullopt : dtype(entry.key, entry.location),
           tolerance(limits["absolute"]), tolerance(limits["relative"])});
    }
    for (const Entry& entry : entries(field["configs"])) {
      const Fields parts = fields(&entry.value, {"types", "inputs", "attributes"});
      Config config{
          .name = entry.key, .types = read_combination(parts["types"]), .location = entry.location};
      for (const Entry& input : entries(parts["inputs"]))
        config.inputs.push_back(read_config_input(input));
      for (const Entry& setting : entries(parts["attributes"]))
        append(config.attributes, read_setting(setting, spec));
      tests.configs.push_back(std::move(config));
    }
    return tests;
  }

  std::optional<ConfigAttribute> read_setting(const Entry& entry, const OpSpec& spec) const {
    const AttributeSpec* attribute = find_named(spec.attributes, entry.key);
    if (attribute == nullptr) {
      diagnostics.error(entry.location, "there is no attribute '{}'{}", entry.key,
                        suggestion(entry.key, names_of(spec.attributes)));
      return std::nullopt;
    }
    ConfigAttribute setting{.name = entry.key, .location = entry.location};
    if (!entry.value.is_map() || entry.value.find("value") != nullptr) {
      append(setting.choices, read_value(&entry.value, *attribute));
      return setting;
    }
    const Fields field = fields(&entry.value, {"one_of", "shape"});
    const auto choices = items(field["one_of"]);
    if (choices.empty() == (field["shape"] == nullptr))
      diagnostics.error(entry.location, "give either 'one_of' or 'shape'");
    for (const Node& item : choices) append(setting.choices, read_value(&item, *attribute));
    setting.random_shape = read_dims(field["shape"]);
    return setting;
  }
};

}  // namespace

std::vector<OpSpec> read_native(const yaml::Node& root, Diagnostics& diagnostics) {
  return NativeReader(diagnostics).read(root);
}

}  // namespace opwright
