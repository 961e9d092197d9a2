#include "onnx/extract/extract.hpp"

#include "cli/command.hpp"
#include "cli/output_files.hpp"
#include "cli/say.hpp"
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
        force.option(),
    };
  }

  ExitStatus run() override {
    if (!output.empty()) force.require_room(output);
    const onnx::ModelFile file = onnx::ModelFile::read(model);
    const onnx::Extraction extraction = onnx::extract_specs(file, names);
    const std::string text = print_specs(extraction.specs);
    // A model's names can be anything, and some of them no spec can hold.
    read_specs("the spec of " + model, text).diagnostics.throw_errors();
    if (output.empty()) {
      fmt::print("{}", text);
    } else {
      file.require_other_file(output);
      write_file(output, text, force.if_exists());
      for (const OpSpec& spec : extraction.specs) say("Wrote {} to {}\n", spec.name, output);
    }
    for (const std::string& note : extraction.notes) say(stderr, "note: {}\n", note);
    return kSuccess;
  }

  std::string model;
  std::vector<std::string> names;
  std::string output;
  ForceOption force;
};

const Registration<Extract> kExtract("extract", "Write specs for an ONNX model's custom operators");

}  // namespace
}  // namespace opwright::cli
