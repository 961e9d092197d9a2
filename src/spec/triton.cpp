#include "spec/triton.hpp"

#include <fmt/ranges.h>

#include <utility>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace opwright {
namespace {

constexpr std::size_t kMostTypeChoices = 64;

void check_count(const OpSpec& spec, const std::vector<TensorTypes>& choices) {
  if (choices.size() <= kMostTypeChoices) return;
  refuse(
      "{} has more than the limit of {} choices of types for a Triton kernel; share a type "
      "variable, or list its 'combinations'",
      spec.name, kMostTypeChoices);
}

std::vector<TensorTypes> all_input_types(const OpSpec& spec) {
  std::vector<InputTypes> choices = {InputTypes(spec.inputs.size())};
  for (std::size_t i = 0; i < spec.inputs.size(); ++i) {
    for (InputTypes& types : std::exchange(choices, {})) {
      if (spec.inputs[i].optional) choices.push_back(types);
      for (const std::string& name : dtype_names()) {
        types[i] = parse_dtype(name);
        if (accepts_types(spec, types)) choices.push_back(types);
      }
      check_count(spec, choices);
    }
  }
  return choices;
}

}  // namespace

std::vector<TensorTypes> all_tensor_types(const OpSpec& spec) {
  std::vector<TensorTypes> choices = all_input_types(spec);
  for (std::size_t i = 0; i < spec.outputs.size(); ++i) {
    for (TensorTypes& types : std::exchange(choices, {})) {
      const InputTypes inputs(types.begin(), types.begin() + std::ssize(spec.inputs));
      types.emplace_back();
      if (spec.outputs[i].optional) choices.push_back(types);
      types.back() = infer_types(spec, inputs)[i].dtype;
      choices.push_back(types);
    }
    check_count(spec, choices);
  }
  return choices;
}

std::string to_string(const TensorTypes& types) {
  std::vector<std::string_view> names;
  for (const std::optional<DType>& dtype : types) names.push_back(dtype ? to_string(*dtype) : "-");
  return fmt::to_string(fmt::join(names, ","));
}

void lint_triton(const OpSpec& spec, const TritonKernel& kernel, Diagnostics& diagnostics) {
  if (kernel.grid.empty() || kernel.grid.size() > 3)
    diagnostics.error(kernel.location, "a Triton kernel's grid has one to three extents");
  for (const std::string& name : kernel.specialized) {
    if (find_named(kernel.arguments, name) != nullptr) continue;
    diagnostics.error(kernel.location, "'specialize' names '{}', which is not under 'arguments'{}",
                      name, suggestion(name, names_of(kernel.arguments)));
  }
  const auto name_of = [](const auto& entry) { return entry.first; };
  for (const Attributes& config : kernel.configs) {
    if (std::ranges::equal(config, kernel.configs.front(), {}, name_of, name_of)) continue;
    return diagnostics.error(kernel.location,
                             "every config of a Triton kernel must set the same names");
  }
  const auto is_linear = [](const Form& form) { return form.formats == Form().formats; };
  for (const auto* tensors : {&spec.inputs, &spec.outputs}) {
    for (const TensorSpec& tensor : *tensors) {
      if (!tensor.variadic && tensor.type_from.empty() &&
          std::ranges::all_of(tensor.forms, is_linear))
        continue;
      diagnostics.error(tensor.location,
                        "a Triton kernel is given one pointer for '{}', so it must be linear, and "
                        "can have neither 'variadic' nor 'type_from'",
                        tensor.name);
    }
  }
}

}  // namespace opwright
