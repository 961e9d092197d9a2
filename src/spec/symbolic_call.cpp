#include "spec/symbolic_call.hpp"

namespace opwright {
namespace {

std::optional<std::size_t> fixed_rank(const OpSpec& spec, std::size_t input) {
  if (input >= spec.inputs.size()) return std::nullopt;
  const Form& form = spec.inputs[input].forms.front();
  if (!form.like.empty()) return fixed_rank(spec, position_of(spec.inputs, form.like));
  if (!form.shape || run_count(*form.shape) > 0) return std::nullopt;
  return form.shape->size();
}

}  // namespace

InputShapes symbolic_inputs(const OpSpec& spec, const OpSpec& other, std::size_t free_rank,
                            Symbols& symbols) {
  InputShapes shapes(spec.inputs.size());
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const TensorSpec& input = spec.inputs[i];
    DimList& dims =
        shapes[i].emplace(fixed_rank(spec, i).value_or(fixed_rank(other, i).value_or(free_rank)));
    for (std::size_t axis = 0; axis < dims.size(); ++axis)
      dims[axis] = symbols.add(fmt::format("{}[{}]", input.name, axis));
  }
  return shapes;
}

}  // namespace opwright
