#include "spec/shapes.hpp"

#include <fmt/ranges.h>

#include <set>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "spec/attribute_values.hpp"
#include "spec/shape_function.hpp"

namespace opwright {
namespace {

// What matching a shape would add to the scope, or why it does not match.
struct Match {
  std::string mismatch;
  Scope scope;
  DimList undecided;
};

class Inference {
 public:
  Inference(const OpSpec& spec, Scope scope) : spec_(spec), scope_(std::move(scope)) {
    // So that a shape does not take an attribute that is left out for a new name.
    for (const AttributeSpec& attribute : spec.attributes)
      scope_.values.try_emplace(attribute.name);
  }

  InferredShapes run(const InputShapes& inputs, const FormatTest& suits_format) && {
    InferredShapes result;
    for (const AttributeSpec* input : shape_inputs_of(spec_)) require_values(*input);
    for (const AttributeSpec& attribute : spec_.attributes) match_attribute(attribute);
    for (std::size_t i = 0; i < spec_.inputs.size(); ++i) {
      const std::optional<DimList>& dims = i < inputs.size() ? inputs[i] : std::nullopt;
      if (!dims && !spec_.inputs[i].optional)
        refuse("input '{}' is required", spec_.inputs[i].name);
      const auto suits = [&](const Form& form) { return !suits_format || suits_format(i, form); };
      result.input_forms.push_back(dims ? &match_input(spec_.inputs[i], *dims, suits) : nullptr);
    }
    for (const AttributeSpec& attribute : spec_.attributes) derive(attribute);
    for (const Rule& rule : spec_.rules) require(rule.expr);
    for (const TensorSpec& output : spec_.outputs) {
      if (output.at_most) scope_.values[output.name] = extent_of(output, output.at_most->expr);
    }
    for (const TensorSpec& output : spec_.outputs) {
      OutputShape& shape = result.outputs.emplace_back(infer_output(output));
      if (output.at_most) shape.bound = std::get<Dim>(scope_.values.at(output.name));
      add_sized_axes(result.outputs.size() - 1, shape, result.sized_axes);
    }
    result.scope = std::move(scope_);
    return result;
  }

 private:
  // As ", where C = 3, groups = 2".
  static std::string where(const Scope& scope, const std::vector<NameUse>& uses) {
    std::set<std::string> seen;
    std::vector<std::string> values;
    for (const NameUse& use : uses) {
      const auto found = scope.values.find(use.name);
      if (found == scope.values.end() || !seen.insert(use.name).second) continue;
      values.push_back(fmt::format("{} = {}", use.name, scope.describe(found->second)));
    }
    return values.empty() ? "" : fmt::format(", where {}", fmt::join(values, ", "));
  }

  static std::optional<Dim> evaluate(const Scope& scope, const Expr& expr,
                                     bool is_condition = false) {
    try {
      return is_condition ? scope.condition(expr) : scope.integer(expr);
    } catch (const Error& error) {
      refuse("cannot evaluate {}{}: {}", to_string(expr), where(scope, names_in(expr)),
             error.what());
    }
  }

  void require(const Expr& rule) const {
    const Dim holds = evaluate(scope_, rule, true).value_or(1);
    if (holds == 0)
      refuse("the rule {} is broken{}", to_string(rule), where(scope_, names_in(rule)));
    scope_.assume(holds);
  }

  // Nothing if terms leave it undecided.
  std::optional<bool> applies(const Form& form) const {
    const Dim holds = form.when ? evaluate(scope_, form.when->expr, true).value_or(0) : 1;
    return holds.is_known() ? std::optional(holds == 1) : std::nullopt;
  }

  const DimList* list_named(const std::string& name) const {
    const auto found = scope_.values.find(name);
    return found == scope_.values.end() ? nullptr : std::get_if<DimList>(&found->second);
  }

  static bool can_equal(Match& match, const DimList& a, const DimList& b) {
    if (a.size() != b.size()) return false;
    for (std::size_t i = 0; i < a.size(); ++i) {
      const Dim equal = match.scope.apply(DimOp::equal, a[i], b[i]);
      if (equal == 0) return false;
      match.undecided.push_back(equal);
    }
    return true;
  }

  // Binds a new name to `dims`, or compares them with what the extent stands for.
  static bool can_match(Match& match, const Extent& extent, const DimList& dims) {
    const bool is_run = extent.kind == Extent::Kind::run;
    if (extent.expr.is_name()) {
      const auto [named, is_new] = match.scope.values.try_emplace(
          extent.expr.name, is_run ? Value(dims) : Value(dims.front()));
      if (is_new) return true;
      if (const auto* list = std::get_if<DimList>(&named->second))
        return can_equal(match, *list, dims);
    }
    if (extent.kind != Extent::Kind::value) return true;
    const std::optional<Dim> wanted = evaluate(match.scope, extent.expr);
    return !wanted || can_equal(match, {*wanted}, dims);
  }

  Match match_shape(const Shape& shape, const DimList& dims) const {
    Match match{.scope = scope_};
    const std::size_t fixed = shape.size() - run_count(shape);
    if (fixed == shape.size() ? dims.size() != fixed : dims.size() < fixed) {
      return {fmt::format("{}, of rank {}{}", to_string(shape), fixed,
                          fixed == shape.size() ? "" : " or more")};
    }
    auto next = dims.begin();
    for (const Extent& extent : shape) {
      const auto end = next + (extent.kind == Extent::Kind::run ? dims.size() - fixed : 1);
      if (!can_match(match, extent, DimList(next, end))) {
        return {to_string(shape) + where(match.scope, names_in(extent.expr))};
      }
      next = end;
    }
    return match;
  }

  Match match_form(const Form& form, const DimList& dims) const {
    if (form.shape) return match_shape(*form.shape, dims);
    Match match{.scope = scope_};
    const DimList* source = list_named(form.like);
    if (source != nullptr && !can_equal(match, *source, dims)) {
      return {fmt::format("that of '{}', {}", form.like, scope_.describe(*source))};
    }
    return match;
  }

  void accept(Match match) {
    scope_ = std::move(match.scope);
    for (const Dim condition : match.undecided) scope_.assume(condition);
  }

  void require_values(const AttributeSpec& input) {
    Value& value = scope_.values.at(input.name);
    if (!std::holds_alternative<Absent>(value)) return;
    DimList terms;
    for (std::int64_t i = 0; i < std::max<std::int64_t>(length_of(input), 1); ++i) {
      const std::optional<Dim> term =
          scope_.algebra != nullptr ? scope_.algebra->unknown(fmt::format("{}[{}]", input.name, i))
                                    : std::nullopt;
      if (!term) refuse("shape input '{}' is required", input.name);
      terms.push_back(*term);
    }
    value = input.shape ? Value(terms) : Value(terms.front());
  }

  void add_sized_axes(std::size_t output, const OutputShape& shape,
                      std::vector<SizedAxis>& axes) const {
    if (!shape.extents || !shape.form->shape) return;
    std::size_t axis = 0;
    for (const Extent& extent : *shape.form->shape) {
      const TensorSpec* size =
          extent.expr.is_name() ? find_named(spec_.outputs, extent.expr.name) : nullptr;
      if (size != nullptr && size->at_most)
        axes.push_back({output, axis, position_of(spec_.outputs, size->name)});
      axis += extent.kind == Extent::Kind::run ? list_named(extent.expr.name)->size() : 1;
    }
  }

  void match_attribute(const AttributeSpec& attribute) {
    const auto* array = std::get_if<const Attribute*>(&scope_.values.at(attribute.name));
    if (array == nullptr || !attribute.shape) return;
    const DimList dims((*array)->shape().begin(), (*array)->shape().end());
    Match match = match_shape(*attribute.shape, dims);
    if (!match.mismatch.empty()) {
      refuse("attribute '{}' has the shape {}, but needs {}", attribute.name, scope_.describe(dims),
             match.mismatch);
    }
    accept(std::move(match));
  }

  const Form& match_input(const TensorSpec& input, const DimList& dims,
                          const std::function<bool(const Form&)>& suits) {
    std::vector<std::string> mismatches;
    const Form* chosen = nullptr;
    Match best;
    for (const Form& form : input.forms) {
      const std::optional<bool> applicable = applies(form);
      if (!applicable)
        refuse("the form of input '{}' depends on extents that are not known yet", input.name);
      if (!*applicable) continue;
      Match match = match_form(form, dims);
      if (!match.mismatch.empty()) {
        mismatches.push_back(std::move(match.mismatch));
        continue;
      }
      const bool is_suited = suits(form);
      if (is_suited || chosen == nullptr) {
        chosen = &form;
        best = std::move(match);
      }
      if (is_suited) break;
    }
    if (chosen == nullptr && mismatches.empty())
      refuse("no 'when' of input '{}' holds", input.name);
    if (chosen == nullptr) {
      refuse("input '{}' has the shape {}, but needs {}", input.name, scope_.describe(dims),
             fmt::join(mismatches, "; or "));
    }
    accept(std::move(best));
    scope_.values.try_emplace(input.name, dims);
    if (!input.part_of.empty()) {
      Value& whole = scope_.values.try_emplace(input.part_of, std::vector<DimList>()).first->second;
      if (auto* parts = std::get_if<std::vector<DimList>>(&whole)) parts->push_back(dims);
    }
    return *chosen;
  }

  void derive(const AttributeSpec& attribute) {
    if (!attribute.from_shape) return;
    const Expr& source = attribute.from_shape->expr;
    Value& value = scope_.values.at(attribute.name);
    if (!std::holds_alternative<Absent>(value)) {
      require({Expr::Kind::equal, "", {{Expr::Kind::name, attribute.name}, source}});
    } else if (const std::optional<Dim> derived = evaluate(scope_, source)) {
      value = *derived;
    }
  }

  OutputShape infer_output(const TensorSpec& output) const {
    for (const Form& form : output.forms) {
      const std::optional<bool> applicable = applies(form);
      if (!applicable) return {};
      if (*applicable) return {&form, extents_of(output, form)};
    }
    refuse("no 'when' of output '{}' holds", output.name);
  }

  std::optional<OutputExtents> extents_of(const TensorSpec& output, const Form& form) const {
    const Shape like = {{Extent::Kind::run, {Expr::Kind::name, form.like}}};
    OutputExtents extents;
    for (const Extent& extent : form.shape ? *form.shape : like) {
      if (extent.kind == Extent::Kind::run) {
        const DimList* run = list_named(extent.expr.name);
        if (run == nullptr) return std::nullopt;
        extents.insert(extents.end(), run->begin(), run->end());
      } else {
        extents.push_back(extent.kind == Extent::Kind::any
                              ? std::nullopt
                              : std::optional(extent_of(output, extent.expr)));
      }
    }
    return extents;
  }

  Dim extent_of(const TensorSpec& output, const Expr& expr) const {
    const std::optional<Dim> extent = evaluate(scope_, expr);
    if (extent && !(extent->is_known() && extent->number() < 0)) return *extent;
    refuse("the extent {} of output '{}' {}{}", to_string(expr), output.name,
           extent ? "is negative" : "needs something that the call leaves out",
           where(scope_, names_in(expr)));
  }

  const OpSpec& spec_;
  Scope scope_;
};

}  // namespace

Scope scope_of(const Attributes& attributes, Algebra* algebra) {
  Scope scope{.algebra = algebra};
  for (const auto& [name, value] : attributes) scope.values.emplace(name, value_of(value));
  return scope;
}

void bind_shape_input(const AttributeSpec& input, const DimList& values, Scope& scope) {
  if (std::ssize(values) != length_of(input)) {
    refuse("shape input '{}' takes {}, but has {}", input.name, counted(length_of(input), "value"),
           values.size());
  }
  for (const Dim value : values) {
    if (value.is_known()) check_attribute(input, value.number());
  }
  scope.values[input.name] = input.shape ? Value(values) : Value(values.front());
}

InferredShapes infer_shapes(const OpSpec& spec, const InputShapes& inputs, Scope attributes,
                            const FormatTest& suits_format) {
  InferredShapes shapes = Inference(spec, std::move(attributes)).run(inputs, suits_format);
  if (spec.shape_function != nullptr) apply_shape_function(spec, inputs, shapes);
  return shapes;
}

}  // namespace opwright
