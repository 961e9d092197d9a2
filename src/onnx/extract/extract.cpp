#include "onnx/extract/extract.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "onnx/extract/extract_parts.hpp"
#include "onnx/io/standard.hpp"

namespace opwright::onnx {
namespace {

OpSpec identity_of(const Node& node) {
  const Attribute* version = node.find(kPluginVersion);
  return {
      .name = node.op_type,
      .version = version != nullptr && version->kind == Attribute::Kind::integer
                     ? std::to_string(node.integer(kPluginVersion, 1))
                     : node.string(kPluginVersion, "1"),
      .name_space = node.string(kPluginNamespace, ""),
      .domain = node.domain.empty() ? "ai.onnx" : node.domain,
  };
}

std::vector<Use> find_named_uses(const ModelFile& file, const Names& names) {
  std::set<std::string> operators;
  std::set<std::string> met;
  std::vector<Use> uses = find_uses(file, [&](const Node& node) {
    operators.insert(node.op_type);
    const Names spellings = {node.op_type, node.domain + "::" + node.op_type, node.name};
    const bool is_named = std::ranges::find_first_of(names, spellings) != names.end();
    if (is_named) met.insert(spellings.begin(), spellings.end());
    return is_named;
  });
  for (const std::string& name : names) {
    if (met.contains(name)) continue;
    refuse("{} has no operator or node '{}'{}", file.path.string(), name,
           suggestion(name, {operators.begin(), operators.end()}));
  }
  return uses;
}

}  // namespace

Extraction extract_specs(const ModelFile& file, const Names& names) {
  const auto is_custom = [&](const Node& node) { return needs_plugin(file.model, node); };
  std::vector<Use> uses = names.empty() ? find_uses(file, is_custom) : find_named_uses(file, names);
  if (uses.empty()) {
    refuse("{} has only standard operators; name those that you want with --op",
           file.path.string());
  }

  Extraction result;
  std::vector<std::vector<Use>> groups;
  std::map<Names, std::size_t> positions;
  for (Use& use : uses) {
    OpSpec identity = identity_of(use.node);
    const Names key = {identity.name, identity.version, identity.name_space, identity.domain};
    const auto [found, is_new] = positions.try_emplace(key, groups.size());
    if (is_new) {
      result.specs.push_back(std::move(identity));
      groups.emplace_back();
    }
    groups[found->second].push_back(std::move(use));
  }

  std::set<Names> plugins;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    OpSpec& spec = result.specs[i];
    Names notes;
    // TensorRT ignores domains, so it could not tell two such operators apart.
    if (!plugins.insert({spec.name, spec.version, spec.name_space}).second) {
      spec.name_space = spec.domain;
      notes.push_back(fmt::format(
          "another domain has this name too, so for TensorRT give its nodes the {} '{}'",
          kPluginNamespace, spec.domain));
    }
    extract_attributes(groups[i], spec, notes);
    extract_shape_inputs(groups[i], spec, notes);
    extract_tensors(groups[i], spec, notes);
    for (const std::string& note : notes) result.notes.push_back(spec.name + ": " + note);
  }
  return result;
}

}  // namespace opwright::onnx
