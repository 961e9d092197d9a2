#include "spec/batch.hpp"

#include <set>

namespace opwright {
namespace {

// Stands for an axis that comes after a run, or for an extent that is computed from the batch.
constexpr std::size_t kUnplaced = -1;

bool mentions(const Expr& expr, const std::string& name) {
  return std::ranges::count(names_in(expr), name, &NameUse::name) > 0;
}

// `like` names an input that comes earlier, which the linter has checked.
std::set<std::size_t> batch_axes(const OpSpec& spec, const TensorSpec& tensor) {
  std::set<std::size_t> axes;
  for (const Form& form : tensor.forms) {
    if (const TensorSpec* model = find_named(spec.inputs, form.like))
      axes.merge(batch_axes(spec, *model));
    std::size_t axis = 0;
    for (const Extent& extent : form.shape.value_or(Shape())) {
      const bool is_value = extent.kind == Extent::Kind::value;
      if (is_value && mentions(extent.expr, spec.batch))
        axes.insert(extent.expr.is_name() ? axis : kUnplaced);
      axis = axis == kUnplaced || extent.kind == Extent::Kind::run ? kUnplaced : axis + 1;
    }
  }
  return axes;
}

}  // namespace

std::optional<std::size_t> batch_axis(const OpSpec& spec, const TensorSpec& tensor) {
  if (spec.batch.empty()) return std::nullopt;
  const std::set<std::size_t> axes = batch_axes(spec, tensor);
  return axes.empty() ? std::nullopt : std::optional(*axes.begin());
}

void lint_batch(const OpSpec& spec, Diagnostics& diagnostics) {
  const auto has_batch = [&](const TensorSpec& tensor) {
    return batch_axis(spec, tensor).has_value();
  };
  if (std::ranges::none_of(spec.inputs, has_batch))
    return diagnostics.error(spec.location, "'batch' is '{}', which is no input's extent",
                             spec.batch);
  for (const auto* tensors : {&spec.inputs, &spec.outputs}) {
    for (const TensorSpec& tensor : *tensors) {
      const std::set<std::size_t> axes = batch_axes(spec, tensor);
      if (axes.size() > 1 || axes.contains(kUnplaced) ||
          (axes.empty() && tensors == &spec.outputs)) {
        diagnostics.error(tensor.location,
                          "'{}' must have the batch '{}' as one whole extent, always at the same "
                          "axis and before any '...'",
                          tensor.name, spec.batch);
      }
    }
  }
}

}  // namespace opwright
