#include "core/text.hpp"
#include "spec/lint.hpp"
#include "spec/types.hpp"

namespace opwright {
namespace {

bool is_index_type(DType dtype) { return dtype == DType::int32 || dtype == DType::int64; }

class RoleLinter {
 public:
  RoleLinter(const OpSpec& spec, Diagnostics& diagnostics)
      : spec_(spec), diagnostics_(diagnostics) {}

  void run() const {
    for (const TensorSpec& input : spec_.inputs) check_input(input);
    for (const AttributeSpec* input : shape_inputs_of(spec_)) check_shape_input(*input);
    for (const TensorSpec& output : spec_.outputs) {
      if (output.variadic) error(output, "is an output, so it cannot be variadic");
      if (output.at_most) check_size(output);
      if (!output.type_from.empty()) check_chosen_type(output);
      for (const Form& form : output.forms) check_output_form(output, form);
    }
    if (needs_plugin_v3(spec_) && spec_.interface.starts_with("IPluginV2")) {
      diagnostics_.error(spec_.location,
                         "{} has neither shape inputs nor sizes that depend on data; use IPluginV3",
                         spec_.interface);
    }
  }

 private:
  void error(const auto& item, std::string_view what) const {
    diagnostics_.error(item.location, "'{}' {}", item.name, what);
  }

  void check_input(const TensorSpec& input) const {
    if (input.at_most || !input.type_from.empty())
      error(input, "is an input, so it can have neither 'at_most' nor 'type_from'");
    if (!input.variadic) return;
    if (&input != &spec_.inputs.back() || !shape_inputs_of(spec_).empty())
      error(input, "is variadic, so it must be the last input, with no shape input after it");
    if (required_count(spec_.inputs) != std::ssize(spec_.inputs))
      error(input, "is variadic, so no input can be optional");
    if (find_named(spec_.attributes, input.name) != nullptr)
      error(input, "is variadic, so no attribute can have its name");
  }

  void check_shape_input(const AttributeSpec& input) const {
    if (!input.dtype || !is_index_type(*input.dtype))
      error(input, "is a shape input, so its type is int32 or int64");
    // TensorRT does not tell a plugin that it has loaded how long one is.
    constexpr std::int64_t kLongest = 8;
    const bool has_length = !input.shape || (input.shape->size() == 1 && length_of(input) >= 1 &&
                                             length_of(input) <= kLongest);
    if (!has_length)
      error(input,
            "is a shape input, so it is one value with no shape, or has a shape from [1] to [8]");
    if (find_named(spec_.inputs, input.name) != nullptr ||
        find_named(spec_.outputs, input.name) != nullptr)
      error(input, "names both a shape input and a tensor");
    for (const AttributeSpec& attribute : spec_.attributes) {
      if (attribute.from_shape &&
          std::ranges::count(names_in(attribute.from_shape->expr), input.name, &NameUse::name) > 0)
        error(attribute,
              "cannot come from a shape input, whose values TensorRT does not give to a run");
    }
  }

  void check_size(const TensorSpec& size) const {
    const Form& form = size.forms.front();
    if (size.dtypes.size() != 1 || !is_index_type(size.dtypes.front()) || size.optional ||
        size.forms.size() > 1 || form.when || form.shape != Shape()) {
      error(size,
            "is a size, so it has the type int32 or int64 and the shape [], and is not optional");
    }
  }

  void check_chosen_type(const TensorSpec& output) const {
    const AttributeSpec* choice = find_named(spec_.attributes, output.type_from);
    if (choice == nullptr) {
      diagnostics_.error(output.location, "'type_from' names '{}', which is not an attribute{}",
                         output.type_from,
                         suggestion(output.type_from, names_of(spec_.attributes)));
    } else if (choice->shape || choice->varies_by_call() ||
               (choice->dtype && !choice->is_integer()) ||
               (choice->optional && !choice->default_value)) {
      error(*choice, "chooses a type, so it must be one string or integer that every node has");
    }
    if (output.dtypes.empty())
      error(output, "has 'type_from', so its 'type' must list the choices");
    for (const Combination& combination : spec_.combinations) {
      if (find_named(combination, output.name) != nullptr)
        return error(output, "has 'type_from', so no combination can name it");
    }
  }

  bool uses_size(const Expr& expr) const {
    return std::ranges::any_of(names_in(expr), [&](const NameUse& use) {
      const TensorSpec* output = find_named(spec_.outputs, use.name);
      return output != nullptr && output->at_most;
    });
  }

  void check_output_form(const TensorSpec& output, const Form& form) const {
    bool is_sized = false;
    bool computes_with_size = form.when && uses_size(form.when->expr);
    for (const Extent& extent : form.shape.value_or(Shape())) {
      if (uses_size(extent.expr)) (extent.expr.is_name() ? is_sized : computes_with_size) = true;
      warn_of_values(extent.expr, extent.location);
    }
    if (computes_with_size) error(output, "may use a size only as a whole extent");
    if (is_sized && (form.formats != Form().formats || !output.in_place.empty()))
      error(output, "has a size that depends on data, so it must be linear and not in place");
  }

  // `size[0]` looks like a value, but is an extent if `size` is an ordinary input.
  void warn_of_values(const Expr& expr, Location location) const {
    for (const Expr& operand : expr.operands) warn_of_values(operand, location);
    if (expr.kind != Expr::Kind::index || !expr.operands[0].is_name()) return;
    const TensorSpec* input = find_named(spec_.inputs, expr.operands[0].name);
    if (input == nullptr || input->variadic || find_named(spec_.attributes, input->name) != nullptr)
      return;
    const std::vector<DType>& types = type_choices(spec_, *input);
    const std::optional<Shape>& shape = input->forms.front().shape;
    // Nobody needs to index a vector of fixed length to learn that length.
    if (types.empty() || !std::ranges::all_of(types, is_index_type) || input->forms.size() > 1 ||
        !shape || shape->size() != 1 || run_count(*shape) > 0 || !shape->front().expr.integer() ||
        shape->front().kind != Extent::Kind::value)
      return;
    diagnostics_.warn(location,
                      "{} is an extent of '{}', not one of its values; to use its values, list it "
                      "under 'shape_inputs'",
                      to_string(expr), input->name);
  }

  const OpSpec& spec_;
  Diagnostics& diagnostics_;
};

}  // namespace

void lint_roles(const OpSpec& spec, Diagnostics& diagnostics) {
  RoleLinter(spec, diagnostics).run();
}

}  // namespace opwright
