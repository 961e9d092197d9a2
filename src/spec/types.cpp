#include "spec/types.hpp"

#include <fmt/ranges.h>

#include <array>

#include "core/fail.hpp"

namespace opwright {
namespace {

class TypeInference {
 public:
  TypeInference(const OpSpec& spec, const InputTypes& inputs) : spec_(spec) {
    for (std::size_t i = 0; i < std::min(inputs.size(), spec.inputs.size()); ++i) {
      if (const std::optional<DType> dtype = inputs[i]) add_input(spec.inputs[i], *dtype);
    }
    for (const Combination& combination : spec.combinations) {
      if (combination_ == nullptr && agrees_with(combination)) combination_ = &combination;
    }
    if (combination_ == nullptr && !spec.combinations.empty()) refuse_combination();
  }

  OutputType type_of(const TensorSpec& output) const {
    if (const TensorType* source = source_of(output)) return {source->dtype};
    if (combination_ != nullptr) {
      if (const TensorType* listed = find_named(*combination_, output.name)) return {listed->dtype};
    }
    if (const auto& dtypes = type_choices(spec_, output); !dtypes.empty())
      return {dtypes.front(), dtypes.size() > 1};
    for (const Config& config : spec_.tests.configs) {
      const TensorType* listed = find_named(config.types, output.name);
      if (listed != nullptr && agrees_with(config.types)) return {listed->dtype, true};
    }
    return {given_.empty() ? DType::float32 : given_.front().dtype, true};
  }

 private:
  // The earlier input whose type `tensor` must have.
  const TensorType* source_of(const TensorSpec& tensor) const {
    if (!tensor.has_type()) return find_named(given_, tensor.forms.front().like);
    if (tensor.type_variable.empty()) return nullptr;
    for (const TensorSpec& input : spec_.inputs) {
      if (input.type_variable != tensor.type_variable) continue;
      if (const TensorType* given = find_named(given_, input.name)) return given;
    }
    return nullptr;
  }

  void add_input(const TensorSpec& input, DType dtype) {
    if (const TensorType* source = source_of(input); source != nullptr && source->dtype != dtype) {
      refuse("input '{}' is {}, but must have the type of '{}', {}", input.name, to_string(dtype),
             source->name, to_string(source->dtype));
    }
    const std::vector<DType>& choices = type_choices(spec_, input);
    if (!choices.empty() && std::ranges::count(choices, dtype) == 0) {
      refuse("input '{}' is {}, but its type must be {}", input.name, to_string(dtype),
             fmt::join(to_strings(choices), " or "));
    }
    given_.push_back({input.name, dtype});
  }

  bool agrees_with(const Combination& combination) const {
    return std::ranges::all_of(given_, [&](const TensorType& given) {
      const TensorType* listed = find_named(combination, given.name);
      return listed == nullptr || listed->dtype == given.dtype;
    });
  }

  [[noreturn]] void refuse_combination() const {
    const auto input_types = [&](const Combination& combination) {
      std::vector<std::string_view> types;
      for (const TensorType& given : given_) {
        const TensorType* listed = find_named(combination, given.name);
        types.push_back(listed != nullptr ? to_string(listed->dtype) : "any");
      }
      return fmt::format("({})", fmt::join(types, ", "));
    };
    std::vector<std::string> accepted;
    for (const Combination& combination : spec_.combinations)
      accepted.push_back(input_types(combination));
    refuse("the inputs ({}) are {}, but their types must be {}", fmt::join(names_of(given_), ", "),
           input_types(given_), fmt::join(accepted, " or "));
  }

  const OpSpec& spec_;
  Combination given_;
  const Combination* combination_ = nullptr;
};

DType chosen_type(const TensorSpec& output, const Attribute& choice) {
  const bool is_name = std::holds_alternative<std::string>(choice.value());
  std::vector<std::string> allowed;
  for (const DType dtype : output.dtypes) {
    const std::string name(to_string(dtype));
    if (choice == (is_name ? Attribute(name) : Attribute(onnx_type_code(dtype)))) return dtype;
    allowed.push_back(is_name ? name : fmt::format("{} ({})", onnx_type_code(dtype), name));
  }
  refuse("attribute '{}' chooses the type of '{}', so it must be {}, but is {}", output.type_from,
         output.name, fmt::join(allowed, " or "), to_string(choice));
}

}  // namespace

std::int64_t onnx_type_code(DType dtype) {
  // In the order of DType.
  constexpr std::array kCodes = {1, 10, 16, 11, 3, 5, 6, 7, 2, 9, 4, 12, 13, 17, 19};
  return kCodes.at(static_cast<std::size_t>(dtype));
}

const std::vector<DType>& type_choices(const OpSpec& spec, const TensorSpec& tensor) {
  const TypeVariable* variable = find_named(spec.types, tensor.type_variable);
  return variable != nullptr ? variable->dtypes : tensor.dtypes;
}

std::vector<OutputType> infer_types(const OpSpec& spec, const InputTypes& inputs,
                                    const Attributes& attributes) {
  const TypeInference inference(spec, inputs);
  std::vector<OutputType> outputs;
  outputs.reserve(spec.outputs.size());
  for (const TensorSpec& output : spec.outputs) {
    const auto choice =
        output.type_from.empty() ? attributes.end() : attributes.find(output.type_from);
    outputs.push_back(choice != attributes.end() ? OutputType{chosen_type(output, choice->second)}
                                                 : inference.type_of(output));
  }
  return outputs;
}

bool accepts_types(const OpSpec& spec, const InputTypes& inputs) {
  try {
    infer_types(spec, inputs);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace opwright
