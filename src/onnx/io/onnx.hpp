// An ONNX model in memory. The structs have the names of onnx-ml.proto's messages, and only the
// fields that opwright looks at. Every other field, known today or not, is carried in `Message`.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "opwright/dtype.hpp"

namespace opwright::onnx {

using Ints = std::vector<std::int64_t>;
using Names = std::vector<std::string>;

struct Message {
  /// The fields that have no member, as the file spelt them.
  std::string other_fields;
  /// A bit for each field number that the file gave, so that an explicit zero is written back.
  std::uint32_t given_fields = 0;
};

/// TensorProto.DataType. A model may hold values that have no name here.
enum class Type : std::int32_t {
  unknown = 0,
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  bfloat16 = 16,
};

std::string to_string(Type type);
std::optional<DType> dtype_of(Type type);
Type type_of(DType dtype);

struct Entry : Message {
  std::string key;
  std::string value;
};

struct Tensor : Message {
  bool is_external() const { return data_location == 1; }

  std::string name;
  Type type = Type::unknown;
  Ints dims;
  std::string raw_data;
  std::vector<float> float_data;
  Ints int32_data;
  Ints int64_data;
  /// Holds uint32 too.
  Ints uint64_data;
  std::vector<Entry> external_data;
  std::int64_t data_location = 0;
};

struct SparseTensor : Message {
  std::optional<Tensor> values;
  std::optional<Tensor> indices;
};

struct Dimension : Message {
  std::optional<std::int64_t> value;
  std::string param;
};

struct TensorShape : Message {
  std::vector<Dimension> dims;
};

struct TensorType : Message {
  Type element = Type::unknown;
  std::optional<TensorShape> shape;
};

struct ValueType : Message {
  std::optional<TensorType> tensor;
};

struct ValueInfo : Message {
  std::string name;
  std::optional<ValueType> type;
};

struct Node;

struct Graph : Message {
  std::vector<Node> nodes;
  std::string name;
  std::vector<Tensor> initializers;
  std::vector<SparseTensor> sparse_initializers;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  std::vector<ValueInfo> value_info;
};

struct Attribute : Message {
  /// AttributeProto.AttributeType, which also has values that have no name here.
  enum class Kind : std::int32_t {
    real = 1,
    integer = 2,
    string = 3,
    tensor = 4,
    graph = 5,
    reals = 6,
    integers = 7,
    strings = 8,
  };

  std::string name;
  Kind kind{};
  std::optional<float> real;
  std::optional<std::int64_t> integer;
  std::optional<std::string> string;
  std::optional<Tensor> tensor;
  std::optional<Graph> graph;
  std::optional<SparseTensor> sparse_tensor;
  std::vector<float> reals;
  Ints integers;
  Names strings;
  std::vector<Tensor> tensors;
  std::vector<Graph> graphs;
  std::vector<SparseTensor> sparse_tensors;
  /// In a function: the caller's attribute that gives the value.
  std::string reference;
};

/// As ONNX spells it: "int", "floats", "tensor".
std::string to_string(Attribute::Kind kind);

struct Node : Message {
  /// Whether it is that operator of ONNX's own domain.
  bool is(std::string_view op) const;
  /// Empty if it is left out.
  const std::string& input(std::size_t position) const;
  const std::string& output(std::size_t position = 0) const;

  /// Whether any attribute takes its value from a function's caller.
  bool has_references() const;
  bool has_subgraphs() const;
  const Attribute* find(std::string_view attribute) const;
  std::int64_t integer(std::string_view attribute, std::int64_t otherwise) const;
  float real(std::string_view attribute, float otherwise) const;
  std::string string(std::string_view attribute, std::string_view otherwise) const;
  Ints integers(std::string_view attribute, Ints otherwise = {}) const;

  /// Each replaces any attribute of that name.
  Node& set_integer(std::string_view attribute, std::int64_t value);
  Node& set_real(std::string_view attribute, float value);
  Node& set_string(std::string_view attribute, std::string value);
  Node& set_integers(std::string_view attribute, Ints values);
  Node& set_tensor(std::string_view attribute, Tensor value);
  void erase(std::string_view attribute);

  Names inputs;
  Names outputs;
  std::string name;
  std::string op_type;
  std::string domain;
  std::string overload;
  std::vector<Attribute> attributes;
};

/// What messages call a node: its name, or else its first output's.
const std::string& label_of(const Node& node);

struct Opset : Message {
  std::string domain;
  std::int64_t version = 0;
};

/// ONNX's own domain has two spellings.
bool is_same_domain(std::string_view a, std::string_view b);
/// 0 if the domain is not imported.
std::int64_t version_of(const std::vector<Opset>& opsets, std::string_view domain);

struct Function : Message {
  std::string name;
  std::string domain;
  std::string overload;
  Names inputs;
  Names outputs;
  std::vector<Attribute> defaults;
  std::vector<Opset> opsets;
  /// Has only nodes and value_info.
  Graph body;
};

struct Model : Message {
  /// The function that `node` calls, or null.
  const Function* function_for(const Node& node) const;
  /// Must follow any change to which functions there are.
  void index_functions();

  std::int64_t ir_version = 0;
  std::optional<Graph> graph;
  std::vector<Opset> opsets;
  std::vector<Function> functions;
  Names training_info;
  /// Positions in `functions`, by domain, name and overload.
  std::map<std::array<std::string, 3>, std::size_t> function_index;
};

/// Calls `body` with each graph that the node's attributes hold.
template <typename SomeNode, typename Body>
void for_each_subgraph(SomeNode& node, const Body& body) {
  for (auto& attribute : node.attributes) {
    if (attribute.graph) body(*attribute.graph);
    for (auto& graph : attribute.graphs) body(graph);
  }
}

/// Calls `body` with a graph, and then with each graph within it, at any depth.
template <typename SomeGraph, typename Body>
void for_each_graph_in(SomeGraph& graph, const Body& body) {
  body(graph);
  for (auto& node : graph.nodes)
    for_each_subgraph(node, [&](SomeGraph& inner) { for_each_graph_in(inner, body); });
}

/// The same for a model's own graph and its functions' bodies.
template <typename SomeModel, typename Body>
void for_each_graph(SomeModel& model, const Body& body) {
  if (model.graph) for_each_graph_in(*model.graph, body);
  for (auto& function : model.functions) for_each_graph_in(function.body, body);
}

/// Visits every tensor at any depth.
void for_each_tensor(Model& model, const std::function<void(Tensor&)>& visit);

}  // namespace opwright::onnx
