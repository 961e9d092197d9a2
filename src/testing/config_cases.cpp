#include "testing/config_cases.hpp"

#include "core/fail.hpp"
#include "core/text.hpp"
#include "opwright/sdk/elements.hpp"
#include "spec/attribute_values.hpp"
#include "spec/bind.hpp"
#include "testing/compare.hpp"
#include "testing/shape_search.hpp"

namespace opwright {
namespace {

// One choice of a config's attributes.
struct Variant {
  std::string name;
  Attributes attributes;
};

// Weights in [-1, 1), or as near that as the attribute's bounds allow.
Attribute random_attribute(const AttributeSpec& attribute, const Dims& shape, Random random) {
  const double low = attribute.min   ? attribute.min->value.as_float()
                     : attribute.max ? attribute.max->value.as_float() - 2
                                     : -1;
  const double high = attribute.max ? attribute.max->value.as_float() : low + 2;
  std::vector<double> values(product(shape));
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = low + (high - low) * random.uniform(i);
    if (attribute.is_integer()) values[i] = std::ceil(values[i]);
  }
  return {std::move(values), shape};
}

bool sizes_an_output(const OpSpec& spec, const std::string& name) {
  for (const TensorSpec& output : spec.outputs) {
    for (const Form& form : output.forms) {
      for (const Extent& extent : form.shape.value_or(Shape())) {
        if (std::ranges::count(names_in(extent.expr), name, &NameUse::name) > 0) return true;
      }
    }
  }
  return false;
}

// A config may leave to its golden file the attributes without which an output has no shape.
Attributes made_up_extents(const OpSpec& spec, const Config& config) {
  Attributes extents;
  int next = 2;
  for (const AttributeSpec& attribute : spec.attributes) {
    const bool is_open_extent = attribute.optional && attribute.is_integer() && !attribute.shape &&
                                !attribute.from_shape && sizes_an_output(spec, attribute.name);
    if (!(is_open_extent || attribute.is_shape_input) ||
        find_named(config.attributes, attribute.name))
      continue;
    std::vector<std::int64_t> values(attribute.is_shape_input ? length_of(attribute) : 1);
    for (std::int64_t& made_up : values) {
      // They differ, so that a swap shows.
      double value = std::max(attribute.min ? attribute.min->value.as_float() : 0, 0.0) + next++;
      if (attribute.max)
        value =
            std::min(value, attribute.max->value.as_float() - (attribute.max->exclusive ? 1 : 0));
      made_up = attribute.values.empty() ? static_cast<std::int64_t>(std::floor(value))
                                         : attribute.values[0].as_int();
    }
    extents[attribute.name] = attribute.shape ? Attribute(values) : Attribute(values.front());
  }
  return extents;
}

std::vector<Variant> variants_of(const OpSpec& spec, const Config& config) {
  std::vector<Variant> variants = {{config.name, made_up_extents(spec, config)}};
  for (const ConfigAttribute& setting : config.attributes) {
    std::vector<Attribute> choices = setting.choices;
    if (choices.empty())
      choices.push_back(random_attribute(*find_named(spec.attributes, setting.name),
                                         setting.random_shape,
                                         Random(position_of(spec.attributes, setting.name))));
    std::vector<Variant> extended;
    for (const Variant& variant : variants) {
      for (const Attribute& choice : choices) {
        Variant& next = extended.emplace_back(variant);
        next.attributes[setting.name] = choice;
        if (choices.size() > 1) next.name += fmt::format("/{}={}", setting.name, to_string(choice));
      }
    }
    variants = std::move(extended);
  }
  return variants;
}

bool takes_part(const TensorSpec& input, const Config& config) {
  return !input.optional || find_named(config.inputs, input.name) != nullptr;
}

// The config's types. An input that it leaves out takes the first that both specs allow.
InputTypes input_types(const OpSpec& spec, const Config& config, const OpSpec& other) {
  InputTypes types(spec.inputs.size());
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (const TensorType* given = find_named(config.types, spec.inputs[i].name))
      types[i] = given->dtype;
  }
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (types[i] || !takes_part(spec.inputs[i], config)) continue;
    for (const std::string& name : dtype_names()) {
      types[i] = parse_dtype(name);
      if (accepts_types(spec, types) && accepts_types(other, types)) break;
    }
  }
  return types;
}

// The config, and then a copy for each choice of type that it leaves open and does not yet reach.
// Every choice is tried once, since every combination of them could take very long.
std::vector<Config> with_every_type(const OpSpec& spec, const Config& config, const OpSpec& other) {
  std::vector<Config> configs = {config};
  std::vector<InputTypes> tried = {input_types(spec, config, other)};
  for (std::size_t i = 0; i < spec.inputs.size(); ++i) {
    const TensorSpec& input = spec.inputs[i];
    if (!takes_part(input, config) || find_named(config.types, input.name) != nullptr) continue;
    for (const DType dtype : type_choices(spec, input)) {
      if (std::ranges::any_of(tried, [&](const InputTypes& types) { return types[i] == dtype; }))
        continue;
      Config typed = config;
      typed.name += fmt::format("/{}={}", input.name, to_string(dtype));
      typed.types.push_back({input.name, dtype});
      const InputTypes types = input_types(spec, typed, other);
      if (!accepts_types(spec, types) || !accepts_types(other, types)) continue;
      tried.push_back(types);
      configs.push_back(std::move(typed));
    }
  }
  return configs;
}

TensorDesc input_desc(const TensorType* configured, DType dtype, const Dims& shape) {
  if (configured == nullptr) return {dtype, shape};
  if (configured->format > Format::strided)
    refuse("only TensorRT can pass the format {}", to_string(configured->format));
  return {configured->dtype, shape,
          configured->format == Format::channels_last ? channels_last_strides(shape)
                                                      : linear_strides(shape)};
}

Tolerance tolerance_for(const SpecTests& tests, DType dtype) {
  Tolerance tolerance = contract_tolerance(dtype);
  // The default is for floats, since a relative tolerance would let a large integer be wrong.
  for (const bool is_own : {false, true}) {
    for (const SpecTolerance& given : tests.tolerances) {
      if (is_own ? given.dtype != dtype : given.dtype || !is_floating(dtype)) continue;
      tolerance = {given.absolute.value_or(tolerance.absolute),
                   given.relative.value_or(tolerance.relative)};
    }
  }
  return tolerance;
}

// The operator's name for the tensor that the spec has at `position`.
const std::string& name_in(const std::vector<TensorSpec>& theirs,
                           const std::vector<TensorSpec>& ours, std::size_t position) {
  if (position >= theirs.size())
    refuse("the operator has no tensor in the place of '{}'", ours[position].name);
  return theirs[position].name;
}

// Holds the operator's outputs to whatever the spec and the config say of them.
void complete_case(Case& test, const OpSpec& spec, const Config& config, const Operator& op,
                   const InputDescs& inputs, const Attributes& attributes,
                   const GoldenCase& golden) {
  std::vector<std::string> wanted;
  for (const TensorSpec& output : spec.outputs) {
    if (!output.optional || golden.outputs.empty() || golden.outputs.contains(output.name))
      wanted.push_back(output.name);
  }
  const InferredCall inferred = infer_call(spec, inputs, attributes, wanted);
  test.attributes = inferred.call.attributes;

  const auto source = [](const GoldenTensors& tensors, const std::string& name,
                         std::optional<DType> dtype) -> TensorSource {
    const auto found = tensors.find(name);
    if (found == tensors.end()) return {};
    return [tensor = found->second, dtype] {
      return convert_elements(*tensor, dtype.value_or(tensor->dtype));
    };
  };
  InputDescs passed;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<TensorDesc>& desc = inputs[i];
    if (!desc) continue;
    test.inputs.push_back({name_in(op.spec().inputs, spec.inputs, i), *desc,
                           source(golden.inputs, spec.inputs[i].name, desc->dtype)});
    passed.resize(i);
    passed.push_back(desc);
  }
  const Call call = op.bind(passed, test.attributes, names_of(op.spec().outputs));
  for (std::size_t i = 0; i < spec.outputs.size(); ++i) {
    const std::optional<InferredOutput>& rule = inferred.outputs[i];
    if (!rule) continue;
    CaseOutput output{.name = name_in(op.spec().outputs, spec.outputs, i),
                      .data = source(golden.outputs, spec.outputs[i].name, std::nullopt)};
    if (!rule->type.is_assumed) output.dtype = rule->type.dtype;
    if (const TensorType* configured = find_named(config.types, spec.outputs[i].name))
      output.dtype = configured->dtype;
    const std::optional<TensorDesc>& desc = inferred.call.outputs[i];
    if (desc && std::ranges::count(inferred.call.sized_axes, i, &SizedAxis::output) == 0)
      output.shape = desc->shape;
    output.tolerance = tolerance_for(spec.tests, call.outputs[i].value_or(TensorDesc()).dtype);
    test.outputs.push_back(std::move(output));
  }
}

// A case that cannot be made is still a case, and fails.
Case make_case(std::string name, const std::function<void(Case&)>& fill) {
  Case test{.name = std::move(name)};
  try {
    fill(test);
  } catch (const Error& error) {
    test.obstacle = error.what();
  }
  return test;
}

void check_names(const GoldenTensors& tensors, const std::vector<TensorSpec>& declared) {
  for (const auto& [name, tensor] : tensors) {
    if (find_named(declared, name) == nullptr)
      refuse("the golden file has '{}', which the spec does not{}", name,
             suggestion(name, names_of(declared)));
  }
}

// A character counts as a value.
double value_count(const Attribute& value) {
  const auto* text = std::get_if<std::string>(&value.value());
  return static_cast<double>(text != nullptr ? std::ssize(*text) : product(value.shape()));
}

// At most. Every case holds its own attributes, with the defaults filled in.
double values_per_case(const OpSpec& spec, const Config& config) {
  double values = 0;
  for (const AttributeSpec& attribute : spec.attributes)
    values += value_count(attribute.default_value.value_or(0));
  for (const ConfigAttribute& setting : config.attributes) {
    auto most = static_cast<double>(product(setting.random_shape));
    for (const Attribute& choice : setting.choices) most = std::max(most, value_count(choice));
    values += most;
  }
  return values;
}

// Searching again would give the same shapes.
bool pins_every_extent(const OpSpec& spec, const Config& config, const std::vector<bool>& present) {
  for (std::size_t i = 0; i < present.size(); ++i) {
    const ConfigInput* input = find_named(config.inputs, spec.inputs[i].name);
    if (present[i] && (input == nullptr ||
                       std::ranges::count(input->shape, Extent::Kind::any, &Extent::kind) > 0))
      return false;
  }
  return !config.inputs.empty();
}

GoldenCase pinned_values(const OpSpec& spec, const Config& config, const InputDescs& inputs) {
  GoldenCase pinned;
  for (const ConfigInput& input : config.inputs) {
    const std::optional<TensorDesc>& desc = inputs[position_of(spec.inputs, input.name)];
    if (!input.values || !desc) continue;
    const AttributeSpec as_type{.name = input.name, .dtype = desc->dtype, .shape = Shape{Extent()}};
    const Attribute values = convert_attribute(as_type, *input.values);
    check_attribute(as_type, values);
    const auto tensor = std::make_shared<Tensor>(tensor_of(values, desc->dtype));
    static_cast<TensorDesc&>(*tensor) = {desc->dtype, desc->shape};
    pinned.inputs[input.name] = tensor;
  }
  return pinned;
}

void add_cases(const OpSpec& spec, const Config& config, const Operator& op, Random random,
               std::vector<Case>& cases) {
  const InputTypes types = input_types(spec, config, op.spec());
  std::vector<bool> present(types.size());
  for (std::size_t i = 0; i < types.size(); ++i) present[i] = types[i].has_value();

  const std::size_t styles = pins_every_extent(spec, config, present) ? 1 : kShapeStyles;
  for (const Variant& variant : variants_of(spec, config)) {
    for (std::size_t style = 0; style < styles; ++style) {
      cases.push_back(
          make_case(fmt::format("{}/shape{}", variant.name, style + 1), [&](Case& test) {
            test.seed = random.bits(cases.size());
            const auto shapes = search_shapes(spec, op.spec(), variant.attributes, present,
                                              config.inputs, style, Random(test.seed));
            InputDescs inputs(shapes.size());
            for (std::size_t i = 0; i < shapes.size(); ++i) {
              const std::optional<Dims>& shape = shapes[i];
              if (shape)
                inputs[i] = input_desc(find_named(config.types, spec.inputs[i].name),
                                       types[i].value_or(DType::float32), *shape);
            }
            if (const auto first = shapes.empty() ? std::nullopt : shapes.front())
              test.name += fmt::format("={}", to_string(*first));
            complete_case(test, spec, config, op, inputs, variant.attributes,
                          pinned_values(spec, config, inputs));
          }));
    }
  }
}

}  // namespace

void check_expansion(const std::vector<OpSpec>& specs) {
  constexpr double kMostCases = 10'000;
  constexpr double kMostValues = 1 << 24;
  double cases = 0;
  double values = 0;
  for (const OpSpec& spec : specs) {
    for (const Config& config : spec.tests.configs) {
      double count = kShapeStyles;
      for (const ConfigAttribute& setting : config.attributes)
        count *= static_cast<double>(std::max<std::size_t>(setting.choices.size(), 1));
      if (cases + count <= kMostCases)
        count *= static_cast<double>(with_every_type(spec, config, spec).size());
      cases += count;
      if (cases > kMostCases)
        refuse("its configs expand to more than the limit of {} cases", kMostCases);
      values += count * values_per_case(spec, config);
      if (values > kMostValues)
        refuse("its cases hold more than the limit of {} attribute values", kMostValues);
    }
  }
}

std::vector<Case> generated_cases(const OpSpec& spec, const Config& config, const Operator& op) {
  const Random random(position_of(spec.tests.configs, config.name));
  std::vector<Case> cases;
  for (const Config& typed : with_every_type(spec, config, op.spec()))
    add_cases(spec, typed, op, random, cases);
  return cases;
}

std::vector<Case> golden_cases(const OpSpec& spec, const Config& config, const Operator& op,
                               const std::vector<GoldenCase>& goldens) {
  std::vector<Case> cases;
  cases.reserve(goldens.size());
  for (const GoldenCase& golden : goldens) {
    cases.push_back(
        make_case(fmt::format("{}/golden{}", config.name, cases.size() + 1), [&](Case& test) {
          check_names(golden.inputs, spec.inputs);
          check_names(golden.outputs, spec.outputs);
          Attributes attributes = golden.attributes;
          for (const ConfigAttribute& setting : config.attributes) {
            if (setting.choices.size() == 1)
              attributes.emplace(setting.name, setting.choices.front());
          }
          InputDescs inputs(spec.inputs.size());
          for (const auto& [name, tensor] : golden.inputs)
            inputs[position_of(spec.inputs, name)] =
                input_desc(find_named(config.types, name), tensor->dtype, tensor->shape);
          complete_case(test, spec, config, op, inputs, attributes, golden);
        }));
  }
  return cases;
}

}  // namespace opwright
