// Sessions of a real ONNX Runtime, for `test` and `doctor`.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "hosts/onnxruntime/runtime.hpp"

namespace opwright::onnxruntime {

/// The runtime that is installed. A process has one, since the runtime has one logger.
class Runtime {
 public:
  /// Throws `unavailable` if there is none.
  static Runtime& get();

  static bool has_cuda_provider();
  const Ort::Env& environment() const { return environment_; }

  /// What has been logged as an error since the last call.
  std::vector<std::string> take_errors();

 private:
  Runtime();

  std::mutex mutex_;
  std::vector<std::string> errors_;
  Ort::Env environment_{nullptr};
};

struct CudaSettings {
  bool captures_graph = false;
  /// Null leaves the provider to make its own.
  Stream stream = nullptr;
};

void add_cuda_provider(Ort::SessionOptions& options, const CudaSettings& settings = {});

}  // namespace opwright::onnxruntime
