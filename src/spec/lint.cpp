#include "spec/lint.hpp"

#include <map>
#include <set>

#include "core/text.hpp"
#include "opwright/error.hpp"
#include "spec/attribute_values.hpp"
#include "spec/batch.hpp"
#include "spec/layouts.hpp"
#include "spec/triton.hpp"

namespace opwright {
namespace {

using As = NameUse::As;

// The refusal of a value, or nothing.
std::optional<std::string> problem_with(const AttributeSpec& attribute, const Attribute& value) {
  try {
    check_attribute(attribute, value);
  } catch (const Error& error) {
    return error.what();
  }
  if (!attribute.shape || attribute.shape->size() != 1) return std::nullopt;
  const std::optional<std::int64_t> length = attribute.shape->front().expr.integer();
  if (attribute.shape->front().kind != Extent::Kind::value || !length ||
      value.shape() == Dims{*length})
    return std::nullopt;
  return fmt::format("attribute '{}' takes {}, but has {}", attribute.name,
                     counted(*length, "value"), to_string(value.shape()));
}

// Visits the spec in the order that a call is bound in, so it knows the names that exist by then.
class Linter {
 public:
  Linter(const OpSpec& spec, Diagnostics& diagnostics) : spec_(spec), diagnostics_(diagnostics) {}

  void run() {
    check_name(spec_.name, spec_.location);
    for (const AttributeSpec& attribute : spec_.attributes)
      names_[attribute.name] = attribute.shape ? As::list : As::value;
    for (const AttributeSpec& attribute : spec_.attributes) check_declaration(attribute);
    for (const TensorSpec& input : spec_.inputs) {
      check_tensor(input, true);
      names_.emplace(input.name, As::list);
    }
    for (const AttributeSpec& attribute : spec_.attributes) {
      if (attribute.from_shape)
        check_names(attribute.from_shape->expr, attribute.from_shape->location);
    }
    for (const Rule& rule : spec_.rules) check_names(rule.expr, rule.location);
    for (const TensorSpec& output : spec_.outputs) {
      if (output.at_most) check_names(output.at_most->expr, output.at_most->location);
    }
    for (const TensorSpec& output : spec_.outputs) {
      if (output.at_most && !names_.emplace(output.name, As::value).second)
        diagnostics_.error(output.location, "'{}' names both a size and something else",
                           output.name);
    }
    for (const TensorSpec& output : spec_.outputs) check_tensor(output, false);
    for (const TypeVariable& variable : spec_.types) check_variable(variable);
    for (const Combination& combination : spec_.combinations) check_tensor_names(combination);
    for (const Config& config : spec_.tests.configs) check_config(config);
    if (spec_.triton) check_names(*spec_.triton);
  }

 private:
  void check_name(const std::string& name, Location location) {
    if (name.empty() || std::ranges::any_of(name, [](unsigned char c) { return c < ' '; })) {
      diagnostics_.error(location, "a name must not be empty or hold control characters");
    }
  }

  void check_use(const NameUse& use, Location location) {
    const auto found = names_.find(use.name);
    if (found == names_.end()) {
      std::vector<std::string> known;
      known.reserve(names_.size());
      for (const auto& [name, as] : names_) known.push_back(name);
      diagnostics_.error(location, "'{}' is not defined at this point{}", use.name,
                         suggestion(use.name, known));
    } else if (use.as == As::value && found->second == As::list) {
      diagnostics_.error(location,
                         "'{0}' stands for several values, but one is needed, such as {1}[0]",
                         use.name, quote_name(use.name));
    } else if (use.as == As::list && found->second == As::value) {
      diagnostics_.error(location, "'{}' is one value, but a tensor or a list is needed", use.name);
    }
  }

  void check_names(const Expr& expr, Location location) {
    for (const NameUse& use : names_in(expr)) check_use(use, location);
  }

  void check_shape(const Shape& shape, bool is_matched, Location location) {
    if (is_matched && run_count(shape) > 1)
      diagnostics_.error(location, "the shape {} is ambiguous: it has more than one '...'",
                         to_string(shape));
    for (const Extent& extent : shape) {
      if (!extent.expr.is_name()) {
        check_names(extent.expr, extent.location);
      } else {
        const NameUse use{extent.expr.name,
                          extent.kind == Extent::Kind::run ? As::list : As::value};
        if (is_matched) names_.emplace(use.name, use.as);
        check_use(use, extent.location);
      }
      const AttributeSpec* attribute =
          extent.expr.is_name() ? find_named(spec_.attributes, extent.expr.name) : nullptr;
      if (attribute != nullptr && (!attribute->is_integer() || extent.kind == Extent::Kind::run)) {
        diagnostics_.error(extent.location,
                           "an extent needs one integer, which attribute '{}' is not",
                           attribute->name);
      }
    }
  }

  void check_declaration(const AttributeSpec& attribute) {
    const auto error = [&](std::string_view what) {
      diagnostics_.error(attribute.location, "attribute '{}' {}", attribute.name, what);
    };
    check_name(attribute.name, attribute.location);
    if (find_named(spec_.attributes, attribute.name) != &attribute) error("is declared twice");
    if (!attribute.dtype && (attribute.min || attribute.max))
      return error("is a string, which has no bounds");
    if (!attribute.dtype && attribute.shape &&
        (attribute.shape->size() != 1 || run_count(*attribute.shape) > 0))
      return error("is a list of strings, so its shape has one axis, as [_] does");
    if (attribute.dtype == DType::float8_e4m3fn || attribute.dtype == DType::float8_e5m2)
      return error("cannot be float8, which only tensors can");
    if (attribute.shape) check_shape(*attribute.shape, true, attribute.location);
    if (attribute.shape && attribute.shape->empty())
      error("has an empty shape; leave it out for a single value");
    if (attribute.from_shape &&
        (!attribute.is_integer() || attribute.shape || attribute.default_value)) {
      error("comes from a shape, so it must be one integer with no default");
    }
    if (attribute.min && attribute.max) {
      const double room = attribute.max->value.as_float() - attribute.min->value.as_float();
      const bool has_room =
          room > 0 || (room == 0 && !attribute.min->exclusive && !attribute.max->exclusive);
      if (!has_room) error("has bounds that no value is within");
    }
    if (!attribute.default_value) return;
    if (const auto problem = problem_with(attribute, *attribute.default_value))
      diagnostics_.error(attribute.location, "the default does not fit: {}", *problem);
  }

  // `like` and `in_place` name an input that is always there, and has been bound.
  void check_source(const std::string& name, std::string_view key, Location location) {
    if (name.empty()) return;
    const TensorSpec* source = find_named(spec_.inputs, name);
    if (source == nullptr) {
      diagnostics_.error(location, "'{}' names '{}', which is not an input{}", key, name,
                         suggestion(name, names_of(spec_.inputs)));
    } else if (source->optional || !tensors_.contains(name) ||
               find_named(spec_.attributes, name) != nullptr) {
      diagnostics_.error(location,
                         "'{}' needs an earlier input that is not optional and shares no "
                         "attribute's name; '{}' is not one",
                         key, name);
    }
  }

  void check_tensor(const TensorSpec& tensor, bool is_input) {
    check_name(tensor.name, tensor.location);
    for (const Form& form : tensor.forms) {
      if (form.when) check_names(form.when->expr, form.when->location);
      check_source(form.like, "like", form.location);
      if (form.shape) check_shape(*form.shape, is_input, form.location);
      const bool lacks_axis =
          form.shape && run_count(*form.shape) == 0 && form.channel_axis >= std::ssize(*form.shape);
      if (lacks_axis && lists(form, Format::channels_last)) {
        diagnostics_.error(form.location, "the shape {} has no channel axis {}",
                           to_string(*form.shape), form.channel_axis);
      }
      if (!tensor.has_type() && form.like != tensor.forms.front().like) {
        diagnostics_.error(tensor.location,
                           "'{}' needs a 'type', since its alternatives do not agree on one",
                           tensor.name);
      }
    }
    if (is_input && !tensor.in_place.empty())
      diagnostics_.error(tensor.location, "only an output can be 'in_place'");
    if (!is_input) check_source(tensor.in_place, "in_place", tensor.location);
    if (is_input && names_.contains(tensor.name) && !tensors_.contains(tensor.name) &&
        find_named(spec_.attributes, tensor.name) == nullptr) {
      diagnostics_.error(tensor.location, "'{}' names both a tensor and an extent", tensor.name);
    }
    if (!tensors_.insert(tensor.name).second)
      diagnostics_.error(tensor.location, "there are two tensors named '{}'", tensor.name);
  }

  void check_variable(const TypeVariable& variable) {
    const auto is_used_by = [&](const std::vector<TensorSpec>& tensors) {
      return std::ranges::count(tensors, variable.name, &TensorSpec::type_variable) > 0;
    };
    if (!is_used_by(spec_.inputs) && !is_used_by(spec_.outputs))
      diagnostics_.warn(variable.location, "no tensor has the type '{}'", variable.name);
  }

  void check_tensor_names(const Combination& combination) {
    for (const TensorType& type : combination) {
      if (tensors_.contains(type.name)) continue;
      diagnostics_.error(type.location, "there is no tensor '{}'{}", type.name,
                         suggestion(type.name, {tensors_.begin(), tensors_.end()}));
    }
  }

  void check_names(const TritonKernel& kernel) {
    const auto define = [&](const std::string& name) {
      if (!names_.emplace(name, As::value).second)
        diagnostics_.error(kernel.location, "'{}' under 'triton' already names something", name);
    };
    for (const TensorSpec& output : spec_.outputs) names_.emplace(output.name, As::list);
    for (const auto& [name, value] : kernel.configs.front()) define(name);
    for (const TritonArgument& argument : kernel.arguments) {
      check_names(argument.value.expr, argument.value.location);
      if (!argument.value.expr.is_name() || argument.value.expr.name != argument.name)
        define(argument.name);
    }
    for (const Rule& extent : kernel.grid) check_names(extent.expr, extent.location);
  }

  void check_config_input(const ConfigInput& input) {
    if (find_named(spec_.inputs, input.name) == nullptr) {
      diagnostics_.error(input.location, "there is no input '{}'{}", input.name,
                         suggestion(input.name, names_of(spec_.inputs)));
    }
    double count = 1;
    for (const Extent& extent : input.shape) {
      if (extent.kind == Extent::Kind::any && !input.values) continue;
      const std::int64_t number = extent.expr.integer().value_or(-1);
      if (extent.kind != Extent::Kind::value || number < 0) {
        return diagnostics_.error(
            extent.location,
            "an extent in a config is a number, or '_' if the input has no 'value'");
      }
      count *= static_cast<double>(number);
    }
    if (input.values && count != static_cast<double>(product(input.values->shape()))) {
      diagnostics_.error(input.location, "'{}' has the shape {}, but {}", input.name,
                         to_string(input.shape), counted(product(input.values->shape()), "value"));
    }
  }

  void check_config(const Config& config) {
    check_tensor_names(config.types);
    for (const ConfigInput& input : config.inputs) check_config_input(input);
    for (const ConfigAttribute& setting : config.attributes) {
      for (const Attribute& choice : setting.choices) {
        if (const auto problem =
                problem_with(*find_named(spec_.attributes, setting.name), choice)) {
          diagnostics_.warn(setting.location, "config '{}' breaks its own spec: {}", config.name,
                            *problem);
        }
      }
    }
  }

  const OpSpec& spec_;
  Diagnostics& diagnostics_;
  std::map<std::string, As> names_;
  std::set<std::string> tensors_;
};

}  // namespace

void lint(const OpSpec& spec, Diagnostics& diagnostics) {
  Linter(spec, diagnostics).run();
  lint_roles(spec, diagnostics);
  if (!spec.batch.empty() && !diagnostics.has_errors()) lint_batch(spec, diagnostics);
  if (spec.triton) lint_triton(spec, *spec.triton, diagnostics);
}

}  // namespace opwright
