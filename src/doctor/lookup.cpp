#include "doctor/lookup.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "doctor/parser_checks.hpp"
#include "onnx/io/standard.hpp"
#include "spec/own_names.hpp"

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

void look_up_plugin(Candidates& candidates, tensorrt::Parser parser, const Node& node,
                    Findings& findings) {
  std::string name_space = parser_setting(node, kPluginNamespace, "", findings);
  const auto is_in = [&](const std::string& family) {
    return std::ranges::any_of(candidates, [&](const Offer* offer) {
      return offer->family == family && offer->version == node.string(kPluginVersion, "1");
    });
  };
  if (!is_in(name_space) && is_in(node.domain) && parser.falls_back_on_domain()) {
    name_space = node.domain;
    if (parser.major() == 10) {
      findings.push_back({.cause = "the parser finds it by the node's domain only from 10.10",
                          .fix = fmt::format("set the node's string attribute {} to '{}'",
                                             kPluginNamespace, name_space)});
    }
  }
  if (const auto others = narrow(candidates, &Offer::family, name_space)) {
    const bool misses_domain = !parser.falls_back_on_domain() && !node.domain.empty();
    findings.push_back(
        {"namespace",
         fmt::format("the node asks for the namespace '{}', but the plugin is in {}{}", name_space,
                     *others,
                     misses_domain ? " (before 10.10, TensorRT ignores the node's domain)" : ""),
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
    if (domain == kMicrosoftDomain && candidates.front()->family == kOwnDomain) {
      findings.push_back({.cause = "ONNX Runtime has this operator only for a GPU, and the session "
                                   "has not asked for opwright's",
                          .fix = "set the session entry opwright.microsoft_domain to 1, and tell "
                                 "doctor with --session"});
      return candidates.clear();
    }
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

const Offer* look_up(const Catalogue& libraries, const Use& use, const Model& model,
                     Findings& findings) {
  const Host host = libraries.host;
  const std::vector<Offer>& offers = libraries.offers;
  if (host == Host::tensorrt && !check_route(libraries.parser, offers, use.node, model, findings))
    return nullptr;
  Candidates candidates;
  for (const Offer& offer : offers) {
    if (offer.name == use.node.op_type) candidates.push_back(&offer);
  }
  if (candidates.empty()) {
    findings.push_back(unknown_name(host, offers, use.node));
  } else if (host == Host::tensorrt) {
    look_up_plugin(candidates, libraries.parser, use.node, findings);
  } else if (host == Host::onnxruntime) {
    look_up_custom_op(candidates, use, findings);
  } else {
    narrow(candidates, &Offer::family, use.node.domain);
    narrow(candidates, &Offer::version, use.node.string(kPluginVersion, "1"));
  }
  return candidates.empty() ? nullptr : candidates.front();
}

}  // namespace opwright::onnx
