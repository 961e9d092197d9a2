#include "onnx/rewrite/rewrite.hpp"

#include <algorithm>
#include <utility>

namespace opwright::onnx {

Node& Rewrite::add_operator(std::string op_type, Names inputs, Names outputs, Type type,
                            std::string description, const Ints& int32_outputs) const {
  constexpr std::int64_t kFirstWithCastLike = 15;
  ++fused[std::move(description)];
  Node& node = editor.add(std::move(op_type), std::move(inputs), std::move(outputs));
  node.domain = kOwnDomain;
  if (!is_in_function || (type == Type::unknown && opset < kFirstWithCastLike)) return node;
  // ONNX Runtime infers the types of a function's results without looking at custom operators. A
  // cast that changes nothing tells it, and it drops the cast once it has inlined the function.
  for (std::int64_t i = 0; i < std::ssize(node.outputs); ++i) {
    std::string& output = node.outputs[i];
    const Type wanted = std::ranges::count(int32_outputs, i) > 0 ? Type::int32 : type;
    const Names results = {std::exchange(output, editor.fresh_name(output + "_untyped"))};
    if (wanted == Type::unknown) {
      editor.add("CastLike", {output, node.input(0)}, results);
    } else {
      editor.add("Cast", {output}, results).set_integer("to", static_cast<std::int64_t>(wanted));
    }
  }
  return node;
}

void Rewrite::report_left(const Node& node, std::string reason) const {
  left.emplace(&node, std::move(reason));
}

void Rewrite::require_tensors(const Node& node, std::size_t inputs) {
  for (std::size_t i = 0; i < inputs; ++i) require(!node.input(i).empty(), "it lacks an input");
  require(!node.output().empty(), "it has no output");
}

void Rewrite::require_plain(const Node& node, std::size_t inputs) {
  require(!node.has_references(), "its attributes come from its function's caller");
  require_tensors(node, inputs);
}

Type Rewrite::require_type(const std::string& name, bool integers) const {
  const Type type = editor.value(name).type;
  require(!editor.value(name).type_varies, "its type differs between the calls of its function");
  require(type != Type::unknown, "the model does not show its type; declare it in value_info");
  require(type == Type::float32 || type == Type::float16 || type == Type::bfloat16 ||
              (integers && (type == Type::int32 || type == Type::int64)),
          "opwright has no kernel for " + to_string(type));
  return type;
}

SymbolicSizes Rewrite::require_shape(const std::string& name) const {
  const std::optional<SymbolicSizes>& shape = editor.value(name).shape;
  if (shape) return *shape;
  throw Unproved{why_no_rank(name, "its rank")};
}

std::string Rewrite::why_no_rank(const std::string& name, const std::string& what) const {
  return editor.value(name).rank_varies
             ? what + " may differ between runs or calls"
             : "the model does not show " + what + "; declare it in value_info";
}

}  // namespace opwright::onnx
