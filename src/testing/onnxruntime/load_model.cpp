#include "testing/onnxruntime/load_model.hpp"

#include "testing/onnxruntime/load_runtime.hpp"
#include "testing/onnxruntime/session.hpp"

namespace opwright::onnxruntime {

std::string load_model(const std::filesystem::path& model,
                       const std::vector<std::string>& libraries, const SessionEntries& entries,
                       std::optional<DeviceKind> device) {
  const Runtime& runtime = Runtime::get();
  const bool has_gpu = Runtime::has_cuda_provider() && cuda_device_count() > 0;
  const bool on_gpu = device ? *device == DeviceKind::cuda : has_gpu;
  if (on_gpu && !has_gpu)
    fail(ErrorKind::unavailable, "it needs a GPU, and an ONNX Runtime with the CUDA provider");
  std::string host = fmt::format("ONNX Runtime {} with the {} provider",
                                 load_runtime().GetVersionString(), on_gpu ? "CUDA" : "CPU");
  try {
    Ort::SessionOptions options;
    for (const auto& [key, value] : entries) options.AddConfigEntry(key.c_str(), value.c_str());
    for (const std::string& library : libraries)
      options.RegisterCustomOpsLibrary(std::filesystem::absolute(library).c_str());
    if (on_gpu) add_cuda_provider(options);
    const Ort::Session session(runtime.environment(), model.c_str(), options);
  } catch (const Ort::Exception& error) {
    refuse("{} refuses the model: {}", host, error.what());
  }
  return host;
}

}  // namespace opwright::onnxruntime
