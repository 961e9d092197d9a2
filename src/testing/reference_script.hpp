#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "core/process.hpp"
#include "opwright/kernel.hpp"
#include "spec/spec.hpp"

namespace opwright {

/// A NumPy script, in one process of the python3 on PATH that starts at the first call and serves
/// them all. Names are those of `spec`. A call throws `unreadable` if the script fails, since a
/// host takes `unavailable` for a reason to skip the case.
class ReferenceScript {
 public:
  /// Those who open one file at the same time share its process.
  static std::shared_ptr<ReferenceScript> open(const std::filesystem::path& file);
  explicit ReferenceScript(const std::filesystem::path& file);

  /// What `ref(inputs, attributes, version)` returns.
  std::map<std::string, Tensor> outputs(const OpSpec& spec, const Call& call, Views inputs);
  /// What `make_inputs` returns for the same arguments, or nothing if the script lacks it.
  std::map<std::string, Tensor> inputs(const OpSpec& spec, const Call& call, Views made_up);

 private:
  std::map<std::string, Tensor> ask(const char* function, const OpSpec& spec, const Call& call,
                                    Views inputs, const std::vector<TensorSpec>& results);

  std::filesystem::path file_;
  Coprocess python_;
};

}  // namespace opwright
