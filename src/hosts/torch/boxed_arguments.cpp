#include "hosts/torch/boxed_arguments.hpp"

#include <bit>
#include "hosts/torch/schema.hpp"

namespace opwright::torch {
namespace {

// An optional argument points to its value, which its receiver deletes.
std::optional<Boxed> take_if(bool is_optional, Boxed boxed) {
  if (!is_optional) return boxed;
  const std::unique_ptr<Boxed> value(std::bit_cast<Boxed*>(boxed));
  return value ? std::optional(*value) : std::nullopt;
}

template <typename Number>
Number take_number(Boxed boxed) {
  return std::bit_cast<Number>(boxed);
}

std::string take_string(Boxed boxed) {
  auto* string = std::bit_cast<StringHandle>(boxed);
  const char* data = nullptr;
  std::size_t length = 0;
  abi().string_data(string, &data);
  abi().string_length(string, &length);
  std::string text(data, length);
  abi().delete_string(string);
  return text;
}

template <typename Item>
std::vector<Item> take_list(Boxed boxed, Item (*take)(Boxed)) {
  auto* list = std::bit_cast<ListHandle>(boxed);
  std::size_t size = 0;
  abi().list_size(list, &size);
  std::vector<Item> items(size);
  for (std::size_t i = 0; i < size; ++i) {
    Boxed item = 0;
    abi().list_item(list, i, &item);
    items[i] = take(item);
  }
  abi().delete_list(list);
  return items;
}

Attribute take_attribute(Boxed boxed, const AttributeSpec& spec) {
  const auto one_or_list = [&](auto take) {
    return spec.shape ? Attribute(take_list(boxed, take)) : Attribute(take(boxed));
  };
  if (!spec.dtype) return one_or_list(take_string);
  return spec.is_integer() ? one_or_list(take_number<std::int64_t>)
                           : one_or_list(take_number<double>);
}

}  // namespace

OwnedTensor take_tensor(Boxed boxed) {
  OwnedTensor tensor(std::bit_cast<TensorHandle>(boxed));
  bool is_defined = false;
  abi().is_defined(tensor.get(), &is_defined);
  return is_defined ? std::move(tensor) : nullptr;
}

BoxedArguments::BoxedArguments(const Signature& signature, const Boxed* stack)
    : first_attribute_(signature.spec().inputs.size()) {
  inputs_.reserve(first_attribute_);
  for (const TensorSpec& input : signature.spec().inputs) {
    if (input.variadic) {
      std::ranges::move(take_list(*stack++, take_tensor), std::back_inserter(inputs_));
    } else {
      const std::optional<Boxed> given = take_if(input.optional, *stack++);
      inputs_.push_back(given ? take_tensor(*given) : nullptr);
    }
  }
  attributes_.reserve(signature.attribute_specs().size());
  for (const AttributeSpec* spec : signature.attribute_specs()) {
    auto& value = attributes_.emplace_back();
    const std::optional<Boxed> given = take_if(has_default(*spec), *stack++);
    if (given && !spec->has_several_axes()) {
      value = take_attribute(*given, *spec);
    } else if (OwnedTensor tensor = given ? take_tensor(*given) : nullptr) {
      value = std::move(tensor);
    }
  }
  if (!signature.takes_num_outputs()) return;
  if (const std::optional<Boxed> given = take_if(true, *stack))
    num_outputs_ = take_number<std::int64_t>(*given);
}

std::optional<Attribute> BoxedArguments::attribute(std::size_t position,
                                                   const AttributeSpec& /*spec*/) const {
  const auto& value = attributes_[position - first_attribute_];
  if (const auto* tensor = std::get_if<OwnedTensor>(&value))
    return attribute_from(view_of(*tensor));
  if (const auto* attribute = std::get_if<Attribute>(&value)) return *attribute;
  return std::nullopt;
}

}  // namespace opwright::torch
