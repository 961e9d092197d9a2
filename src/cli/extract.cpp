#include "model/extract.hpp"

#include "cli/command.hpp"
#include "core/files.hpp"
#include "formats/spec_file.hpp"

namespace opwright::cli {
namespace {

struct Extract : Command {
  std::vector<Option> options() override {
    return {
        {"MODEL,--onnx", &model, "An ONNX model", "", true},
        {"--op,--custom_operators", &names,
         "An operator or a node to describe, instead of all that are not standard", "NAME"},
        {"-o,--output,--yaml", &output, "Where to write the specs, instead of printing them",
         "FILE"},
        {"--force", &force, "Replace the output if it exists"},
    };
  }

  ExitStatus run() override {
    const onnx::Extraction extraction = onnx::extract_specs(model, names);
    const std::string text = print_specs(extraction.specs);
    // A model's names can be anything, and some of them no spec can hold.
    read_specs("the spec of " + model, text).diagnostics.throw_errors();
    if (output.empty()) {
      fmt::print("{}", text);
    } else {
      std::error_code missing;
      const bool may_replace = force && !std::filesystem::equivalent(model, output, missing);
      write_file(output, text, may_replace ? IfExists::replace : IfExists::refuse);
      for (const OpSpec& spec : extraction.specs) fmt::print("Wrote {} to {}\n", spec.name, output);
    }
    for (const std::string& note : extraction.notes) fmt::print(stderr, "note: {}\n", note);
    return kSuccess;
  }

  std::string model;
  std::vector<std::string> names;
  std::string output;
  bool force = false;
};

const Registration<Extract> kExtract("extract", "Write specs for an ONNX model's custom operators");

}  // namespace
}  // namespace opwright::cli
