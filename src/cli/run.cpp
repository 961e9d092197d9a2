#include <filesystem>
#include <list>
#include <set>

#include "cli/arguments.hpp"
#include "cli/command.hpp"
#include "cli/device_option.hpp"
#include "cli/library_option.hpp"
#include "cli/output_files.hpp"
#include "core/interruption.hpp"
#include "formats/npy.hpp"
#include "opwright/plan_cache.hpp"
#include "spec/spec.hpp"

namespace opwright::cli {
namespace {

class Run final : public Command {
 public:
  std::vector<Option> options() override {
    return {
        {.name = "OP", .value = &op_, .help = "An operator's name", .required = true},
        {"--input", &inputs_, "An input, as X=x.npy", "NAME=FILE"},
        {"--attr", &attributes_, "An attribute, as groups=32", "NAME=VALUE"},
        {"--output", &outputs_, "An output to save, as Y=y.npy", "NAME=FILE", true},
        device_.option(),
        library_.option(),
        force_.option(),
    };
  }

  ExitStatus run() override {
    const Operator op = named_operator(op_, library_.operators()).with_input_count(inputs_.size());
    const NamedValues saved = named_values("--output", outputs_);
    check_destinations(saved);
    const Device device = device_.device();

    std::vector<Tensor> inputs(op.spec().inputs.size());
    std::vector<std::optional<TensorDesc>> descs(inputs.size());
    for (const auto& [name, file] : named_values("--input", inputs_)) {
      const std::size_t position = input_position(op.spec(), name);
      descs[position] = inputs[position] = moved_to(device, read_npy(file));
    }
    std::vector<std::string> wanted;
    for (const auto& [name, file] : saved) wanted.push_back(name);

    const Plan plan = op.plan(op.bind(descs, attributes_from(attributes_), wanted), {device});
    const std::vector<Tensor> outputs = allocate_outputs(plan);
    run_with_workspace(plan, views_of(inputs), views_of(outputs));
    check_errors(device);
    const std::vector<TensorView> results = trim_outputs(plan.call(), views_of(outputs));

    std::list<OutputFile> drafts;
    for (const auto& [name, file] : saved) {
      const Tensor output = copy_to(Device::cpu(), results[position_of(op.spec().outputs, name)]);
      drafts.emplace_back(file).write(format_npy(output));
    }
    const Uninterrupted all_or_none;
    check_destinations(saved);
    for (OutputFile& draft : drafts) draft.publish();
    return kSuccess;
  }

 private:
  static Tensor moved_to(Device device, Tensor tensor) {
    return tensor.device == device ? std::move(tensor) : copy_to(device, tensor);
  }

  // Before any is written, so that a slip in the last does not leave the first behind.
  void check_destinations(const NamedValues& saved) const {
    std::set<std::filesystem::path> seen;
    for (const auto& [name, file] : saved) {
      force_.require_room(file);
      if (!seen.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(file))).second) {
        fail(ErrorKind::unreadable, "two outputs cannot both be saved as {}", file);
      }
    }
  }

  std::string op_;
  std::vector<std::string> inputs_;
  std::vector<std::string> attributes_;
  std::vector<std::string> outputs_;
  DeviceOption device_;
  LibraryOption library_;
  ForceOption force_;
};

const Registration<Run> kRun("run", "Run an operator on .npy files");

}  // namespace
}  // namespace opwright::cli
