#include <dlfcn.h>

#include <filesystem>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "runtime/table.hpp"

namespace opwright {
namespace {

constexpr const char* kEntryPoint = "opwright_library";
constexpr std::size_t kLongestPath = 1 << 16;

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
    Library library = make_library(entry_point());
    // A project's build leaves this file beside each library, which itself holds no path.
    if (const std::string note = path + ".spec-path"; std::filesystem::exists(note))
      library.spec_file = read_file(note, kLongestPath);
    return library;
  } catch (const Error& error) {
    fail(ErrorKind::unreadable, "cannot load {}: {}", path, error.what());
  }
}

}  // namespace opwright
