#include <dlfcn.h>

#include <filesystem>

#include "core/fail.hpp"
#include "library/library.hpp"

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
  const auto entry_point = reinterpret_cast<const LibraryEntry* (*)()>(dlsym(handle, kEntryPoint));
  if (entry_point == nullptr) {
    fail(ErrorKind::unreadable, "{} does not come from a project that opwright generated", path);
  }
  const LibraryEntry& entry = *entry_point();
  if (std::string_view(entry.abi) != library_abi()) {
    fail(ErrorKind::unreadable, "{} was built against opwright {}, but this is {}; build it again",
         path, entry.abi, library_abi());
  }
  return make_library(entry.definition());
}

}  // namespace opwright
