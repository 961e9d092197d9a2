#include "hosts/tensorrt/layer/precisions.hpp"

namespace opwright::tensorrt {
namespace {

// In order of preference.
std::vector<DType> conversions_of(DType dtype) {
  if (!is_floating(dtype)) return {dtype};
  return {dtype, DType::float32, DType::float16, DType::bfloat16, DType::int8};
}

// Once the inputs that have no choice are fixed, any type that suits one of the others also suits
// those that must share it. So no choice is ever taken back.
std::optional<InputTypes> precisions_in(const OpSpec& spec, const Combination& combination,
                                        const std::vector<DType>& inputs) {
  InputTypes types(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const TensorType* listed = find_named(combination, spec.inputs[i].name)) {
      if (std::ranges::count(conversions_of(inputs[i]), listed->dtype) == 0) return std::nullopt;
      types[i] = listed->dtype;
    } else if (!is_floating(inputs[i])) {
      types[i] = inputs[i];
    }
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (types[i]) continue;
    for (const DType dtype : conversions_of(inputs[i])) {
      types[i] = dtype;
      if (accepts_types(spec, types)) break;
    }
  }
  return accepts_types(spec, types) ? std::optional(types) : std::nullopt;
}

}  // namespace

std::optional<InputTypes> find_precisions(const OpSpec& spec, const std::vector<DType>& inputs) {
  if (spec.combinations.empty()) return precisions_in(spec, {}, inputs);
  std::optional<InputTypes> best;
  std::size_t most_kept = 0;
  for (const Combination& combination : spec.combinations) {
    const std::optional<InputTypes> types = precisions_in(spec, combination, inputs);
    if (!types) continue;
    std::size_t kept = 0;
    for (std::size_t i = 0; i < inputs.size(); ++i) kept += (*types)[i] == inputs[i] ? 1 : 0;
    if (best && kept <= most_kept) continue;
    best = types;
    most_kept = kept;
  }
  return best;
}

}  // namespace opwright::tensorrt
