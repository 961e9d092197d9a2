#include "opwright/sdk/shared_library.hpp"

#include <dlfcn.h>

#include "core/fail.hpp"

namespace opwright::sdk {

SharedLibrary::SharedLibrary(std::string file, const std::string& user)
    : file_(std::move(file)), handle_(dlopen(file_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ != nullptr) return;
  fail(ErrorKind::unavailable, "{} needs {}; install it, or add its folder to LD_LIBRARY_PATH ({})",
       user, file_, dlerror());
}

void* SharedLibrary::find(const char* name) const {
  void* found = dlsym(handle_, name);
  if (found == nullptr) fail(ErrorKind::unavailable, "{} has no function {}", file_, name);
  return found;
}

}  // namespace opwright::sdk
