#include "doctor/parser_checks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "doctor/checks.hpp"
#include "onnx/infer/attribute_values.hpp"
#include "onnx/io/standard.hpp"
#include "opwright/error.hpp"
#include "spec/node_names.hpp"
#include "spec/plugin_fields.hpp"
#include "spec/types.hpp"
#include "spec/variadic.hpp"

namespace opwright::onnx {
namespace {

using tensorrt::FieldType;
using tensorrt::Parser;
using tensorrt::Route;

// As ONNX names the kinds of attribute. Empty where any may do.
std::string_view kind_of(FieldType type) {
  if (type == FieldType::unknown) return "";
  if (type == FieldType::character) return "string";
  return to_string(type).starts_with("int") ? "int" : "float";
}

std::string renaming(const std::vector<Offer>& offers, const Node& node) {
  const std::string second = node_name({.name = node.op_type});
  return find_named(offers, second) != nullptr
             ? fmt::format("set the node's op_type to '{}'", second)
             : "give the node and its plugin a name that ONNX lacks";
}

Finding explain(const tensorrt::Distortion& distortion) {
  if (distortion.kind == tensorrt::Distortion::Kind::narrowed) {
    return {"attribute value", fmt::format("the parser cuts '{}' to 32 bits", distortion.attribute),
            "pass so large a value as an input, or as a string"};
  }
  return {"attribute type",
          fmt::format("the parser has no field type for the tensor '{}', and says it is float16",
                      distortion.attribute),
          "make it a list of ints, or a tensor of int32"};
}

// A field is flat, so a tensor's shape reaches the plugin only in a field of its own.
void check_shape_field(const std::vector<tensorrt::FieldInfo>& advertised, const Node& node,
                       const std::string& name, const Dims& shape, Findings& findings) {
  const std::string field = shape_field(name);
  if (shape.size() < 2 || find_named(advertised, field) == nullptr || node.find(field) != nullptr)
    return;
  findings.push_back(
      {"attribute value", fmt::format("the parser passes the tensor '{}' without its shape", name),
       fmt::format("set the attribute '{}' to the ints [{}]", field, fmt::join(shape, ", "))});
}

}  // namespace

bool is_misread(Parser parser, const Node& node) {
  return parser.ignores_reductions() && (node.is("ScatterElements") || node.is("ScatterND")) &&
         node.string("reduction", "none") != "none";
}

bool check_route(Parser parser, const std::vector<Offer>& offers, const Node& node,
                 const Model& model, Findings& findings) {
  const Route route = parser.route(node.op_type, node.find(kPluginNamespace) != nullptr,
                                   model.function_for(node) != nullptr);
  if (route == Route::plugin) return true;
  if (route == Route::plugin_if_loaded) {
    findings.push_back({.cause = "where the library is not loaded, the parser silently uses its "
                                 "own operator of this name",
                        .fix = renaming(offers, node)});
    return true;
  }
  if (route == Route::model_function) {
    findings.push_back(
        {.cause = "the parser uses the model's function of this name, not the plugin"});
  } else if (needs_plugin(model, node)) {
    findings.push_back({"name",
                        "the parser ignores the domain, and silently gives this name to its own "
                        "importer, so it will not use the plugin",
                        renaming(offers, node)});
  } else if (is_misread(parser, node)) {
    findings.push_back(
        {"attribute value",
         fmt::format("the parser of TensorRT {} knows this operator, so it will not use the "
                     "plugin; it ignores 'reduction', and overwrites",
                     parser.major()),
         "use a plugin, as `opwright optimize --for tensorrt` does, or TensorRT 10"});
  } else {
    findings.push_back(
        {.cause = "TensorRT's parser knows this operator, so it will not use the plugin",
         .fix = "if it should, " + renaming(offers, node)});
  }
  return false;
}

Use as_parsed(Parser parser, Use use) {
  for (TensorFacts& input : use.inputs) {
    if (const auto dtype = dtype_of(input.type))
      input.type = type_of(parser.input_type(use.node.op_type, *dtype));
  }
  return use;
}

void check_inputs(Parser parser, const Use& use, Findings& findings) {
  for (std::size_t i = 0; i < use.inputs.size(); ++i) {
    if (use.node.input(i).empty()) {
      findings.push_back(
          {"input count",
           fmt::format("input {} is named \"\", which the parser passes as a null tensor", i),
           "take it off the end of the node's inputs, or give it a value"});
    }
    const std::optional<DType> dtype = dtype_of(use.inputs[i].type);
    if (!dtype) continue;
    const DType passed = parser.input_type(use.node.op_type, *dtype);
    if (!parser.has_type(passed)) {
      findings.push_back({"tensor type",
                          fmt::format("input {} is {}, which TensorRT {} lacks", i,
                                      to_string(passed), parser.major()),
                          "export the model in another type"});
    } else if (passed != *dtype) {
      findings.push_back({.cause = fmt::format("the parser narrows input {} from {} to {}", i,
                                               to_string(*dtype), to_string(passed))});
    }
  }
}

void check_output_types(Parser parser, const OpSpec& spec, const Use& use, const ModelFile& file,
                        Findings& findings) {
  InputTypes types;
  for (const TensorFacts& input : use.inputs) types.push_back(dtype_of(input.type));
  std::vector<OutputType> outputs;
  try {
    outputs = infer_types(*ExpandedSpec(spec, types.size()), types,
                          bound_attributes(spec, use.node, file));
  } catch (const Error&) {
    return;  // The comparison with the spec says what is wrong.
  }
  for (std::size_t i = 0; i < std::min(outputs.size(), use.node.outputs.size()); ++i) {
    if (parser.has_type(outputs[i].dtype)) continue;
    findings.push_back(
        {"tensor type",
         fmt::format("output '{}' is {}, which TensorRT {} lacks", spec.outputs[i].name,
                     to_string(outputs[i].dtype), parser.major()),
         "give the operator a type that it has, or use a later TensorRT"});
  }
}

std::vector<tensorrt::Field> check_fields(const std::vector<tensorrt::FieldInfo>& advertised,
                                          const Node& node, const ModelFile& file,
                                          Findings& findings) {
  Attributes values;
  std::map<std::string, DType> tensor_types;
  for (const Attribute& given : node.attributes) {
    if (find_named(advertised, given.name) == nullptr) continue;
    const auto dtype = given.tensor ? dtype_of(given.tensor->type) : std::nullopt;
    if (dtype) tensor_types[given.name] = *dtype;
    if (const auto value = value_of(given, file)) {
      values[given.name] = *value;
      check_shape_field(advertised, node, given.name, value->shape(), findings);
    } else if (!dtype) {
      findings.push_back({"attribute type",
                          fmt::format("the parser cannot pass '{}', which is a {}", given.name,
                                      to_string(given.kind)),
                          "make it a number, a string or a list"});
    }
  }
  const tensorrt::ParsedFields parsed = tensorrt::parse_fields(advertised, values, tensor_types);
  std::ranges::transform(parsed.distortions, std::back_inserter(findings), explain);
  for (const tensorrt::Field& field : parsed.fields) {
    const FieldType wanted = find_named(advertised, field.name)->type;
    if (kind_of(wanted).empty() || kind_of(wanted) == kind_of(field.type)) continue;
    findings.push_back({"attribute type",
                        fmt::format("'{}' reaches the plugin as {}, but its field is {}",
                                    field.name, to_string(field.type), to_string(wanted)),
                        fmt::format("make it a {} attribute", kind_of(wanted))});
  }
  check_stray_attributes(node, names_of(advertised), findings);
  return parsed.fields;
}

}  // namespace opwright::onnx
