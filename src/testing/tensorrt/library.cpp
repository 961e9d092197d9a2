#include "testing/tensorrt/library.hpp"

#include <dlfcn.h>

#include "core/fail.hpp"
#include "hosts/tensorrt/layer/loaded_runtimes.hpp"

namespace opwright::tensorrt {
namespace {

namespace fs = std::filesystem;

constexpr int kFirstWithV3 = 10;

template <int... Majors>
struct Sdks {
  static std::vector<int> majors() { return {Majors...}; }

  static LoadedCreators creators([[maybe_unused]] int major, [[maybe_unused]] void* library,
                                 [[maybe_unused]] bool is_known_major) {
    LoadedCreators found;
    ((Majors == major ? void(found = find_creators<Majors>(library, is_known_major)) : void()),
     ...);
    return found;
  }
};

using BuiltSdks = Sdks<OPWRIGHT_TENSORRT_MAJORS>;

int sdk_for(std::optional<int> major, const fs::path& library) {
  const std::vector<int>& built = built_majors();
  if (major && std::ranges::count(built, *major) > 0) return *major;
  if (major.value_or(kFirstWithV3) >= kFirstWithV3 && !built.empty() && built[0] >= kFirstWithV3)
    return built[0];
  fail(ErrorKind::unavailable,
       "{} needs TensorRT {}, which was left out of this build of opwright; docs/tensorrt.md says "
       "how to add it",
       library.string(), major ? std::to_string(*major) : "10 or 11");
}

}  // namespace

const std::vector<int>& built_majors() {
  static const std::vector<int> majors = BuiltSdks::majors();
  return majors;
}

template <typename Function>
Function* PluginLibrary::find(const char* name) const {
  return reinterpret_cast<Function*>(dlsym(handle_, name));
}

std::optional<int> PluginLibrary::find_major(const fs::path& path) const {
  if (const auto own = find<int()>("opwright_tensorrt_major")) return own();
  // Of the TensorRT that it links: 8601 is 8.6.1, and 101601 is 10.16.1.
  if (const auto version = find<std::int32_t()>("getInferLibVersion"))
    return version() / (version() < 10000 ? 1000 : 10000);
  if (const auto named = major_in_file_name(path.string())) return named;
  if (find<void()>("getPluginCreators") != nullptr && find<void()>("getCreators") == nullptr)
    return 8;
  return std::nullopt;
}

PluginLibrary::PluginLibrary(const fs::path& path) {
  std::error_code error;
  const fs::path file = fs::canonical(path, error);
  if (error) fail(ErrorKind::unreadable, "cannot read {}: {}", path.string(), error.message());
  handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ == nullptr) {
    info_.load_failure = dlerror();
    return;
  }
  info_.has_entry_point =
      find<void()>("getCreators") != nullptr || find<void()>("getPluginCreators") != nullptr;
  if (!info_.has_entry_point && find<void()>("getPluginRegistry") == nullptr) return;
  info_.major = find_major(file);
  const int sdk = sdk_for(info_.major, path);
  creators_ = BuiltSdks::creators(sdk, handle_, info_.major == sdk);
  for (const auto& creator : creators_) info_.creators.push_back(creator->info());
}

bool PluginLibrary::run_on(Device device) const {
  const auto use_cpu = find<void(int)>("opwright_tensorrt_use_cpu");
  if (use_cpu != nullptr) use_cpu(device.is_cuda() ? 0 : 1);
  return device.is_cuda() || use_cpu != nullptr;
}

}  // namespace opwright::tensorrt
