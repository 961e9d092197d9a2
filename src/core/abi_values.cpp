#include "core/abi_values.hpp"

#include "core/dlpack.hpp"
#include "core/fail.hpp"

namespace opwright {
namespace {

template <typename T>
Attribute numbers_of(const OpwrightValue& value, const Dims& shape) {
  const auto* numbers = static_cast<const T*>(value.data);
  if (shape.empty()) return *numbers;
  return {std::vector<T>(numbers, numbers + product(shape)), shape};
}

Attribute texts_of(const OpwrightValue& value, const Dims& shape) {
  std::vector<std::string> texts;
  for (const OpwrightText& text :
       std::span(static_cast<const OpwrightText*>(value.data), product(shape))) {
    if (text.data == nullptr) refuse("a text of '{}' is null", value.name);
    texts.emplace_back(text.data, text.size);
  }
  if (shape.empty()) return texts.front();
  return texts;
}

Attribute attribute_of(const OpwrightValue& value) {
  if (value.rank < 0 || (value.rank > 0 && value.shape == nullptr))
    refuse("the shape of '{}' is null, or its rank is negative", value.name);
  const Dims shape(std::span(value.shape, value.rank));
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; }))
    refuse("'{}' has a negative extent", value.name);
  if (value.data == nullptr && product(shape) > 0) refuse("the data of '{}' is null", value.name);
  if (value.kind == OPWRIGHT_INT) return numbers_of<std::int64_t>(value, shape);
  if (value.kind == OPWRIGHT_FLOAT) return numbers_of<double>(value, shape);
  if (value.kind == OPWRIGHT_TEXT) return texts_of(value, shape);
  refuse("the kind of '{}' is not an OpwrightAttributeKind", value.name);
}

}  // namespace

LentValues::LentValues(const Attributes& attributes) {
  for (const auto& [name, attribute] : attributes) {
    OpwrightValue value{.name = name.c_str(),
                        .rank = static_cast<std::int32_t>(attribute.shape().size()),
                        .shape = attribute.shape().data()};
    const auto lend = [&]<typename T>(std::span<const T> elements) {
      if constexpr (std::is_arithmetic_v<T>) {
        value.kind = std::is_integral_v<T> ? OPWRIGHT_INT : OPWRIGHT_FLOAT;
        value.data = elements.data();
      } else {
        std::vector<OpwrightText>& texts = texts_.emplace_back();
        for (const std::string& text : elements) texts.push_back({text.c_str(), text.size()});
        value.kind = OPWRIGHT_TEXT;
        value.data = texts.data();
      }
    };
    std::visit(
        [&]<typename T>(const T& held) {
          if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
            lend(std::span<const T>(&held, 1));
          } else {
            lend(std::span(held));
          }
        },
        attribute.value());
    values_.push_back(value);
  }
}

Attributes from_abi(OpwrightValues values) {
  if (values.items == nullptr && values.count > 0) refuse("the list of values is null");
  Attributes attributes;
  for (const OpwrightValue& value : std::span(values.items, values.count)) {
    if (value.name == nullptr) refuse("the name of a value is null");
    if (!attributes.emplace(value.name, attribute_of(value)).second)
      refuse("'{}' is given twice", value.name);
  }
  return attributes;
}

LentCall::LentCall(const Call& call, Device device) : attributes_(call.attributes) {
  for (const auto* descs : {&call.inputs, &call.outputs}) {
    for (const std::optional<TensorDesc>& desc : *descs)
      add(desc ? &*desc : nullptr, device, nullptr);
  }
  finish(call.inputs.size());
}

LentCall::LentCall(const Call& call, Views inputs, Views outputs) : attributes_(call.attributes) {
  for (const auto& [descs, views] :
       {std::tie(call.inputs, inputs), std::tie(call.outputs, outputs)}) {
    for (std::size_t i = 0; i < descs.size(); ++i) {
      if (descs[i]) {
        add(&views[i], views[i].device, views[i].data);
      } else {
        add(nullptr, {}, nullptr);
      }
    }
  }
  finish(call.inputs.size());
}

void LentCall::add(const TensorDesc* desc, Device device, void* data) {
  if (desc == nullptr) return pointers_.push_back(nullptr);
  tensors_.push_back({sizeof(OpwrightTensor), to_dlpack(*desc, device), desc->lanes,
                      desc->vector_axis, desc->scale});
  tensors_.back().view.data = data;
  pointers_.push_back(&tensors_.back());
}

void LentCall::finish(std::size_t input_count) {
  call_ = {.size = sizeof call_,
           .inputs = pointers_.data(),
           .input_count = input_count,
           .outputs = pointers_.data() + input_count,
           .output_count = pointers_.size() - input_count,
           .attributes = attributes_.get()};
}

TensorView from_abi(const OpwrightTensor& tensor) {
  TensorView view = from_dlpack(tensor.view);
  view.lanes = static_cast<std::int16_t>(tensor.lanes);
  view.vector_axis = static_cast<std::int16_t>(tensor.vector_axis);
  view.scale = tensor.scale;
  return view;
}

}  // namespace opwright
