#include "harness/spec_suite.hpp"

#include "core/fail.hpp"
#include "core/files.hpp"
#include "formats/limits.hpp"
#include "formats/spec_file.hpp"
#include "harness/config_cases.hpp"
#include "harness/reference_script.hpp"
#include "ops/builtin.hpp"
#include "spec/signatures.hpp"

namespace opwright {
namespace {

namespace fs = std::filesystem;

Oracle script_oracle(const fs::path& script, const OpSpec& spec, const Operator& op) {
  return [script, spec = std::make_shared<const OpSpec>(spec), names = names_of(op.spec().outputs)](
             const Call& call, Views inputs) {
    std::map<std::string, Tensor> outputs;
    for (auto& [name, tensor] : run_reference_script(script, *spec, call, inputs))
      outputs[names.at(position_of(spec->outputs, name))] = std::move(tensor);
    return outputs;
  };
}

void add_version(Suite& suite, const OpSpec& spec, const std::string& prefix) {
  const auto note = [&](std::string text) {
    if (std::ranges::count(suite.notes, text) == 0) suite.notes.push_back(std::move(text));
  };
  const SpecTests& tests = spec.tests;
  if (tests.configs.empty()) return note(fmt::format("version {} has no configs", spec.version));

  const auto script = find_beside(suite.file, tests.reference_script);
  const auto golden_path = find_beside(suite.file, tests.golden_file);
  const std::string_view fallback = script ? "using the reference script"
                                    : suite.op.implementation().reference != nullptr
                                        ? "using the operator's reference"
                                        : "there is nothing to compare against";
  if (script) note(fmt::format("will run the reference script {} with python3", script->string()));
  if (!script && !tests.reference_script.empty())
    note(fmt::format("the reference script {} is missing; {}", tests.reference_script, fallback));
  if (!golden_path && !tests.golden_file.empty())
    note(fmt::format("the golden file {} is missing; {}", tests.golden_file, fallback));
  if (tests.golden_file.empty() && tests.reference_script.empty())
    note(fmt::format("the spec names no golden file or reference script; {}", fallback));
  const GoldenFile golden =
      golden_path
          ? parse_golden_file(read_file(*golden_path, kLargestDataFile), golden_path->string())
          : GoldenFile();
  for (const auto& [name, cases] : golden) {
    if (find_named(tests.configs, name) == nullptr)
      note(fmt::format("version {} has no config '{}', so those golden cases are not run",
                       spec.version, name));
  }

  const Oracle oracle = script ? script_oracle(*script, spec, suite.op) : Oracle();
  for (const Config& config : tests.configs) {
    const auto found = golden.find(config.name);
    if (golden_path && found == golden.end())
      note(fmt::format("the golden file has no case for config '{}'; {}", config.name, fallback));
    for (Case& test : found != golden.end() ? golden_cases(spec, config, suite.op, found->second)
                                            : generated_cases(spec, config, suite.op)) {
      test.name.insert(0, prefix);
      test.oracle = oracle;
      suite.cases.push_back(std::move(test));
    }
  }
}

std::vector<Config> default_configs(const OpSpec& spec) {
  const bool takes_any_type = spec.combinations.empty() && !spec.inputs.front().has_type();
  std::vector<Config> configs;
  for (const InputTypes& types : type_signatures(spec)) {
    if (takes_any_type && types.front() != DType::float32) continue;
    Config& config = configs.emplace_back();
    for (std::size_t i = 0; i < types.size(); ++i) {
      const std::optional<DType> dtype = types[i];
      if (!dtype) continue;
      config.name += fmt::format("{}{}", config.types.empty() ? "" : "+", to_string(*dtype));
      config.types.push_back({spec.inputs[i].name, *dtype});
    }
  }
  return configs;
}

// `specs` are versions of one operator.
Suite spec_suite(const fs::path& file, const std::vector<OpSpec>& specs, const Operator& op) {
  check_expansion(specs);
  Suite suite{file, op};
  for (const OpSpec& spec : specs)
    add_version(suite, spec, specs.size() > 1 ? fmt::format("v{}/", spec.version) : "");
  return suite;
}

}  // namespace

Suite load_spec_suite(const fs::path& file, const std::string& op_name, OtherSpecs others,
                      const std::vector<Operator>& known) {
  std::vector<OpSpec> specs = load_specs(file);
  try {
    const std::string name =
        select_spec(specs, find_named(specs, op_name) != nullptr ? op_name : "", "").name;
    std::erase_if(specs, [&](const OpSpec& spec) { return spec.name != name; });
    const std::string& wanted = op_name.empty() ? name : op_name;
    if (others == OtherSpecs::describe_a_plugin && wanted == name &&
        std::ranges::count(known, name, &Operator::name) == 0) {
      const OpSpec newest = select_spec(specs, name, "");
      return spec_suite(file, {newest}, {std::make_shared<const OpSpec>(newest), {}});
    }
    return spec_suite(file, specs, find_operator(wanted, known));
  } catch (const Error& error) {
    fail(ErrorKind::unreadable, "{}: {}", file.string(), error.what());
  }
}

std::vector<Suite> load_library_suites(const fs::path& file, const std::string& op_name,
                                       const std::vector<Operator>& operators) {
  std::vector<Suite> suites;
  for (OpSpec& spec : load_specs(file)) {
    const auto op = std::ranges::find_if(operators, [&](const Operator& candidate) {
      const OpSpec& theirs = candidate.spec();
      return std::tie(theirs.name_space, theirs.name, theirs.version) ==
             std::tie(spec.name_space, spec.name, spec.version);
    });
    if (op == operators.end() || spec.inputs.empty() || (!op_name.empty() && op_name != spec.name))
      continue;
    const bool has_configs = !spec.tests.configs.empty();
    if (!has_configs) spec.tests.configs = default_configs(spec);
    Suite& suite = suites.emplace_back(spec_suite(file, {spec}, *op));
    if (!has_configs) {
      suite.notes.emplace_back(
          "the spec has no tests.configs, so each type is tried with the attributes' defaults");
    }
  }
  return suites;
}

}  // namespace opwright
