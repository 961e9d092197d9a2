#include "onnx/rewrite/own_nodes.hpp"

#include "onnx/infer/builtin_rule.hpp"
#include "onnx/io/standard.hpp"
#include "onnx/rewrite/rewrite.hpp"
#include "spec/node_names.hpp"
#include "spec/own_names.hpp"
#include "spec/plugin_fields.hpp"

namespace opwright::onnx {
namespace {

void set_default(Node& node, const AttributeSpec& field) {
  if (!field.default_value || node.find(field.name) != nullptr) return;
  const opwright::Attribute& value = *field.default_value;
  if (field.shape) {
    node.set_integers(field.name, value.as_ints());
  } else if (!field.dtype) {
    node.set_string(field.name, std::string(value.as_string()));
  } else if (field.is_integer()) {
    node.set_integer(field.name, value.as_int());
  } else {
    node.set_real(field.name, static_cast<float>(value.as_float()));
  }
}

void prepare_for_parser(Node& node, const OpSpec& spec) {
  // The parser passes a null tensor for an empty name.
  for (Names* names : {&node.inputs, &node.outputs}) {
    while (!names->empty() && names->back().empty()) names->pop_back();
  }
  node.set_string(kPluginNamespace, kOwnNamespace).set_string(kPluginVersion, spec.version);
  // It warns of each field that a node lacks.
  const OpSpec extras = extra_fields(spec);
  if (find_named(extras.attributes, kOutputCountField) != nullptr)
    node.set_integer(kOutputCountField, std::ssize(node.outputs));
  for (const OpSpec* owner : {&spec, &extras}) {
    for (const AttributeSpec& field : owner->attributes) set_default(node, field);
  }
}

}  // namespace

void prepare_own_node(Node& node, Runtime runtime) {
  const OpSpec* spec = builtin_spec(node);
  // A user's operator that names no domain is in ours too.
  if (spec == nullptr) return;
  // NVIDIA's names may also be a user's, whose plugin the node then asks for.
  if (has_nvidias_name(node) && node.string(kPluginNamespace, kOwnNamespace) != kOwnNamespace)
    return;
  node.op_type = node_name(*spec);
  if (runtime == Runtime::tensorrt) prepare_for_parser(node, *spec);
}

}  // namespace opwright::onnx
