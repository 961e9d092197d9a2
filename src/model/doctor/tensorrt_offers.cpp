#include <fmt/ranges.h>

#include <algorithm>

#include "hosts/tensorrt/driver/inspect.hpp"
#include "model/attribute_values.hpp"
#include "model/doctor/checks.hpp"
#include "model/standard.hpp"
#include "opwright/error.hpp"

namespace opwright::onnx {
namespace {

using tensorrt::FieldType;

// As ONNX names the kinds of attribute. Empty where any may do.
std::string_view kind_of(FieldType type) {
  if (type == FieldType::unknown) return "";
  if (type == FieldType::character) return "string";
  return to_string(type).starts_with("int") ? "int" : "float";
}

// The parser makes a field of the attribute's type, whichever the creator has advertised.
Attributes check_fields(const tensorrt::CreatorInfo& creator, const Node& node,
                        const ModelFile& file, Findings& findings) {
  Attributes values;
  for (const tensorrt::FieldInfo& field : creator.fields) {
    const Attribute* given = node.find(field.name);
    const auto value = given == nullptr ? std::nullopt : value_of(*given, file);
    if (!value) continue;
    values[field.name] = *value;
    const FieldType passed = tensorrt::make_field(field.name, *value).type;
    if (kind_of(field.type).empty() || kind_of(field.type) == kind_of(passed)) continue;
    findings.push_back({"attribute type",
                        fmt::format("'{}' reaches the plugin as {}, but its field is {}",
                                    field.name, to_string(passed), to_string(field.type)),
                        fmt::format("make it a {} attribute", kind_of(field.type))});
  }
  check_stray_attributes(node, names_of(creator.fields), findings);
  return values;
}

// TensorRT 8 has no int64, so its parser narrows such tensors.
Use as_parsed(Use use, std::optional<int> major) {
  for (Value& input : use.inputs) {
    if (major == 8 && input.type == Type::int64) input.type = Type::int32;
  }
  return use;
}

// Empty unless every input is given and has a known rank.
std::vector<Dims> input_shapes(const Use& use) {
  std::vector<Dims> shapes;
  for (const Value& input : use.inputs) {
    if (!input.shape) return {};
    Dims& shape = shapes.emplace_back();
    for (const Size& extent : *input.shape) shape.push_back(extent.number().value_or(-1));
  }
  return shapes;
}

// A plugin that names none of its fields may still have missed one of them.
Finding explain_refusal(const std::string& refusal, const tensorrt::CreatorInfo& creator,
                        const Node& node) {
  Names named;
  Names missing;
  for (const tensorrt::FieldInfo& field : creator.fields) {
    if (refusal.find("'" + field.name + "'") != std::string::npos) named.push_back(field.name);
  }
  for (const std::string& name : named.empty() ? names_of(creator.fields) : named) {
    if (node.find(name) == nullptr) missing.push_back(name);
  }
  if (missing.empty() && !named.empty())
    return {"attribute value", refusal, "change it in the node"};
  if (missing.empty())
    return {"creation", refusal,
            "check the attributes' values; some plugins also need a GPU for this"};
  return {"missing field", refusal,
          fmt::format("give the node what it lacks: {}", fmt::join(missing, ", "))};
}

// Creates the plugin as the parser would, and asks it what it takes.
void check_plugin(const std::filesystem::path& library, const tensorrt::CreatorInfo& creator,
                  const Use& use, const Attributes& fields, Findings& findings) {
  const tensorrt::PluginProbe plugin = tensorrt::probe_plugin(library, creator, fields, {});
  if (!plugin.refusal.empty())
    return findings.push_back(explain_refusal(plugin.refusal, creator, use.node));

  if (!check_count("output", use.node.outputs, {plugin.output_count, plugin.output_count},
                   findings) &&
      find_named(creator.fields, kOutputCount) != nullptr) {
    findings.back().fix =
        fmt::format("set the node's attribute {} to {}", kOutputCount, use.outputs.size());
  }
  const tensorrt::PluginProbe asked =
      tensorrt::probe_plugin(library, creator, fields, input_shapes(use));
  if (!asked.refusal.empty())
    return findings.push_back({"inputs", asked.refusal, "check their number and their shapes"});
  std::vector<std::vector<Type>> accepted;
  for (const std::vector<DType>& dtypes : asked.input_types)
    std::ranges::transform(dtypes, std::back_inserter(accepted.emplace_back()), type_of);
  check_input_types(use, accepted, findings);
}

}  // namespace

void list_tensorrt_offers(Catalogue& catalogue) {
  const tensorrt::LibraryInfo library = tensorrt::inspect_library(catalogue.path);
  if (library.major)
    catalogue.findings.push_back(
        {.cause = fmt::format("it is built for TensorRT {}", *library.major)});
  catalogue.findings.push_back(
      {.cause = fmt::format("load it before the model or the engine, with {}",
                            library.has_entry_point
                                ? "the registry's loadLibrary, or trtexec --dynamicPlugins"
                                : "dlopen, or trtexec --staticPlugins; loadLibrary refuses it")});
  for (const tensorrt::CreatorInfo& creator : library.creators) {
    const auto check = [creator, path = catalogue.path, major = library.major](
                           const Use& use, const ModelFile& file, Findings& findings) {
      const Attributes fields = check_fields(creator, use.node, file, findings);
      // A plugin would misread a field of the wrong type, and might crash.
      if (std::ranges::count(findings, "attribute type", &Finding::mismatch) > 0) return;
      try {
        check_plugin(path, creator, as_parsed(use, major), fields, findings);
      } catch (const Error& error) {
        findings.push_back({.cause = fmt::format("its tensors are not checked: {}", error.what())});
      }
    };
    catalogue.offers.push_back({.name = creator.name,
                                .version = creator.version,
                                .family = creator.name_space,
                                .check = check});
  }
}

}  // namespace opwright::onnx
