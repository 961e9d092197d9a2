// Stands in for Highway's compiled library. A plugin must be a single file, so it cannot count on
// libhwy in somebody else's process, and the packages that we build with have no static one.

#include <hwy/base.h>
#include <hwy/detect_targets.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "opwright/sdk/cpu/dispatch.hpp"

// Highway's assertions, which debug and sanitizer builds have, call this.
void hwy::Abort(const char* file, int line, const char* format, ...) {
  std::fprintf(stderr, "%s:%d: ", file, line);
  std::va_list arguments;
  va_start(arguments, format);
  std::vfprintf(stderr, format, arguments);
  va_end(arguments);
  std::abort();
}

namespace opwright::cpu {
namespace {

std::int64_t detect_wide_targets() {
#if HWY_ARCH_X86
  // What Highway compiles each target for. The compiler also asks whether the system saves the
  // registers. Not every compiler can ask for F16C, which is older than AVX2.
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw");
  if (avx2) return avx512 ? HWY_AVX2 | HWY_AVX3 : HWY_AVX2;
#endif
  return 0;
}

}  // namespace

std::atomic<std::int64_t>& wide_targets() {
  static std::atomic<std::int64_t> targets = detect_wide_targets();
  return targets;
}

}  // namespace opwright::cpu
