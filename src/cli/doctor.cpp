#include "doctor/doctor.hpp"

#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/say.hpp"
#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/process.hpp"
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

class Doctor final : public Command {
 public:
  std::vector<Option> options() override {
    return {
        {"MODEL", &model_, "An ONNX model", "", true},
        {"--library", &libraries_, "A library of its operators, whose code will run", "LIB", true},
        {.name = "--device",
         .value = &device_,
         .help = "ONNX Runtime's provider; by default CUDA, if it and a GPU are there",
         .choices = {"cpu", "cuda"}},
        {"--session", &entries_, "An entry of ONNX Runtime's session options", "KEY=VALUE"},
        {"--load-only", &only_loads_, "Only load the model in ONNX Runtime"},
    };
  }

  ExitStatus run() override {
    if (only_loads_) return load();
    const onnx::Diagnosis diagnosis = onnx::diagnose({model_, libraries_, session_entries()});
    std::size_t problems = 0;
    std::size_t nodes = 0;
    for (const onnx::Verdict& verdict : diagnosis.verdicts) {
      problems += print(verdict);
      nodes += verdict.nodes.size();
    }
    bool is_tried = true;
    if (problems == 0 && diagnosis.is_for_onnxruntime) {
      if (device_.empty() && diagnosis.needs_gpu) device_ = "cuda";
      const ProgramResult result = load_in_new_process();
      is_tried = result.status != kUsage;
      problems += print({model_, {}, {explain(result)}});
    }
    say("{} checked, {}{}\n", counted(nodes, "node"), counted(problems, "problem"),
        is_tried ? "" : " so far, but the model has not been loaded");
    return problems == 0 ? kSuccess : kFindings;
  }

 private:
  onnxruntime::SessionEntries session_entries() const {
    onnxruntime::SessionEntries entries;
    for (const std::string& entry : entries_) {
      const std::size_t sign = entry.find('=');
      if (sign == std::string::npos)
        fail(ErrorKind::unreadable, "--session takes KEY=VALUE, but is given '{}'", entry);
      entries[entry.substr(0, sign)] = entry.substr(sign + 1);
    }
    return entries;
  }

  ExitStatus load() const {
    std::optional<DeviceKind> device;
    if (!device_.empty()) device = device_ == "cuda" ? DeviceKind::cuda : DeviceKind::cpu;
    try {
      say("it loads in {}\n",
          onnxruntime::load_model(model_, libraries_, session_entries(), device));
      return kSuccess;
    } catch (const Error& error) {
      say("{}\n", error.what());
      return error.kind() == ErrorKind::refused ? kFindings : kUsage;
    }
  }

  // In this one the libraries have registered with a stand-in for the runtime, which they remember.
  ProgramResult load_in_new_process() const {
    std::vector<std::string> command = {own_program(), "doctor", "--load-only"};
    for (const std::string& library : libraries_) command.push_back("--library=" + library);
    for (const std::string& entry : entries_) command.push_back("--session=" + entry);
    if (!device_.empty()) command.push_back("--device=" + device_);
    command.push_back(std::filesystem::absolute(model_));
    return run_program(command);
  }

  onnx::Finding explain(const ProgramResult& load) const {
    if (load.status == kSuccess || load.status == kUsage) return {.cause = load.output};
    if (load.signal != 0) {
      return {"loading",
              fmt::format("ONNX Runtime was ended by signal {}. {}", load.signal, load.output),
              "run the same command with --load-only under a debugger"};
    }
    return {"loading", load.output,
            device_.empty()
                ? "change the model; or, if it is meant for another provider, pass --device"
                : "change the model, or the provider"};
  }

  std::string model_;
  std::vector<std::string> libraries_;
  std::string device_;
  std::vector<std::string> entries_;
  bool only_loads_ = false;
};

const Registration<Doctor> kDoctor("doctor", "Say why a runtime does not find a model's plugins");

}  // namespace
}  // namespace opwright::cli
