#include "spec/compare.hpp"

#include <fmt/ranges.h>

#include "core/text.hpp"
#include "opwright/error.hpp"
#include "spec/symbolic_call.hpp"

namespace opwright {
namespace {

constexpr std::size_t kUsualRank = 4;

bool compare_counts(const OpSpec& spec, std::string_view role, const std::vector<TensorSpec>& ours,
                    const std::vector<TensorSpec>& theirs, Diagnostics& diagnostics) {
  const auto needed = std::ranges::count(theirs, false, &TensorSpec::optional);
  if (std::ssize(ours) >= needed && ours.size() <= theirs.size()) return true;
  if (!ours.empty()) {
    diagnostics.warn(ours.front().location, "there {} {} here, but the built-in {} has {}",
                     ours.size() == 1 ? "is" : "are", counted(ours.size(), role), spec.name,
                     fmt::join(names_of(theirs), ", "));
  }
  return false;
}

void compare_attributes(const OpSpec& spec, const OpSpec& builtin, Diagnostics& diagnostics) {
  for (const AttributeSpec& attribute : spec.attributes) {
    const AttributeSpec* theirs = find_named(builtin.attributes, attribute.name);
    if (theirs == nullptr) {
      diagnostics.warn(attribute.location, "the built-in {} has no attribute '{}'{}", spec.name,
                       attribute.name, suggestion(attribute.name, names_of(builtin.attributes)));
    } else if (theirs->dtype != attribute.dtype) {
      diagnostics.warn(attribute.location, "attribute '{}' of the built-in {} is {}",
                       attribute.name, spec.name,
                       theirs->dtype ? to_string(*theirs->dtype) : "string");
    }
  }
}

// An integer that is free to vary is a symbol. One that selects between cases takes its default.
Scope symbolic_attributes(const OpSpec& builtin, Symbols& symbols) {
  Scope scope{.algebra = &symbols};
  for (const AttributeSpec& attribute : builtin.attributes) {
    if (attribute.is_integer() && !attribute.shape && attribute.values.empty()) {
      scope.values[attribute.name] = symbols.add(attribute.name);
    } else if (attribute.default_value) {
      scope.values[attribute.name] = value_of(*attribute.default_value);
    }
  }
  return scope;
}

// Optional inputs may exclude each other, so this leaves out the last ones until the spec is
// content.
InferredShapes infer_with_most_inputs(const OpSpec& spec, InputShapes& inputs,
                                      const Scope& attributes) {
  for (std::size_t count = inputs.size(); count > 0 && spec.inputs[count - 1].optional; --count) {
    try {
      return infer_shapes(spec, inputs, attributes);
    } catch (const Error&) {
      inputs[count - 1].reset();
    }
  }
  return infer_shapes(spec, inputs, attributes);
}

void compare_output(const OpSpec& spec, const TensorSpec& output, const OutputShape& ours,
                    const OutputShape& theirs, const Symbols& symbols, Diagnostics& diagnostics) {
  if (!ours.extents || !theirs.extents) return;
  const auto& a = *ours.extents;
  const auto& b = *theirs.extents;
  const auto can_agree = [&](const std::optional<Dim>& x, const std::optional<Dim>& y) {
    return !x || !y || symbols.are_equivalent(*x, *y);
  };
  if (std::ranges::equal(a, b, can_agree)) return;

  const auto describe = [&](const std::optional<Dim>& extent) {
    return extent ? symbols.describe(*extent) : "_";
  };
  std::vector<std::size_t> differing;
  for (std::size_t axis = 0; a.size() == b.size() && axis < a.size(); ++axis) {
    if (!can_agree(a[axis], b[axis])) differing.push_back(axis);
  }
  std::string difference = "has another shape than";
  if (differing.size() == 2 && can_agree(a[differing[0]], b[differing[1]]) &&
      can_agree(a[differing[1]], b[differing[0]])) {
    difference = fmt::format("puts {} before {}, unlike", describe(a[differing[0]]),
                             describe(a[differing[1]]));
  }
  std::vector<std::string> expected(b.size());
  std::ranges::transform(b, expected.begin(), describe);
  diagnostics.warn(ours.form->location, "output '{}' {} the built-in {}, which gives [{}]",
                   output.name, difference, spec.name, fmt::join(expected, ", "));
}

}  // namespace

void compare_with_builtin(const OpSpec& spec, const OpSpec& builtin, Diagnostics& diagnostics) {
  compare_attributes(spec, builtin, diagnostics);
  const bool inputs_agree = compare_counts(spec, "input", spec.inputs, builtin.inputs, diagnostics);
  if (!compare_counts(spec, "output", spec.outputs, builtin.outputs, diagnostics) || !inputs_agree)
    return;
  try {
    Symbols symbols;
    const Scope attributes = symbolic_attributes(builtin, symbols);
    InputShapes inputs = symbolic_inputs(spec, builtin, kUsualRank, symbols);
    const InferredShapes ours = infer_with_most_inputs(spec, inputs, attributes);
    const InferredShapes theirs = infer_shapes(builtin, inputs, attributes);
    for (std::size_t i = 0; i < spec.outputs.size(); ++i)
      compare_output(spec, spec.outputs[i], ours.outputs[i], theirs.outputs[i], symbols,
                     diagnostics);
  } catch (const Error& error) {
    diagnostics.warn(spec.location, "this does not agree with the built-in {}: {}", spec.name,
                     error.what());
  }
}

}  // namespace opwright
