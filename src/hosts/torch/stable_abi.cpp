#include "hosts/torch/stable_abi.hpp"

#include <dlfcn.h>

#include "core/fail.hpp"

namespace opwright::torch {

void* find_symbol(const char* name, const char* library) {
  void* handle = dlopen(library, RTLD_LAZY);
  if (handle == nullptr) fail(ErrorKind::unavailable, "cannot load PyTorch: {}", dlerror());
  void* symbol = dlsym(handle, name);
  if (symbol == nullptr)
    fail(ErrorKind::unavailable, "this PyTorch has no {}; opwright needs 2.11 or later", name);
  return symbol;
}

bool has_symbol(const char* name) {
  return dlsym(dlopen("libtorch_cpu.so", RTLD_LAZY), name) != nullptr;
}

void throw_failure(const char* function) {
  // Before 2.13, PyTorch only logs the cause.
  constexpr const char* kLastMessage = "torch_exception_get_what_without_backtrace";
  fail(ErrorKind::unavailable, "PyTorch's {} failed: {}", function,
       has_symbol(kLastMessage) ? reinterpret_cast<const char* (*)()>(find_symbol(kLastMessage))()
                                : "its log has the cause");
}

const StableAbi& abi() {
  static const StableAbi functions;
  return functions;
}

}  // namespace opwright::torch
