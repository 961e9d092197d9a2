#include "spec/signatures.hpp"

#include <utility>

#include "core/fail.hpp"

namespace opwright {
namespace {

constexpr std::size_t kMostSignatures = 1024;

bool decides_output_types(const OpSpec& spec, const TensorSpec& input) {
  const auto names_input = [&](const Combination& combination) {
    return find_named(combination, input.name) != nullptr;
  };
  if (&input == spec.inputs.data() || std::ranges::any_of(spec.combinations, names_input))
    return true;
  return std::ranges::any_of(spec.outputs, [&](const TensorSpec& output) {
    if (!output.has_type()) return output.forms.front().like == input.name;
    const auto first =
        std::ranges::find(spec.inputs, output.type_variable, &TensorSpec::type_variable);
    return !output.type_variable.empty() && std::to_address(first) == &input;
  });
}

}  // namespace

std::vector<InputTypes> type_signatures(const OpSpec& spec) {
  std::vector<InputTypes> signatures = {InputTypes(spec.inputs.size())};
  for (std::size_t i = 0; i < spec.inputs.size(); ++i) {
    if (!decides_output_types(spec, spec.inputs[i])) continue;
    for (InputTypes& types : std::exchange(signatures, {})) {
      for (const std::string& name : dtype_names()) {
        types[i] = parse_dtype(name);
        // Without this, three inputs of no stated type would be over the limit.
        if (!spec.inputs[i].has_type() && spec.inputs[i].forms.front().like.empty() &&
            spec.combinations.empty() && types[i] > DType::boolean)
          break;
        if (accepts_types(spec, types)) signatures.push_back(types);
      }
      if (signatures.size() > kMostSignatures) {
        refuse("{} has more than the limit of {} choices of input types; list its 'combinations'",
               spec.name, kMostSignatures);
      }
    }
  }
  return signatures;
}

}  // namespace opwright
