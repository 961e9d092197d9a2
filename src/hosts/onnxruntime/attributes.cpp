#include "hosts/onnxruntime/attributes.hpp"

#include "core/elements.hpp"
#include "spec/attribute_values.hpp"

namespace opwright::onnxruntime {
namespace {

template <typename T>
Attribute elements_of(const TensorView& tensor) {
  std::vector<T> values(tensor.element_count());
  read_elements(tensor, 0, std::span(values));
  return {std::move(values), tensor.shape};
}

Attribute to_attribute(const Ort::Value& value, std::string_view name) {
  const TensorView tensor = view_of(value.GetConst(), name);
  return is_floating(tensor.dtype) ? elements_of<double>(tensor)
                                   : elements_of<std::int64_t>(tensor);
}

Attribute to_attribute(const std::vector<float>& values) {
  return std::vector<double>(values.begin(), values.end());
}

template <typename Read>
auto attempt(const Read& read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Ort::Exception&) {
    return std::nullopt;
  }
}

// Whatever kind the model used: binding converts it, or says what is wrong with it.
std::optional<Attribute> find_attribute(Ort::ConstKernelInfo node, const char* name) {
  if (auto value = attempt([&] { return node.GetAttribute<std::int64_t>(name); })) return *value;
  if (auto value = attempt([&] { return node.GetAttribute<float>(name); })) return *value;
  if (auto value = attempt([&] { return node.GetAttribute<std::string>(name); })) return *value;
  const Ort::AllocatorWithDefaultOptions allocator;
  if (auto value = attempt([&] { return node.GetTensorAttribute(name, allocator); }))
    return to_attribute(*value, name);
  // A list of another kind may read as an empty one.
  const auto reals = attempt([&] { return node.GetAttributes<float>(name); });
  const auto integers = attempt([&] { return node.GetAttributes<std::int64_t>(name); });
  if (reals && (!reals->empty() || !integers)) return to_attribute(*reals);
  return integers;
}

template <typename T>
T value_of(Ort::ConstOpAttr attribute) {
  T value{};
  if constexpr (std::is_scalar_v<T> || std::is_same_v<T, std::string>) {
    Ort::ThrowOnError(attribute.GetValue(value));
  } else {
    Ort::ThrowOnError(attribute.GetValueArray(value));
  }
  return value;
}

std::optional<Attribute> find_attribute(const OrtShapeInferContext* node, const char* name) {
  const OrtOpAttr* found = nullptr;
  if (!Ort::Status(Ort::GetApi().ShapeInferContext_GetAttribute(node, name, &found)).IsOK())
    return std::nullopt;
  const Ort::ConstOpAttr attribute(found);
  switch (attribute.GetType()) {
    case ORT_OP_ATTR_INT:
      return value_of<std::int64_t>(attribute);
    case ORT_OP_ATTR_FLOAT:
      return value_of<float>(attribute);
    case ORT_OP_ATTR_STRING:
      return value_of<std::string>(attribute);
    case ORT_OP_ATTR_INTS:
      return value_of<std::vector<std::int64_t>>(attribute);
    case ORT_OP_ATTR_FLOATS:
      return to_attribute(value_of<std::vector<float>>(attribute));
    default:
      Ort::Value tensor;
      Ort::ThrowOnError(attribute.GetTensorAttributeAsOrtValue(tensor));
      return to_attribute(tensor, name);
  }
}

template <typename NodeInfo>
Attributes bind_node(const OpSpec& spec, NodeInfo node) {
  try {
    Attributes given;
    for (const AttributeSpec& attribute : spec.attributes) {
      if (auto value = find_attribute(node, attribute.name.c_str()))
        given.emplace(attribute.name, *std::move(value));
    }
    return bind_attributes(spec, given);
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", spec.name, error.what());
  }
}

}  // namespace

Attributes attributes_of(const OpSpec& spec, Ort::ConstKernelInfo node) {
  return bind_node(spec, node);
}

Attributes attributes_of(const OpSpec& spec, const OrtShapeInferContext* node) {
  return bind_node(spec, node);
}

}  // namespace opwright::onnxruntime
