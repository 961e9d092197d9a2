#pragma once

#include <string>

#include "cli/command.hpp"
#include "core/gpu.hpp"

namespace opwright::cli {

class DeviceOption {
 public:
  Option option() {
    return {.name = "--device",
            .value = &name_,
            .help = "Where to run; by default the GPU, if there is one",
            .choices = {"cpu", "cuda"}};
  }

  /// Throws, and says why, if a GPU is asked for and there is none.
  Device device() const {
    if (name_.empty()) return default_device();
    if (name_ == "cpu") return Device::cpu();
    gpu::properties(0);
    return Device::cuda();
  }

 private:
  std::string name_;
};

}  // namespace opwright::cli
