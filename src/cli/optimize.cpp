#include "onnx/rewrite/optimize.hpp"

#include <fmt/ranges.h>

#include "cli/command.hpp"
#include "cli/output_files.hpp"
#include "cli/say.hpp"
#include "spec/own_names.hpp"

namespace opwright::cli {
namespace {

void print(const onnx::Report& report) {
  say("{}\n", report.fused.empty() ? "Fused nothing." : "Fused:");
  for (const auto& [pattern, count] : report.fused) say("{:6}  {}\n", count, pattern);
  if (!report.left.empty()) say("Left:\n");
  for (const auto& [reason, nodes] : report.left) {
    say("{:6}  {}\n", nodes.size(), reason);
    for (const std::string& node : nodes) say("{:10}{}\n", "", node);
  }
}

struct Optimize : Command {
  std::vector<Option> options() override {
    return {
        {"MODEL", &model, "An ONNX model, which is left as it is", "", true},
        {"-o,--output", &output, "Where to write the new model", "FILE", true},
        {"--for",
         &runtime,
         "What will run it",
         "",
         true,
         {"onnxruntime", "onnxruntime-cuda", "tensorrt"}},
        force.option(),
    };
  }

  ExitStatus run() override {
    force.require_room(output);
    const bool for_tensorrt = runtime == "tensorrt";
    onnx::ModelFile file = onnx::ModelFile::read(model);
    onnx::Report report =
        onnx::optimize(file, for_tensorrt ? onnx::Runtime::tensorrt : onnx::Runtime::onnxruntime);
    if (runtime == "onnxruntime-cuda") onnx::optimize_layout(file, report);
    const bool needs_library = onnx::version_of(file.model.opsets, kOwnDomain) != 0;
    const std::vector<std::string> written =
        onnx::write_model(std::move(file), output, force.if_exists());
    print(report);
    say("Wrote {}.\n", fmt::join(written, " and "));
    if (needs_library) {
      say("Before the model, load opwright's library: opwright.{}_library() is its path.\n",
          for_tensorrt ? "tensorrt" : "onnxruntime");
    }
    return kSuccess;
  }

  std::string model;
  std::string output;
  std::string runtime;
  ForceOption force;
};

const Registration<Optimize> kOptimize("optimize", "Rewrite an ONNX model to opwright's operators");

}  // namespace
}  // namespace opwright::cli
