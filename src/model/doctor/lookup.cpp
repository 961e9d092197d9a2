#include "model/doctor/lookup.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "model/standard.hpp"

namespace opwright::onnx {
namespace {

using Candidates = std::vector<const Offer*>;

// Keeps the candidates whose `key` is `wanted`, unless that leaves none. In that case it returns
// the values that they have instead.
std::optional<std::string> narrow(Candidates& candidates, std::string Offer::*key,
                                  const std::string& wanted) {
  std::set<std::string> values;
  for (const Offer* offer : candidates) values.insert(offer->*key);
  if (!values.contains(wanted)) return fmt::format("'{}'", fmt::join(values, "' or '"));
  std::erase_if(candidates, [&](const Offer* offer) { return offer->*key != wanted; });
  return std::nullopt;
}

Finding unknown_name(Host host, const std::vector<Offer>& offers, const Node& node) {
  if (host == Host::onnxruntime && node.domain.starts_with(kMicrosoftDomain))
    return {.cause = "no library has it, so it must be one of ONNX Runtime's own"};
  const Names all = names_of(offers);
  const std::set<std::string> names(all.begin(), all.end());
  const std::optional<std::string> near = nearest_name(node.op_type, all);
  return {"name",
          names.empty() ? "the library registers nothing"
                        : fmt::format("the library registers only {}", fmt::join(names, ", ")),
          near ? fmt::format("set the node's op_type to '{}', or rename the operator", *near)
               : fmt::format(
                     "add the library that has it{}, or write it with `opwright generate --onnx`",
                     host == Host::tensorrt ? " (NVIDIA's are in libnvinfer_plugin)" : "")};
}

// The parser reads these attributes as strings, and any other kind as an empty one.
std::string parser_setting(const Node& node, std::string_view name, std::string_view otherwise,
                           Findings& findings) {
  const Attribute* attribute = node.find(name);
  if (attribute == nullptr || attribute->kind == Attribute::Kind::string)
    return node.string(name, otherwise);
  std::string meant =
      attribute->integer ? std::to_string(*attribute->integer) : std::string(otherwise);
  findings.push_back(
      {"attribute type",
       fmt::format("{} is {}, but TensorRT reads it as a string", name, to_string(attribute->kind)),
       fmt::format("make it the string \"{}\"", meant)});
  return meant;
}

void look_up_plugin(Candidates& candidates, const Node& node, const Model& model,
                    Findings& findings) {
  if (!needs_plugin(model, node)) {
    findings.push_back(
        {.cause = "TensorRT's parser knows this operator, so it will not use the plugin",
         .fix = fmt::format("if it should, give the node the attribute {} = \"{}\"",
                            kPluginNamespace, candidates[0]->family)});
    return candidates.clear();
  }
  const std::string name_space = parser_setting(node, kPluginNamespace, "", findings);
  if (const auto others = narrow(candidates, &Offer::family, name_space)) {
    findings.push_back(
        {"namespace",
         fmt::format("the node asks for the namespace '{}', but the plugin is in {}{}", name_space,
                     *others, node.domain.empty() ? "" : " (TensorRT ignores the node's domain)"),
         fmt::format("set the node's string attribute {} to {}", kPluginNamespace, *others)});
  }
  const std::string version = parser_setting(node, kPluginVersion, "1", findings);
  if (const auto others = narrow(candidates, &Offer::version, version)) {
    findings.push_back(
        {"version",
         fmt::format("the node asks for version '{}', but the plugin has {}", version, *others),
         fmt::format("set the node's string attribute {} to {}", kPluginVersion, *others)});
  }
}

void look_up_custom_op(Candidates& candidates, const Use& use, Findings& findings) {
  const std::string domain = is_same_domain(use.node.domain, "") ? "" : use.node.domain;
  if (const auto others = narrow(candidates, &Offer::family, domain)) {
    findings.push_back(
        {"namespace",
         fmt::format("the node's domain is '{}', but the operator's is {}", domain, *others),
         fmt::format("set the node's domain to {}, and import that in opset_import", *others)});
    return;
  }
  const Offer& any = *candidates.front();
  const auto is_current = [&](const Offer* offer) {
    return offer->first_opset <= use.opset && use.opset <= offer->last_opset;
  };
  const auto current = std::ranges::find_if(candidates, is_current);
  if (current != candidates.end()) return candidates.assign(1, *current);
  findings.push_back(
      {"version",
       use.opset == 0
           ? fmt::format("the model does not import the domain '{}'", domain)
           : fmt::format("the model imports '{}' at version {}, which lacks the operator", domain,
                         use.opset),
       fmt::format("put '{}' in opset_import at version {}", domain, any.first_opset)});
}

}  // namespace

const Offer* look_up(Host host, const std::vector<Offer>& offers, const Use& use,
                     const Model& model, Findings& findings) {
  Candidates candidates;
  for (const Offer& offer : offers) {
    if (offer.name == use.node.op_type) candidates.push_back(&offer);
  }
  if (candidates.empty()) {
    findings.push_back(unknown_name(host, offers, use.node));
  } else if (host == Host::tensorrt) {
    look_up_plugin(candidates, use.node, model, findings);
  } else if (host == Host::onnxruntime) {
    look_up_custom_op(candidates, use, findings);
  } else {
    narrow(candidates, &Offer::family, use.node.domain);
    narrow(candidates, &Offer::version, use.node.string(kPluginVersion, "1"));
  }
  return candidates.empty() ? nullptr : candidates.front();
}

}  // namespace opwright::onnx
