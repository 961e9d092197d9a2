#include "testing/spec_suite.hpp"

#include "core/fail.hpp"
#include "core/files.hpp"
#include "formats/limits.hpp"
#include "formats/spec_file.hpp"
#include "runtime/registry.hpp"
#include "spec/signatures.hpp"
#include "spec/variadic.hpp"
#include "testing/config_cases.hpp"
#include "testing/reference_script.hpp"

namespace opwright {
namespace {

namespace fs = std::filesystem;

enum class Asked : std::uint8_t { inputs, outputs };

// The script has the spec's names for tensors, and a case has the operator's.
Oracle script_oracle(const fs::path& file, const OpSpec& declared, const Operator& op,
                     Asked asked = Asked::outputs) {
  return [script = ReferenceScript::open(file), spec = std::make_shared<const OpSpec>(declared), op,
          asked](const Call& call, Views inputs) {
    const bool is_inputs = asked == Asked::inputs;
    const auto side = is_inputs ? &OpSpec::inputs : &OpSpec::outputs;
    std::map<std::string, Tensor> tensors;
    for (auto& [name, tensor] :
         is_inputs ? script->inputs(*spec, call, inputs) : script->outputs(*spec, call, inputs))
      tensors[(op.spec().*side).at(position_of(*spec.*side, name)).name] = std::move(tensor);
    return tensors;
  };
}

// Why the cases of a spec must fail, if its script was not found and nothing can stand in for it.
std::string missing_script(const OpSpec& spec, const Operator& op) {
  const Implementation& code = op.implementation();
  if (spec.tests.reference_script.empty() ||
      (code.reference != nullptr && !code.reference_is_cpu_kernel))
    return {};
  return fmt::format("the reference script {} is missing, so there is nothing to compare against",
                     spec.tests.reference_script);
}

std::string announcement(const fs::path& script) {
  return fmt::format("will run the reference script {} with python3", script.string());
}

bool needs_reference(const OpSpec& spec, const Case& test) {
  return !test.error && std::ranges::any_of(spec.outputs, [&](const TensorSpec& output) {
    const CaseOutput* given = find_named(test.outputs, output.name);
    return given != nullptr ? !given->data : !output.optional;
  });
}

void add_version(Suite& suite, const OpSpec& spec, const std::string& prefix) {
  const Operator op = suite.op.with_input_count(spec.inputs.size());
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
  if (script) note(announcement(*script));
  const std::string obstacle = script ? "" : missing_script(spec, suite.op);
  if (!script && !tests.reference_script.empty() && obstacle.empty())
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
  const Oracle input_maker = script ? script_oracle(*script, spec, op, Asked::inputs) : Oracle();
  for (const Config& config : tests.configs) {
    const auto found = golden.find(config.name);
    if (golden_path && found == golden.end())
      note(fmt::format("the golden file has no case for config '{}'; {}", config.name, fallback));
    for (Case& test : found != golden.end() ? golden_cases(spec, config, op, found->second)
                                            : generated_cases(spec, config, op)) {
      test.name.insert(0, prefix);
      test.oracle = oracle;
      if (found == golden.end()) test.input_maker = input_maker;
      if (test.obstacle.empty()) test.obstacle = obstacle;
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
  // An optional input takes part only in a config that names it.
  for (const TensorSpec& input : spec.inputs) {
    if (!input.optional || configs.empty()) continue;
    for (const DType dtype : type_choices(spec, input)) {
      InputTypes types(spec.inputs.size());
      types[position_of(spec.inputs, input.name)] = dtype;
      if (!accepts_types(spec, types)) continue;
      configs.push_back({.name = fmt::format("{}={}", input.name, to_string(dtype)),
                         .types = {{input.name, dtype}}});
    }
  }
  return configs;
}

// `specs` are versions of one operator.
Suite spec_suite(const fs::path& file, const std::vector<OpSpec>& specs, const Operator& op) {
  check_expansion(specs);
  Suite suite{file, op};
  for (const OpSpec& spec : specs) {
    const std::string prefix = specs.size() > 1 ? fmt::format("v{}/", spec.version) : "";
    if (!is_variadic(spec)) {
      add_version(suite, spec, prefix);
      continue;
    }
    for (const std::size_t parts : {1, 3}) {
      add_version(suite, with_input_count(spec, spec.inputs.size() - 1 + parts),
                  fmt::format("{}parts={}/", prefix, parts));
    }
  }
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

void use_reference_script(Suite& suite, const fs::path& spec_file) {
  const OpSpec& spec = suite.op.spec();
  auto script = find_beside(spec_file, spec.tests.reference_script);
  for (const fs::path& place : {suite.file, fs::absolute(suite.file).parent_path()}) {
    if (!script) script = find_beside(place, spec.tests.reference_script);
  }
  bool is_needed = false;
  for (Case& test : suite.cases) {
    if (!needs_reference(spec, test)) continue;
    is_needed = true;
    if (script) test.oracle = script_oracle(*script, spec, suite.op);
    if (!script) test.obstacle = missing_script(spec, suite.op);
  }
  if (script && is_needed) suite.notes.push_back(announcement(*script));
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
