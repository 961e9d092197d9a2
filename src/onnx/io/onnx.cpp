#include "onnx/io/onnx.hpp"

#include <algorithm>
#include <array>
#include "spec/types.hpp"

namespace opwright::onnx {
namespace {

const std::string& name_at(const Names& names, std::size_t position) {
  static const std::string kNone;
  return position < names.size() ? names[position] : kNone;
}

Attribute& replace(Node& node, std::string_view name, Attribute::Kind kind) {
  node.erase(name);
  return node.attributes.emplace_back(Attribute{.name = std::string(name), .kind = kind});
}

std::array<std::string, 3> function_key(const std::string& domain, const std::string& name,
                                        const std::string& overload) {
  return {is_same_domain(domain, "") ? "" : domain, name, overload};
}

struct TensorVisitor {
  void operator()(Tensor& tensor) const { visit(tensor); }
  void operator()(SparseTensor& sparse) const { each(sparse.values, sparse.indices); }
  void operator()(Node& node) const { each(node.attributes); }
  void operator()(Function& function) const { each(function.defaults, function.body); }
  void operator()(Graph& graph) const {
    each(graph.initializers, graph.sparse_initializers, graph.nodes);
  }
  void operator()(Attribute& attribute) const {
    each(attribute.tensor, attribute.tensors, attribute.sparse_tensor, attribute.sparse_tensors,
         attribute.graph, attribute.graphs);
  }
  template <typename T>
  void operator()(std::optional<T>& part) const {
    if (part) each(*part);
  }
  template <typename T>
  void operator()(std::vector<T>& parts) const {
    for (T& part : parts) each(part);
  }
  void each(auto&... parts) const { ((*this)(parts), ...); }

  const std::function<void(Tensor&)>& visit;
};

}  // namespace

std::string to_string(Type type) {
  if (const std::optional<DType> dtype = dtype_of(type)) return std::string(to_string(*dtype));
  static const std::map<int, std::string> kOthers = {
      {0, "an unknown type"}, {8, "string"}, {14, "complex64"}, {15, "complex128"}};
  const auto code = static_cast<int>(type);
  return kOthers.contains(code) ? kOthers.at(code) : "ONNX type " + std::to_string(code);
}

std::optional<DType> dtype_of(Type type) {
  for (std::size_t i = 0; i < dtype_names().size(); ++i) {
    if (type_of(static_cast<DType>(i)) == type) return static_cast<DType>(i);
  }
  return std::nullopt;
}

Type type_of(DType dtype) { return static_cast<Type>(onnx_type_code(dtype)); }

std::string to_string(Attribute::Kind kind) {
  constexpr std::array kNames = {"undefined",      "float",   "int",    "string",
                                 "tensor",         "graph",   "floats", "ints",
                                 "strings",        "tensors", "graphs", "sparse tensor",
                                 "sparse tensors", "type",    "types"};
  const auto index = static_cast<std::size_t>(kind);
  return kNames[index < kNames.size() ? index : 0];
}

bool Node::is(std::string_view op) const { return op_type == op && is_same_domain(domain, ""); }
const std::string& Node::input(std::size_t position) const { return name_at(inputs, position); }
const std::string& Node::output(std::size_t position) const { return name_at(outputs, position); }

bool Node::has_references() const {
  return std::ranges::any_of(
      attributes, [](const Attribute& attribute) { return !attribute.reference.empty(); });
}

bool Node::has_subgraphs() const {
  return std::ranges::any_of(attributes, [](const Attribute& attribute) {
    return attribute.graph || !attribute.graphs.empty();
  });
}

const Attribute* Node::find(std::string_view attribute) const {
  const auto found = std::ranges::find(attributes, attribute, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

// A writer of proto3 leaves zeros out, so an attribute with no value holds zero.
std::int64_t Node::integer(std::string_view attribute, std::int64_t otherwise) const {
  const Attribute* found = find(attribute);
  return found == nullptr ? otherwise : found->integer.value_or(0);
}

float Node::real(std::string_view attribute, float otherwise) const {
  const Attribute* found = find(attribute);
  return found == nullptr ? otherwise : found->real.value_or(0);
}

std::string Node::string(std::string_view attribute, std::string_view otherwise) const {
  const Attribute* found = find(attribute);
  return found == nullptr ? std::string(otherwise) : found->string.value_or("");
}

Ints Node::integers(std::string_view attribute, Ints otherwise) const {
  const Attribute* found = find(attribute);
  if (found == nullptr) return otherwise;
  return found->integers;
}

Node& Node::set_integer(std::string_view attribute, std::int64_t value) {
  replace(*this, attribute, Attribute::Kind::integer).integer = value;
  return *this;
}

Node& Node::set_real(std::string_view attribute, float value) {
  replace(*this, attribute, Attribute::Kind::real).real = value;
  return *this;
}

Node& Node::set_string(std::string_view attribute, std::string value) {
  replace(*this, attribute, Attribute::Kind::string).string = std::move(value);
  return *this;
}

Node& Node::set_integers(std::string_view attribute, Ints values) {
  replace(*this, attribute, Attribute::Kind::integers).integers = std::move(values);
  return *this;
}

Node& Node::set_tensor(std::string_view attribute, Tensor value) {
  replace(*this, attribute, Attribute::Kind::tensor).tensor = std::move(value);
  return *this;
}

void Node::erase(std::string_view attribute) {
  std::erase_if(attributes, [&](const Attribute& other) { return other.name == attribute; });
}

const std::string& label_of(const Node& node) {
  return node.name.empty() ? node.output() : node.name;
}

bool is_same_domain(std::string_view a, std::string_view b) {
  const auto is_default = [](std::string_view name) { return name.empty() || name == "ai.onnx"; };
  return a == b || (is_default(a) && is_default(b));
}

std::int64_t version_of(const std::vector<Opset>& opsets, std::string_view domain) {
  for (const Opset& opset : opsets) {
    if (is_same_domain(opset.domain, domain)) return opset.version;
  }
  return 0;
}

const Function* Model::function_for(const Node& node) const {
  if (function_index.empty()) return nullptr;
  const auto found = function_index.find(function_key(node.domain, node.op_type, node.overload));
  return found == function_index.end() ? nullptr : &functions[found->second];
}

void Model::index_functions() {
  function_index.clear();
  for (std::size_t i = 0; i < functions.size(); ++i) {
    const Function& function = functions[i];
    function_index.emplace(function_key(function.domain, function.name, function.overload), i);
  }
}

void for_each_tensor(Model& model, const std::function<void(Tensor&)>& visit) {
  TensorVisitor{visit}.each(model.graph, model.functions);
}

}  // namespace opwright::onnx
