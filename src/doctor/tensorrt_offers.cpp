#include <fmt/ranges.h>

#include <algorithm>

#include "doctor/checks.hpp"
#include "doctor/parser_checks.hpp"
#include "doctor/shape_inputs.hpp"
#include "opwright/error.hpp"
#include "spec/plugin_fields.hpp"
#include "testing/tensorrt/inspect.hpp"

namespace opwright::onnx {
namespace {

// Empty unless every input is given and has a known rank.
std::vector<Dims> input_shapes(const Use& use) {
  std::vector<Dims> shapes;
  for (const TensorFacts& input : use.inputs) {
    if (!input.shape) return {};
    Dims& shape = shapes.emplace_back();
    for (const SymbolicSize& extent : *input.shape) shape.push_back(extent.number().value_or(-1));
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
                  const Use& use, const std::vector<tensorrt::Field>& fields, Findings& findings) {
  const tensorrt::PluginProbe plugin = tensorrt::probe_plugin(library, creator, fields, {});
  if (!plugin.refusal.empty())
    return findings.push_back(explain_refusal(plugin.refusal, creator, use.node));

  if (!check_count("output", use.node.outputs, {plugin.output_count, plugin.output_count},
                   findings) &&
      find_named(creator.fields, kOutputCountField) != nullptr) {
    findings.back().fix =
        fmt::format("set the node's attribute {} to {}", kOutputCountField, use.outputs.size());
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
  if (library.major) catalogue.parser = tensorrt::Parser(*library.major);
  if (library.major)
    catalogue.findings.push_back(
        {.cause = fmt::format("it is built for TensorRT {}", *library.major)});
  catalogue.findings.push_back(
      {.cause = fmt::format("load it before the model or the engine, with {}",
                            library.has_entry_point
                                ? "the registry's loadLibrary, or trtexec --dynamicPlugins"
                                : "dlopen, or trtexec --staticPlugins; loadLibrary refuses it")});
  for (const tensorrt::CreatorInfo& creator : library.creators) {
    const auto check = [creator, path = catalogue.path, parser = catalogue.parser](
                           const Use& use, const ModelFile& file, Findings& findings) {
      Findings passing;
      check_inputs(parser, use, passing);
      const auto fields = check_fields(creator.fields, use.node, file, passing);
      const Use ports = without_shape_inputs(as_parsed(parser, use), creator.interface, passing);
      findings.insert(findings.end(), passing.begin(), passing.end());
      // The plugin would be given something other than the node has, and might crash.
      const auto is_harmless = [](const Finding& one) {
        return !one.is_problem() || one.mismatch == "missing field";
      };
      if (!std::ranges::all_of(passing, is_harmless)) return;
      try {
        check_plugin(path, creator, ports, fields, findings);
      } catch (const Error& error) {
        findings.push_back({.cause = fmt::format("its tensors are not checked: {}", error.what())});
      }
    };
    catalogue.offers.push_back({.name = creator.name,
                                .version = creator.version,
                                .family = creator.name_space,
                                .interface = creator.interface,
                                .check = check});
  }
}

}  // namespace opwright::onnx
