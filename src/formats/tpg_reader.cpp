// The dialect of NVIDIA's TensorRT Plugin Generator.

#include <fmt/ranges.h>

#include "core/text.hpp"
#include "formats/dialects.hpp"
#include "formats/yaml_reader.hpp"

namespace opwright {
namespace {

using yaml::Entry;
using yaml::Node;

constexpr std::string_view kPlaceholder = "need_user_to_specify";

// TPG's code lacks float16:CHW16, but its manual has it.
bool is_tpg_format(const TensorType& type) {
  using enum Format;
  std::vector<Format> formats = {linear};
  if (type.dtype == DType::float32) formats = {linear, chw32};
  if (type.dtype == DType::float16) formats = {linear, chw2, chw4, chw16, hwc8, hwc16, dhwc8};
  if (type.dtype == DType::int8) formats = {linear, chw4, chw32};
  return std::ranges::count(formats, type.format) > 0;
}

class TpgReader : YamlReader {
 public:
  explicit TpgReader(Diagnostics& diagnostics) : YamlReader(diagnostics, Severity::warning) {}

  std::vector<OpSpec> read(const Node& root) const {
    std::vector<OpSpec> specs;
    for (const Entry& entry : entries(&root)) specs.push_back(read_operator(entry));
    return specs;
  }

 private:
  OpSpec read_operator(const Entry& block) const {
    const Fields field = fields(&block.value, {"plugin_type", "inputs", "outputs",
                                               "support_format_combination", "attributes"});
    require(field, {"plugin_type", "inputs", "outputs", "support_format_combination"},
            fmt::format("operator '{}'", block.key), block.location);
    OpSpec spec{.name = block.key,
                .interface = interface(field["plugin_type"]),
                .location = block.location};
    for (const Entry& entry : entries(field["inputs"])) spec.inputs.push_back(read_tensor(entry));
    for (const Entry& entry : entries(field["outputs"])) {
      TensorSpec& output = spec.outputs.emplace_back(read_tensor(entry));
      if (find_named(spec.inputs, output.name) == nullptr) continue;
      output.name += "_out";
      diagnostics.warn(entry.location, "an input is named '{}' too; assuming the name '{}'",
                       entry.key, output.name);
    }
    for (const Entry& entry : entries(field["attributes"]))
      spec.attributes.push_back(read_attribute(entry));
    for (const Node& item : items(field["support_format_combination"]))
      append(spec.combinations, read_combination(item, spec));
    if (spec.interface == "IPluginV2IOExt") name_the_batch(spec);
    return spec;
  }

  // The text of a node, unless it is the placeholder that `trtpg extract` writes.
  std::optional<std::string> filled_in(const Node* node, std::string_view assumed) const {
    std::optional<std::string> written = text(node);
    if (written != kPlaceholder) return written;
    diagnostics.warn(node->location, "'{}' has not been filled in; assuming {}", kPlaceholder,
                     assumed);
    return std::nullopt;
  }

  TensorSpec read_tensor(const Entry& entry) const {
    const Fields field = fields(&entry.value, {"shape"});
    require(field, {"shape"}, fmt::format("tensor '{}'", entry.key), entry.location);
    TensorSpec tensor{.name = entry.key, .location = entry.location};
    const auto written = filled_in(field["shape"], "any shape");
    if (!written) return tensor;
    Form& form = tensor.forms[0];
    form.location = field["shape"]->location;
    Shape& shape = form.shape.emplace();
    const std::string lower = lower_case(*written);
    for (const std::string_view piece : split(lower, 'x')) {
      const std::int64_t extent = parse_int(piece).value_or(-2);
      if (extent < -1)
        diagnostics.error(form.location, "cannot read the shape '{}': write it as -1x3x224x224",
                          *written);
      shape.push_back(extent < 0 ? Extent{.location = form.location}
                                 : Extent{Extent::Kind::value, {.literal = extent}, form.location});
    }
    return tensor;
  }

  // The implicit batch of IPluginV2IOExt is one extent that all tensors share.
  void name_the_batch(OpSpec& spec) const {
    std::string name = "batch";
    while (find_named(spec.inputs, name) != nullptr || find_named(spec.attributes, name) != nullptr)
      name += '_';
    bool is_bound = false;
    for (std::vector<TensorSpec>* tensors : {&spec.inputs, &spec.outputs}) {
      for (TensorSpec& tensor : *tensors) {
        std::optional<Shape>& shape = tensor.forms[0].shape;
        if (!shape) continue;
        if (shape->empty() || shape->front().kind != Extent::Kind::any) {
          diagnostics.error(tensor.forms[0].location,
                            "with IPluginV2IOExt, the first extent is the batch and must be -1");
        } else if (is_bound |= tensors == &spec.inputs; is_bound) {
          shape->front() = {Extent::Kind::value, {Expr::Kind::name, name}, shape->front().location};
        }
      }
    }
  }

  std::optional<Combination> read_combination(const Node& node, const OpSpec& spec) const {
    const auto written = filled_in(&node, "any types");
    if (!written) return std::nullopt;
    std::vector<std::string> names = names_of(spec.inputs);
    for (const TensorSpec& output : spec.outputs) names.push_back(output.name);
    const std::vector<std::string_view> pieces = split(*written, '+');
    if (pieces.size() != names.size()) {
      diagnostics.error(node.location, "this combination has {}, but there are {}: {}",
                        counted(pieces.size(), "type"), counted(names.size(), "tensor"),
                        fmt::join(names, ", "));
      return std::nullopt;
    }
    Combination combination;
    for (std::size_t i = 0; i < names.size(); ++i) {
      const auto type = tensor_type(names[i], pieces[i], node.location);
      if (type && !is_tpg_format(*type))
        diagnostics.warn(node.location, "TPG does not allow '{}'; assuming that the kernel does",
                         pieces[i]);
      append(combination, type);
    }
    return combination;
  }

  AttributeSpec read_attribute(const Entry& entry) const {
    const Fields field = fields(&entry.value, {"datatype", "default_value"});
    require(field, {"datatype"}, fmt::format("attribute '{}'", entry.key), entry.location);
    AttributeSpec attribute{.name = entry.key, .location = entry.location};
    const auto written = text(field["datatype"]);
    if (!written) return attribute;

    const Location location = field["datatype"]->location;
    const std::size_t bracket = std::min(written->find('['), written->size());
    const std::string_view size = std::string_view(*written).substr(bracket);
    const bool has_size = size.ends_with(']') && parse_int(size.substr(1, size.size() - 2)) >= 0;
    if (!size.empty() && size != "[]" && !has_size)
      diagnostics.error(location, "cannot read '{}': write it as int32, int32[] or int32[2]",
                        *written);
    if (!attribute_type(written->substr(0, bracket), location, "char", attribute)) return attribute;
    if (attribute.dtype && !size.empty()) attribute.shape = Shape(1);
    // TPG never enforces the size, and its own sample gives a wrong one.
    if (has_size) attribute.doc = fmt::format("Declared as {}.", *written);
    attribute.default_value = read_default(field["default_value"], attribute);
    return attribute;
  }

  // Without one, the value is zero or empty.
  std::optional<Attribute> read_default(const Node* node, const AttributeSpec& attribute) const {
    if (!attribute.dtype) {
      std::string letters;
      for (const Node& item : items(node)) letters += text(&item).value_or("");
      return letters;
    }
    const Node zero{Node::Kind::scalar, attribute.shape ? "" : "0"};
    return value(node != nullptr && !node->is_null() ? node : &zero, attribute);
  }
};

}  // namespace

std::vector<OpSpec> read_tpg(const yaml::Node& root, Diagnostics& diagnostics) {
  return TpgReader(diagnostics).read(root);
}

}  // namespace opwright
