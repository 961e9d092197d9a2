// The field numbers of onnx-ml.proto.

#include "onnx/io/encoding.hpp"

#include "onnx/io/wire.hpp"

namespace opwright::onnx {
namespace wire {

template <>
struct Fields<Entry> {
  static void list(auto& message, auto&& field) {
    field(1, message.key);
    field(2, message.value);
  }
};

template <>
struct Fields<Tensor> {
  static void list(auto& message, auto&& field) {
    field(1, message.dims);
    field(2, message.type);
    field(4, message.float_data, kPacked);
    field(5, message.int32_data, kPacked);
    field(7, message.int64_data, kPacked);
    field(8, message.name);
    field(9, message.raw_data);
    field(11, message.uint64_data, kPacked);
    field(13, message.external_data);
    field(14, message.data_location);
  }
};

template <>
struct Fields<SparseTensor> {
  static void list(auto& message, auto&& field) {
    field(1, message.values);
    field(2, message.indices);
  }
};

template <>
struct Fields<Dimension> {
  static void list(auto& message, auto&& field) {
    field(1, message.value);
    field(2, message.param);
  }
};

template <>
struct Fields<TensorShape> {
  static void list(auto& message, auto&& field) { field(1, message.dims); }
};

template <>
struct Fields<TensorType> {
  static void list(auto& message, auto&& field) {
    field(1, message.element);
    field(2, message.shape);
  }
};

template <>
struct Fields<ValueType> {
  static void list(auto& message, auto&& field) { field(1, message.tensor); }
};

template <>
struct Fields<ValueInfo> {
  static void list(auto& message, auto&& field) {
    field(1, message.name);
    field(2, message.type);
  }
};

template <>
struct Fields<Attribute> {
  static void list(auto& message, auto&& field) {
    field(1, message.name);
    field(2, message.real);
    field(3, message.integer);
    field(4, message.string);
    field(5, message.tensor);
    field(6, message.graph);
    field(7, message.reals);
    field(8, message.integers);
    field(9, message.strings);
    field(10, message.tensors);
    field(11, message.graphs);
    field(20, message.kind);
    field(21, message.reference);
    field(22, message.sparse_tensor);
    field(23, message.sparse_tensors);
  }
};

template <>
struct Fields<Node> {
  static void list(auto& message, auto&& field) {
    field(1, message.inputs);
    field(2, message.outputs);
    field(3, message.name);
    field(4, message.op_type);
    field(5, message.attributes);
    field(7, message.domain);
    field(8, message.overload);
  }
};

template <>
struct Fields<Graph> {
  static void list(auto& message, auto&& field) {
    field(1, message.nodes);
    field(2, message.name);
    field(5, message.initializers);
    field(11, message.inputs);
    field(12, message.outputs);
    field(13, message.value_info);
    field(15, message.sparse_initializers);
  }
};

template <>
struct Fields<Opset> {
  static void list(auto& message, auto&& field) {
    field(1, message.domain);
    field(2, message.version);
  }
};

template <>
struct Fields<Function> {
  static void list(auto& message, auto&& field) {
    field(1, message.name);
    field(4, message.inputs);
    field(5, message.outputs);
    field(7, message.body.nodes);
    field(9, message.opsets);
    field(10, message.domain);
    field(11, message.defaults);
    field(12, message.body.value_info);
    field(13, message.overload);
  }
};

template <>
struct Fields<Model> {
  static void list(auto& message, auto&& field) {
    field(1, message.ir_version);
    field(7, message.graph);
    field(8, message.opsets);
    field(20, message.training_info);
    field(25, message.functions);
  }
};

}  // namespace wire

std::optional<Model> decode(std::string_view bytes) {
  Model model;
  try {
    wire::Reader(bytes).read_fields(model);
  } catch (const wire::Malformed&) {
    return std::nullopt;
  }
  if (!model.graph) return std::nullopt;
  model.index_functions();
  return model;
}

std::string encode(const Model& model) {
  std::string bytes;
  wire::Writer(bytes).write_fields(model);
  return bytes;
}

}  // namespace opwright::onnx
