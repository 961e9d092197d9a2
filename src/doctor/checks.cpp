#include "doctor/checks.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "doctor/shape_inputs.hpp"
#include "expr/symbols.hpp"
#include "onnx/infer/attribute_values.hpp"
#include "onnx/io/standard.hpp"
#include "opwright/error.hpp"
#include "spec/attribute_values.hpp"
#include "spec/bind.hpp"
#include "spec/plugin_fields.hpp"
#include "spec/variadic.hpp"

namespace opwright::onnx {
namespace {

constexpr const char* kCastFix = "put a Cast before the node, or add the type to the operator";

Count count_of(const std::vector<TensorSpec>& tensors) {
  Count count{.most = tensors.size()};
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (!tensors[i].optional) count.least = i + 1;
  }
  return count;
}

Count input_count_of(const OpSpec& spec) {
  if (is_variadic(spec)) return {spec.inputs.size(), Count::kAny};
  const std::size_t all = spec.inputs.size() + shape_inputs_of(spec).size();
  return all > spec.inputs.size() ? Count{all, all} : count_of(spec.inputs);
}

std::string type_name(const AttributeSpec& attribute) {
  if (attribute.dtype) return std::string(to_string(*attribute.dtype));
  return attribute.shape ? "a list of strings" : "string";
}

// Runs `body`, and makes a finding of its refusal.
void attempt(const char* mismatch, std::string fix, Findings& findings, const auto& body) {
  try {
    body();
  } catch (const Error& error) {
    findings.push_back({mismatch, error.what(), std::move(fix)});
  }
}

Attributes check_attributes(const OpSpec& spec, const Node& node, const ModelFile& file,
                            Findings& findings) {
  Attributes values;
  Names known;
  for (const AttributeSpec& attribute : spec.attributes) {
    if (attribute.is_shape_input) continue;
    known.push_back(attribute.name);
    const Attribute* given = node.find(attribute.name);
    const std::string type = type_name(attribute);
    if (given == nullptr && attribute.is_required()) {
      findings.push_back({"missing field",
                          fmt::format("the node lacks '{}', which has no default", attribute.name),
                          fmt::format("give the node that attribute, as {}", type)});
    }
    const auto value = given == nullptr ? std::nullopt : value_of(*given, file);
    if (!value) continue;
    attempt("attribute type", fmt::format("write it as {}", type), findings,
            [&] { values[attribute.name] = convert_attribute(attribute, *value); });
    if (!values.contains(attribute.name)) continue;
    attempt("attribute value", "change it in the node", findings,
            [&] { check_attribute(attribute, values[attribute.name]); });
  }
  attempt("attribute value", "change it in the node", findings,
          [&] { apply_shape_attributes(spec, node, file, values); });
  std::ranges::copy(names_of(shape_attributes(spec).attributes), std::back_inserter(known));
  check_stray_attributes(node, known, findings);
  return values;
}

void check_types(const OpSpec& spec, const Use& use, Findings& findings) {
  InputTypes types(spec.inputs.size());
  for (std::size_t i = 0; i < std::min(types.size(), use.inputs.size()); ++i) {
    const Type type = use.inputs[i].type;
    types[i] = dtype_of(type);
    if (types[i] || type == Type::unknown) continue;
    findings.push_back({"tensor type",
                        fmt::format("input '{}' is {}", spec.inputs[i].name, to_string(type)),
                        kCastFix});
  }
  attempt("tensor type", kCastFix, findings, [&] { infer_types(spec, types); });
}

// The types that attributes choose must be allowed, and be those that the model declares.
void check_chosen_types(const OpSpec& spec, const Use& use, const Attributes& given,
                        Findings& findings) {
  if (std::ranges::count(spec.outputs, "", &TensorSpec::type_from) == std::ssize(spec.outputs))
    return;
  std::vector<OutputType> types;
  attempt("attribute value", "change it in the node", findings,
          [&] { types = infer_types(spec, {}, bind_attributes(spec, given)); });
  for (std::size_t i = 0; i < std::min(types.size(), use.outputs.size()); ++i) {
    const TensorSpec& output = spec.outputs[i];
    const Type declared = use.outputs[i].type;
    if (output.type_from.empty() || declared == Type::unknown ||
        declared == type_of(types[i].dtype))
      continue;
    findings.push_back(
        {"tensor type",
         fmt::format("'{}' makes output '{}' {}, but the model declares {}", output.type_from,
                     output.name, to_string(types[i].dtype), to_string(declared)),
         "change the attribute, or the declaration"});
  }
}

// Nothing unless the rank of every input is known. An extent that is no number is a fresh symbol.
std::optional<InputShapes> input_shapes(const OpSpec& spec, const Use& use, Symbols& symbols) {
  InputShapes shapes(spec.inputs.size());
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (use.node.input(i).empty()) continue;
    const auto& given = use.inputs[i].shape;
    if (!given) return std::nullopt;
    DimList& dims = shapes[i].emplace();
    for (const auto& extent : *given) {
      const std::optional<std::int64_t> number = extent.number();
      dims.push_back(number ? *number
                            : symbols.add(fmt::format("{}[{}]", spec.inputs[i].name, dims.size())));
    }
  }
  return shapes;
}

void check_shapes(const OpSpec& spec, const Use& use, const Attributes& given, Findings& findings) {
  Symbols symbols;
  const std::optional<InputShapes> inputs = input_shapes(spec, use, symbols);
  std::optional<InferredShapes> inferred;
  attempt("shape", "change the node's inputs or attributes, or the spec", findings, [&] {
    const Attributes attributes = bind_attributes(spec, given);
    Scope scope = scope_of(attributes, &symbols);
    bind_shape_inputs(spec, use, scope);
    if (inputs) inferred = infer_shapes(spec, *inputs, std::move(scope));
  });
  if (!findings.empty()) return;
  for (std::size_t i = 0; i < use.node.outputs.size(); ++i) {
    const TensorSpec& output = spec.outputs[i];
    if (use.node.output(i).empty() || !lacks_shape_rule(output)) continue;
    if (inferred) {
      const std::optional<OutputExtents>& extents = inferred->outputs[i].extents;
      if (extents && std::ranges::count(*extents, std::optional<Dim>()) == 0) continue;
    } else if (spec.shape_function != nullptr) {
      findings.push_back(
          {.cause = fmt::format(
               "an input's rank is unknown, so the shape function was not asked for '{}'",
               output.name)});
      continue;
    }
    findings.push_back({"shape",
                        fmt::format("there is no rule for the shape of output '{}'", output.name),
                        "write one in the spec, or in the operator's infer_shapes"});
  }
}

}  // namespace

bool check_count(std::string_view role, const Names& tensors, Count count, Findings& findings) {
  if (count.least <= tensors.size() && tensors.size() <= count.most) return true;
  const std::string expected = count.least == count.most ? std::to_string(count.least)
                               : count.most == Count::kAny
                                   ? fmt::format("at least {}", count.least)
                                   : fmt::format("{} to {}", count.least, count.most);
  findings.push_back({fmt::format("{} count", role),
                      fmt::format("the node has {}, but the operator has {}",
                                  counted(tensors.size(), role), expected),
                      fmt::format("give the node that many {}s", role)});
  return false;
}

void check_input_types(const Use& use, const std::vector<std::vector<Type>>& accepted,
                       Findings& findings) {
  const auto describe = [](const std::vector<Type>& types) {
    Names names;
    for (const Type type : types) names.push_back(type == Type::unknown ? "any" : to_string(type));
    return fmt::format("({})", fmt::join(names, ", "));
  };
  const auto agree = [](Type a, Type b) {
    return a == b || a == Type::unknown || b == Type::unknown;
  };
  std::vector<Type> given(use.inputs.size());
  std::ranges::transform(use.inputs, given.begin(), &TensorFacts::type);
  std::set<std::string> choices;
  for (const std::vector<Type>& types : accepted) {
    const auto [ours, theirs] = std::ranges::mismatch(given, types, agree);
    if (ours == given.end() || theirs == types.end()) return;
    choices.insert(describe(types));
  }
  constexpr std::size_t kMostShown = 6;
  Names shown(choices.begin(), std::next(choices.begin(), std::min(choices.size(), kMostShown)));
  if (choices.size() > kMostShown)
    shown.push_back(fmt::format("{} more", choices.size() - kMostShown));
  if (choices.empty()) return;
  findings.push_back({"tensor type",
                      fmt::format("the inputs are {}, but the operator takes {}", describe(given),
                                  fmt::join(shown, " or ")),
                      kCastFix});
}

void check_stray_attributes(const Node& node, const Names& known, Findings& findings) {
  Names missing = known;
  std::erase_if(missing, [&](const std::string& name) { return node.find(name) != nullptr; });
  for (const Attribute& attribute : node.attributes) {
    if (std::ranges::count(known, attribute.name) > 0 || attribute.name == kOutputCountField ||
        attribute.name == kInPlaceField || is_tool_attribute(attribute.name)) {
      continue;
    }
    const std::optional<std::string> near = nearest_name(attribute.name, missing);
    findings.push_back(
        {"missing field",
         fmt::format("the operator has no field '{}', so it would never see that value",
                     attribute.name),
         near              ? fmt::format("rename the attribute to '{}'", *near)
         : missing.empty() ? "remove the attribute, or add it to the operator"
                           : fmt::format("remove the attribute, or rename it to one of: {}",
                                         fmt::join(missing, ", "))});
  }
}

Check check_against(const OpSpec& spec) {
  return [&spec](const Use& use, const ModelFile& file, Findings& findings) {
    if (check_count("input", use.node.inputs, input_count_of(spec), findings))
      check_shape_inputs(spec, use, findings);
    check_count("output", use.node.outputs, count_of(spec.outputs), findings);
    const Attributes attributes = check_attributes(spec, use.node, file, findings);
    const ExpandedSpec expanded(spec, use.inputs.size());
    check_types(*expanded, use, findings);
    if (findings.empty()) check_chosen_types(*expanded, use, attributes, findings);
    if (findings.empty()) check_shapes(*expanded, use, attributes, findings);
  };
}

}  // namespace opwright::onnx
