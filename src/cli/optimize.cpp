#include "model/optimize.hpp"

#include <fmt/ranges.h>

#include "cli/command.hpp"
#include "cli/output_files.hpp"

namespace opwright::cli {
namespace {

void print(const onnx::Report& report) {
  fmt::print("{}\n", report.fused.empty() ? "Fused nothing." : "Fused:");
  for (const auto& [pattern, count] : report.fused) fmt::print("{:6}  {}\n", count, pattern);
  if (!report.left.empty()) fmt::print("Left:\n");
  for (const auto& [reason, nodes] : report.left) {
    fmt::print("{:6}  {}\n", nodes.size(), reason);
    for (const std::string& node : nodes) fmt::print("{:10}{}\n", "", node);
  }
}

struct Optimize : Command {
  std::vector<Option> options() override {
    return {
        {"MODEL", &model, "An ONNX model, which is left as it is", "", true},
        {"-o,--output", &output, "Where to write the new model", "FILE", true},
        {"--for", &runtime, "What will run it", "", true, {"onnxruntime", "tensorrt"}},
        {"--force", &force, "Replace the output if it exists"},
    };
  }

  ExitStatus run() override {
    require_place_for_file(output);
    const bool for_tensorrt = runtime == "tensorrt";
    onnx::ModelFile file = onnx::ModelFile::read(model);
    const onnx::Report report =
        onnx::optimize(file, for_tensorrt ? onnx::Runtime::tensorrt : onnx::Runtime::onnxruntime);
    const bool needs_library = onnx::version_of(file.model.opsets, onnx::kOwnDomain) != 0;
    const std::vector<std::string> written =
        onnx::write_model(std::move(file), output, force ? IfExists::replace : IfExists::refuse);
    print(report);
    fmt::print("Wrote {}.\n", fmt::join(written, " and "));
    if (needs_library) {
      fmt::print("Before the model, load opwright's library: opwright.{}_library() is its path.\n",
                 runtime);
    }
    return kSuccess;
  }

  std::string model;
  std::string output;
  std::string runtime;
  bool force = false;
};

const Registration<Optimize> kOptimize("optimize", "Rewrite an ONNX model to opwright's operators");

}  // namespace
}  // namespace opwright::cli
