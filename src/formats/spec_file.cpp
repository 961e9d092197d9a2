#include "formats/spec_file.hpp"

#include <fmt/ranges.h>

#include <set>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "formats/dialects.hpp"
#include "spec/lint.hpp"

namespace opwright {
namespace {

constexpr std::size_t kLargestSpecFile = 512 << 10;

// Whether any map at `depth` below `node` has one of `keys`.
bool has_key_at(const yaml::Node& node, int depth, std::initializer_list<std::string_view> keys) {
  return std::ranges::any_of(node.entries, [&](const yaml::Entry& entry) {
    return depth == 0 ? std::ranges::count(keys, entry.key) > 0
                      : has_key_at(entry.value, depth - 1, keys);
  });
}

// Each dialect has two marks, so that a misspelling of one is still reported in the right terms.
std::vector<OpSpec> read_document(const yaml::Node& root, SpecFile& file) {
  Diagnostics& diagnostics = file.diagnostics;
  if (!root.is_map()) {
    diagnostics.error(root.location, "this is not a spec: expected a map with keys such as 'name'");
    return {};
  }
  const yaml::Node* name = root.find("name");
  const bool is_tpg = (name == nullptr || name->is_map()) &&
                      has_key_at(root, 1, {"plugin_type", "support_format_combination"});
  if (!is_tpg && root.find("versions") == nullptr && !has_key_at(root, 2, {"attribute_types"}))
    return read_native(root, diagnostics);
  file.is_native = false;
  return is_tpg ? read_tpg(root, diagnostics) : read_plugin_config(root, diagnostics);
}

std::vector<OpSpec> read_documents(SpecFile& file) {
  Diagnostics& diagnostics = file.diagnostics;
  std::vector<OpSpec> specs;
  std::set<std::tuple<std::string, std::string, std::string>> identities;
  for (const yaml::Node& root : yaml::parse(diagnostics)) {
    for (OpSpec& spec : read_document(root, file)) {
      lint(spec, diagnostics);
      if (!identities.emplace(spec.name_space, spec.name, spec.version).second) {
        diagnostics.error(spec.location, "version {} of '{}' is described twice", spec.version,
                          spec.name);
      }
      specs.push_back(std::move(spec));
    }
  }
  if (diagnostics.has_errors()) return {};
  if (specs.empty()) diagnostics.error({}, "the file describes no operator");
  return specs;
}

}  // namespace

SpecFile read_specs(std::string name, std::string text) {
  SpecFile file{{}, Diagnostics(std::move(name), std::move(text))};
  try {
    file.specs = read_documents(file);
  } catch (const TooManyErrors&) {
    return file;
  }
  return file;
}

SpecFile read_spec_file(const std::filesystem::path& path) {
  return read_specs(path.string(), read_file(path, kLargestSpecFile));
}

std::vector<OpSpec> load_specs(const std::filesystem::path& path) {
  SpecFile file = read_spec_file(path);
  file.diagnostics.throw_errors();
  return std::move(file.specs);
}

// NVIDIA's specs give a path from the root of their repository, so the base name is tried too.
std::optional<std::filesystem::path> find_beside(const std::filesystem::path& spec_file,
                                                 const std::filesystem::path& named) {
  for (const std::filesystem::path& path :
       {spec_file.parent_path() / named, spec_file.parent_path() / named.filename()}) {
    std::error_code ignored;
    if (std::filesystem::is_regular_file(path, ignored)) return path;
  }
  return std::nullopt;
}

const OpSpec& select_spec(const std::vector<OpSpec>& specs, std::string_view name,
                          std::string_view version) {
  std::vector<std::string> names = names_of(specs);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  if (name.empty() && names.size() != 1)
    fail(ErrorKind::unreadable, "there are several operators; choose one of {} with --op",
         fmt::join(names, ", "));
  if (name.empty()) name = names.front();

  const OpSpec* chosen = nullptr;
  std::vector<std::string> versions;
  for (const OpSpec& spec : specs) {
    if (spec.name != name) continue;
    versions.push_back(spec.version);
    const bool is_newer =
        chosen == nullptr || parse_float(spec.version) >= parse_float(chosen->version);
    if (version.empty() ? is_newer : spec.version == version) chosen = &spec;
  }
  if (versions.empty())
    fail(ErrorKind::unreadable, "there is no operator '{}'{}", name, suggestion(name, names));
  if (chosen == nullptr)
    fail(ErrorKind::unreadable, "{} has no version {}, only {}", name, version,
         fmt::join(versions, ", "));
  return *chosen;
}

}  // namespace opwright
