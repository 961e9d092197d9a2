#include "model/doctor/doctor.hpp"

#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/say.hpp"
#include "core/text.hpp"

namespace opwright::cli {
namespace {

// Returns the number of problems.
std::size_t print(const onnx::Verdict& verdict) {
  say("{}", verdict.subject);
  if (!verdict.nodes.empty()) say(" at '{}'", verdict.nodes.front());
  if (verdict.nodes.size() > 1) say(" and {}", counted(verdict.nodes.size() - 1, "other node"));
  say("{}\n", verdict.findings.empty() ? ": ok" : "");
  std::size_t problems = 0;
  for (const auto& [mismatch, cause, fix] : verdict.findings) {
    say("  {}: {}\n", mismatch.empty() ? "note" : mismatch, cause);
    if (!fix.empty()) say("    fix: {}\n", fix);
    if (!mismatch.empty()) ++problems;
  }
  return problems;
}

struct Doctor : Command {
  std::vector<Option> options() override {
    return {
        {"MODEL", &model, "An ONNX model", "", true},
        {"--library", &libraries, "A library of its operators, whose code will run", "LIB", true},
    };
  }

  ExitStatus run() override {
    std::size_t problems = 0;
    std::size_t nodes = 0;
    for (const onnx::Verdict& verdict : onnx::diagnose(model, libraries)) {
      problems += print(verdict);
      nodes += verdict.nodes.size();
    }
    say("{} checked, {}\n", counted(nodes, "node"), counted(problems, "problem"));
    return problems == 0 ? kSuccess : kFindings;
  }

  std::string model;
  std::vector<std::string> libraries;
};

const Registration<Doctor> kDoctor("doctor", "Say why a runtime does not find a model's plugins");

}  // namespace
}  // namespace opwright::cli
