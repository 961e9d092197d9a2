#include "cli/command.hpp"
#include "cli/output_files.hpp"
#include "formats/spec_file.hpp"

namespace opwright::cli {
namespace {

struct Convert : Command {
  std::vector<Option> options() override {
    return {
        {"FILE", &path, "A spec file in any dialect", "", true},
        {"-o,--output", &output, "Where to write it, instead of printing it", "FILE"},
        force.option(),
    };
  }

  ExitStatus run() override {
    if (!output.empty()) force.require_room(output);
    const SpecFile file = read_spec_file(path);
    for (const Diagnostic& diagnostic : file.diagnostics.sorted())
      fmt::print(stderr, "{}\n", to_string(diagnostic));
    if (file.specs.empty()) return kFindings;
    if (output.empty()) {
      fmt::print("{}", print_specs(file.specs));
    } else {
      write_file(output, print_specs(file.specs), force.if_exists());
    }
    return kSuccess;
  }

  std::string path;
  std::string output;
  ForceOption force;
};

const Registration<Convert> kConvert("convert", "Print a spec in the native dialect");

}  // namespace
}  // namespace opwright::cli
