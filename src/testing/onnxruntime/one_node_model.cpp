#include "testing/onnxruntime/one_node_model.hpp"

#include "hosts/onnxruntime/domain.hpp"
#include "hosts/onnxruntime/runtime.hpp"
#include "onnx/io/encoding.hpp"

namespace opwright::onnxruntime {
namespace {

constexpr std::int64_t kIrVersion = 10;
constexpr std::int64_t kStandardOpset = 21;

void add_attribute(onnx::Node& node, const std::string& name, const Attribute& attribute) {
  const Attribute::Value& value = attribute.value();
  const onnx::Ints dims(attribute.shape().begin(), attribute.shape().end());
  if (const auto* integer = std::get_if<std::int64_t>(&value)) node.set_integer(name, *integer);
  if (const auto* real = std::get_if<double>(&value))
    node.set_real(name, static_cast<float>(*real));
  if (const auto* text = std::get_if<std::string>(&value)) node.set_string(name, *text);
  if (const auto* texts = std::get_if<std::vector<std::string>>(&value))
    node.attributes.push_back(
        {.name = name, .kind = onnx::Attribute::Kind::strings, .strings = *texts});
  if (const auto* integers = std::get_if<onnx::Ints>(&value)) {
    dims.size() == 1
        ? node.set_integers(name, *integers)
        : node.set_tensor(name, {.type = onnx::Type::int64, .dims = dims, .int64_data = *integers});
  }
  if (const auto* reals = std::get_if<std::vector<double>>(&value)) {
    const std::vector<float> rounded(reals->begin(), reals->end());
    if (dims.size() == 1) {
      node.attributes.push_back(
          {.name = name, .kind = onnx::Attribute::Kind::reals, .reals = rounded});
    } else {
      node.set_tensor(name, {.type = onnx::Type::float32, .dims = dims, .float_data = rounded});
    }
  }
}

// A node's inputs or outputs, and the graph's.
void add_ports(const std::vector<TensorSpec>& tensors,
               const std::vector<std::optional<TensorDesc>>& descs, onnx::Names& names,
               std::vector<onnx::ValueInfo>& values) {
  for (std::size_t i = 0; i < descs.size(); ++i) {
    const std::optional<TensorDesc>& desc = descs[i];
    if (!desc) continue;
    names.resize(i);  // An empty name holds the place of one that is left out.
    names.push_back(tensors[i].name);
    onnx::TensorShape shape;
    for (const std::int64_t extent : desc->shape)
      shape.dims.push_back({.value = extent < 0 ? std::nullopt : std::optional(extent)});
    const onnx::TensorType type{.element = static_cast<onnx::Type>(to_onnx(desc->dtype)),
                                .shape = shape};
    values.push_back({.name = names.back(), .type = onnx::ValueType{.tensor = type}});
  }
}

}  // namespace

std::string one_node_model(const OpSpec& spec, Call call) {
  for (const SizedAxis& sized : call.sized_axes) {
    if (std::optional<TensorDesc>& desc = call.outputs[sized.output]) desc->shape[sized.axis] = -1;
  }
  onnx::Graph graph{.name = "case"};
  onnx::Node node{.op_type = spec.name, .domain = domain_of(spec)};
  for (const auto& [name, attribute] : call.attributes) add_attribute(node, name, attribute);
  add_ports(spec.inputs, call.inputs, node.inputs, graph.inputs);
  add_ports(spec.outputs, call.outputs, node.outputs, graph.outputs);
  graph.nodes.push_back(node);
  onnx::Model model{.ir_version = kIrVersion, .graph = graph};
  model.opsets.push_back({.version = kStandardOpset});
  if (!node.domain.empty()) model.opsets.push_back({.domain = node.domain, .version = 1});
  return onnx::encode(model);
}

}  // namespace opwright::onnxruntime
