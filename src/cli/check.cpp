#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "cli/say.hpp"
#include "core/text.hpp"
#include "formats/spec_file.hpp"
#include "opwright/operator.hpp"
#include "spec/compare.hpp"

namespace opwright::cli {
namespace {

nlohmann::ordered_json to_json(const Diagnostic& diagnostic) {
  return {{"file", diagnostic.file},
          {"line", std::max(diagnostic.location.line, 1)},
          {"column", std::max(diagnostic.location.column, 1)},
          {"severity", to_string(diagnostic.severity)},
          {"message", diagnostic.message}};
}

SpecFile checked(const std::string& path) {
  SpecFile file = read_spec_file(path);
  try {
    for (const OpSpec& spec : file.specs) {
      for (const Operator& op : builtin_operators()) {
        if (op.name() == spec.name) compare_with_builtin(spec, op.spec(), file.diagnostics);
      }
    }
  } catch (const TooManyErrors&) {
    return file;
  }
  return file;
}

struct Check : Command {
  std::vector<Option> options() override {
    return {
        {"FILE", &paths, "Spec files in any dialect", "", true},
        {"--strict", &strict, "Fail on warnings too"},
        {"--json", &json, "Print a list of {file, line, column, severity, message}"},
    };
  }

  ExitStatus run() override {
    ExitStatus status = kSuccess;
    for (const std::string& path : paths) {
      try {
        status = std::max(status, report(path, checked(path)));
      } catch (const Error& error) {
        say(stderr, "opwright: {}\n", error.what());
        findings.push_back(to_json({Severity::error, path, {}, error.what()}));
        status = kUsage;
      }
    }
    if (json)
      fmt::print("{}\n", findings.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
    return status;
  }

  ExitStatus report(const std::string& path, const SpecFile& file) {
    const std::vector<Diagnostic> diagnostics = file.diagnostics.sorted();
    const std::size_t errors =
        std::ranges::count(diagnostics, Severity::error, &Diagnostic::severity);
    const std::size_t warnings = diagnostics.size() - errors;
    for (const Diagnostic& diagnostic : diagnostics) {
      if (json)
        findings.push_back(to_json(diagnostic));
      else
        say("{}\n", to_string(diagnostic));
    }
    if (!json) {
      say("{}: {}{}\n", path,
          errors > 0 ? counted(errors, "error") : counted(file.specs.size(), "spec") + " ok",
          warnings > 0 ? ", " + counted(warnings, "warning") : "");
    }
    return errors > 0 || (strict && warnings > 0) ? kFindings : kSuccess;
  }

  std::vector<std::string> paths;
  bool strict = false;
  bool json = false;
  nlohmann::ordered_json findings = nlohmann::ordered_json::array();
};

const Registration<Check> kCheck("check", "Report every problem in spec files");

}  // namespace
}  // namespace opwright::cli
