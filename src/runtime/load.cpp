#include <dlfcn.h>

#include <filesystem>

#include "core/fail.hpp"
#include "runtime/table.hpp"

namespace opwright {
namespace {

constexpr const char* kEntryPoint = "opwright_library";

// Given a bare name, dlopen would search the system's folders and not this one.
void* open(const std::string& path) {
  return dlopen((std::filesystem::path(".") / path).c_str(), RTLD_NOW | RTLD_LOCAL);
}

}  // namespace

bool is_generated_library(const std::string& path) {
  void* handle = open(path);
  return handle != nullptr && dlsym(handle, kEntryPoint) != nullptr;
}

Library load_library(const std::string& path) {
  void* handle = open(path);
  if (handle == nullptr) fail(ErrorKind::unreadable, "cannot load {}", dlerror());
  const auto entry_point =
      reinterpret_cast<decltype(&opwright_library)>(dlsym(handle, kEntryPoint));
  if (entry_point == nullptr) {
    fail(ErrorKind::unreadable, "{} does not come from a project that opwright generated", path);
  }
  try {
    return make_library(entry_point());
  } catch (const Error& error) {
    fail(ErrorKind::unreadable, "cannot load {}: {}", path, error.what());
  }
}

}  // namespace opwright
