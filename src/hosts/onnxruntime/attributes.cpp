#include "hosts/onnxruntime/attributes.hpp"

#include "spec/attribute_values.hpp"
#include "spec/bind.hpp"
#include "spec/plugin_fields.hpp"

namespace opwright::onnxruntime {
namespace {

Attribute to_attribute(const Ort::Value& value, std::string_view name) {
  return attribute_of(view_of(value.GetConst(), name));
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

// The API's table only grows. This is its part after 1.24, whose headers we are built with.
struct AddedIn125 {
  std::array<void*, 2> unused;
  OrtStatus* (*get_strings)(const OrtKernelInfo* info, const char* name, OrtAllocator* allocator,
                            char*** strings, std::size_t* count);
};

std::optional<Attribute> find_strings(Ort::ConstKernelInfo node, const char* name) {
  constexpr std::uint32_t kVersion = 25;
  if (runtime_minor() < kVersion) {
    fail(ErrorKind::unavailable,
         "attribute '{}' is a list of strings, which needs ONNX Runtime 1.{} or later, but this is "
         "{}",
         name, kVersion, attached_runtime->GetVersionString());
  }
  const auto* last_of_124 =
      &attached_runtime->GetApi(kVersion)->GetTensorElementTypeAndShapeDataReference;
  const auto& added = *reinterpret_cast<const AddedIn125*>(last_of_124 + 1);
  Ort::AllocatorWithDefaultOptions allocator;
  char** strings = nullptr;
  std::size_t count = 0;
  if (!Ort::Status(added.get_strings(node, name, allocator, &strings, &count)).IsOK())
    return std::nullopt;
  std::vector<std::string> texts(strings, strings + count);
  for (char* text : std::span(strings, count)) allocator.Free(text);
  if (strings != nullptr) allocator.Free(static_cast<void*>(strings));
  return texts;
}

// Whatever kind the model used: binding converts it, or says what is wrong with it.
std::optional<Attribute> find_attribute(Ort::ConstKernelInfo node, const AttributeSpec& spec) {
  const char* name = spec.name.c_str();
  if (!spec.dtype && spec.shape) {
    // A value of another kind may read as an empty list.
    std::optional<Attribute> texts = find_strings(node, name);
    if (texts && !texts->as_strings().empty()) return texts;
  }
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

std::optional<Attribute> find_attribute(const OrtShapeInferContext* node,
                                        const AttributeSpec& spec) {
  const char* name = spec.name.c_str();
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
    case ORT_OP_ATTR_STRINGS:
      return value_of<std::vector<std::string>>(attribute);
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
Attributes find_all(const OpSpec& spec, NodeInfo node) {
  Attributes given;
  for (const AttributeSpec& attribute : spec.attributes) {
    if (attribute.is_shape_input) continue;
    if (auto value = find_attribute(node, attribute))
      given.emplace(attribute.name, *std::move(value));
  }
  return given;
}

// A model that also serves TensorRT has a tensor as a flat list, with its shape beside it.
template <typename NodeInfo>
Attributes bind_node(const OpSpec& spec, NodeInfo node) {
  return naming_operator(spec, [&] {
    OpSpec shape_fields = extra_fields(spec);
    std::erase_if(shape_fields.attributes, [](const AttributeSpec& field) { return !field.shape; });
    Attributes given = find_all(spec, node);
    apply_shape_fields(bind_attributes(shape_fields, find_all(shape_fields, node)), given);
    return bind_attributes(spec, given);
  });
}

}  // namespace

Attribute shape_input_of(const AttributeSpec& input, Ort::ConstValue value) {
  if (!value) refuse("shape input '{}' is required", input.name);
  const TensorView tensor = view_of(value, input.name);
  if (tensor.dtype != input.dtype) {
    refuse("shape input '{}' is {}, but must be {}", input.name, to_string(tensor.dtype),
           to_string(input.dtype.value_or(DType::int64)));
  }
  return attribute_of(tensor);
}

Attributes attributes_of(const OpSpec& spec, Ort::ConstKernelInfo node) {
  return bind_node(spec, node);
}

Attributes attributes_of(const OpSpec& spec, const OrtShapeInferContext* node) {
  return bind_node(spec, node);
}

}  // namespace opwright::onnxruntime
