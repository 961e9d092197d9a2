#include "model/rewrite.hpp"

namespace opwright::onnx {

Node& Rewrite::add_operator(std::string op_type, Names inputs, Names outputs,
                            std::string description) const {
  ++report.fused[std::move(description)];
  Node& node = editor.add(std::move(op_type), std::move(inputs), std::move(outputs));
  node.domain = kOwnDomain;
  return node;
}

void Rewrite::report_left(const Node& node, std::string reason) const {
  report.left[node.op_type + ": " + std::move(reason)].push_back(label_of(node));
}

void Rewrite::require_plain(const Node& node, std::size_t inputs) {
  require(!node.has_references(), "its attributes come from its function's caller");
  for (std::size_t i = 0; i < inputs; ++i) require(!node.input(i).empty(), "it lacks an input");
  require(!node.output().empty(), "it has no output");
}

void Rewrite::require_type(const std::string& name, bool integers) const {
  const Type type = editor.value(name).type;
  require(type != Type::unknown,
          "the model does not show its type; run ONNX's shape inference first");
  require(type == Type::float32 || type == Type::float16 || type == Type::bfloat16 ||
              (integers && (type == Type::int32 || type == Type::int64)),
          "opwright has no kernel for " + to_string(type));
}

Sizes Rewrite::require_shape(const std::string& name) const {
  const std::optional<Sizes>& shape = editor.value(name).shape;
  if (shape) return *shape;
  throw Unproved{"the model does not show its rank; run ONNX's shape inference first"};
}

}  // namespace opwright::onnx
