#include "runtime/tuning.hpp"

#include <fmt/ranges.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <set>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/gpu.hpp"
#include "core/text.hpp"
#include "formats/call_printer.hpp"
#include "formats/limits.hpp"
#include "formats/tuning_file.hpp"
#include "opwright/sdk/workspace.hpp"

namespace opwright {
namespace {

// Arm's kernels give no name, but the number of the part.
std::string read_cpu_model() {
  std::ifstream lines("/proc/cpuinfo");
  for (std::string line; std::getline(lines, line);) {
    const std::string_view value = trim(std::string_view(line).substr(line.find(':') + 1));
    if (line.starts_with("model name")) return std::string(value);
    if (line.starts_with("CPU part")) return fmt::format("Arm CPU {}", value);
  }
  return "CPU";
}

// The files that one value of the variable names. Where two have a call, the first counts.
class Tuning {
 public:
  explicit Tuning(std::string_view paths) {
    for (const std::string_view piece : split(paths, ':')) {
      if (piece.empty()) continue;
      const std::string path(piece);
      TuningFile file = parse_tuning_file(read_file(path, kLargestDataFile), path);
      contents_.push_back(fmt::format("{} is for '{}'", path, file.device));
      auto& choices = by_device_[file.device];
      for (const TunedChoice& choice : file.choices) choices.emplace(choice.call, choice);
    }
  }

  const TunedChoice* find(const std::string& device, const std::string& call) {
    const auto choices = by_device_.find(device);
    if (choices == by_device_.end()) {
      warn(fmt::format("no file is for '{}', so calls there are not tuned; {}", device,
                       fmt::join(contents_, ", and ")));
      return nullptr;
    }
    const auto found = choices->second.find(call);
    return found != choices->second.end() ? &found->second : nullptr;
  }

  // The default is still right, so a program that has moved to another machine goes on.
  void warn(const std::string& message) {
    const std::lock_guard lock(mutex_);
    if (warnings_.insert(message).second)
      fmt::print(stderr, "opwright: {}: {}\n", kTuningVariable, printable(message));
  }

 private:
  std::vector<std::string> contents_;
  std::map<std::string, std::map<std::string, TunedChoice>> by_device_;
  std::mutex mutex_;
  std::set<std::string> warnings_;
};

std::shared_ptr<Tuning> current_tuning() {
  const char* const paths = std::getenv(kTuningVariable);
  if (paths == nullptr || trim(paths).empty()) return nullptr;
  static std::mutex mutex;
  static std::string loaded_paths;
  static std::shared_ptr<Tuning> loaded;
  const std::lock_guard lock(mutex);
  if (loaded_paths == paths) return loaded;
  try {
    loaded = std::make_shared<Tuning>(paths);
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", kTuningVariable, error.what());
  }
  loaded_paths = paths;
  return loaded;
}

// All the tensors of a call, as one.
struct Footprint {
  std::size_t storage_bytes() const {
    std::size_t bytes = 0;
    for (const auto* side : {&call.inputs, &call.outputs}) {
      for (const std::optional<TensorDesc>& desc : *side) bytes += desc ? desc->storage_bytes() : 0;
    }
    return bytes;
  }

  const Call& call;
};

}  // namespace

std::string device_name(Device device, int threads) {
  if (device.is_cuda()) {
    const gpu::Properties& gpu = gpu::properties(device.index);
    return fmt::format("{}, {}", gpu.name, counted(gpu.multiprocessors, "multiprocessor"));
  }
  static const std::string model = read_cpu_model();
  return fmt::format("{}, {}", model, counted(threads, "thread"));
}

bool keeps_workspace_bound(const Instance& instance, const Plan& plan, const Plan& by_default) {
  const Call& call = plan.call();
  return plan.workspace_size() <= by_default.workspace_size() ||
         plan.workspace_size() <=
             instance.workspace_bound(call).value_or(workspace_limit(Footprint{call}));
}

std::optional<Plan> tuned_plan(const Instance& instance, const Plan& by_default, int threads) {
  const std::shared_ptr<Tuning> tuning = current_tuning();
  if (!tuning) return std::nullopt;
  const Call& call = by_default.call();
  const TunedChoice* choice =
      tuning->find(device_name(instance.device(), threads), call_key(instance.op().spec(), call));
  if (choice == nullptr || choice->tunables.empty()) return std::nullopt;

  const auto pass_over = [&](std::string_view reason) {
    tuning->warn(fmt::format("the choice for '{}' {}, so the default runs; tune again",
                             choice->call, reason));
    return std::nullopt;
  };
  // Only the candidates are known to keep what the operator promises, such as determinism.
  if (std::ranges::count(instance.candidates(call), choice->tunables) == 0)
    return pass_over("is not one of the operator's candidates");
  Plan plan = instance.plan(call, choice->tunables, threads);
  if (plan.policy() != choice->policy)
    return pass_over(fmt::format("was '{}' and is now '{}'", choice->policy, plan.policy()));
  if (!keeps_workspace_bound(instance, plan, by_default))
    return pass_over("takes more workspace than the operator's bound");
  return plan;
}

}  // namespace opwright
