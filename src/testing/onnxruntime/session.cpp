#include "testing/onnxruntime/session.hpp"

#include <algorithm>

#include "testing/onnxruntime/load_runtime.hpp"

namespace opwright::onnxruntime {

// It is never destroyed, because the providers' libraries may be gone before it at exit.
Runtime& Runtime::get() {
  static auto* const runtime = [] {
    attach_to(load_runtime());
    return new Runtime;
  }();
  return *runtime;
}

Runtime::Runtime() {
  const auto log = [](void* self, OrtLoggingLevel, const char*, const char*, const char*,
                      const char* message) {
    const std::lock_guard lock(static_cast<Runtime*>(self)->mutex_);
    static_cast<Runtime*>(self)->errors_.emplace_back(message);
  };
  environment_ = Ort::Env(ORT_LOGGING_LEVEL_ERROR, "opwright", log, this);
}

bool Runtime::has_cuda_provider() {
  return std::ranges::count(Ort::GetAvailableProviders(), kCudaProvider) > 0;
}

std::vector<std::string> Runtime::take_errors() {
  const std::lock_guard lock(mutex_);
  return std::exchange(errors_, {});
}

void add_cuda_provider(Ort::SessionOptions& options, const CudaSettings& settings) {
  Ort::CUDAProviderOptions cuda;
  cuda.Update({{"enable_cuda_graph", settings.captures_graph ? "1" : "0"}});
  if (settings.stream != nullptr) cuda.UpdateWithValue("user_compute_stream", settings.stream);
  options.AppendExecutionProvider_CUDA_V2(*cuda);
}

}  // namespace opwright::onnxruntime
