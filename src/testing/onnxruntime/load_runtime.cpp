#include "testing/onnxruntime/load_runtime.hpp"

#include <dlfcn.h>
#include <onnxruntime_c_api.h>

#include <cstdlib>

#include "core/fail.hpp"
#include "core/files.hpp"

namespace opwright::onnxruntime {
namespace {

namespace fs = std::filesystem;

// The onnxruntime package has the whole version in its library's name.
fs::path runtime_in(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::path& place : {folder, folder / "capi"}) {
    for (const fs::directory_entry& entry : fs::directory_iterator(place, ignored)) {
      if (entry.path().filename().string().starts_with("libonnxruntime.so")) return entry;
    }
  }
  return {};
}

fs::path find_runtime() {
  if (const char* chosen = std::getenv("OPWRIGHT_ONNXRUNTIME"); chosen && *chosen != '\0') {
    const fs::path inside = runtime_in(chosen);
    return inside.empty() ? fs::absolute(chosen) : inside;
  }
  // The second is the onnxruntime package beside opwright's own.
  const fs::path own = own_library_folder();
  for (const fs::path& folder : {own, own / "../../onnxruntime"}) {
    if (fs::path found = runtime_in(folder); !found.empty()) return found;
  }
  return "libonnxruntime.so.1";
}

}  // namespace

const OrtApiBase& load_runtime() {
  void* library = dlopen(find_runtime().c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "OrtGetApiBase") : nullptr;
  if (entry == nullptr) {
    fail(ErrorKind::unavailable,
         "cannot load ONNX Runtime ({}); set OPWRIGHT_ONNXRUNTIME to its library, or to the folder "
         "of the onnxruntime Python package",
         dlerror());
  }
  return *reinterpret_cast<decltype(&OrtGetApiBase)>(entry)();
}

}  // namespace opwright::onnxruntime
