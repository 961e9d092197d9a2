// Picks the build of a function that suits this CPU. Highway's own dispatch needs libhwy.
#pragma once

#include <atomic>
#include <cstdint>

namespace opwright::cpu {

/// Which of HWY_AVX2 and HWY_AVX3 this CPU has. Tests clear bits to reach the narrower targets.
std::atomic<std::int64_t>& wide_targets();

}  // namespace opwright::cpu

/// Use it where HWY_ONCE holds, as `OPWRIGHT_DISPATCH(function)(arguments)`.
#define OPWRIGHT_DISPATCH(function)                                                       \
  (::opwright::cpu::wide_targets() & HWY_TARGETS & HWY_AVX3   ? HWY_CHOOSE_AVX3(function) \
   : ::opwright::cpu::wide_targets() & HWY_TARGETS & HWY_AVX2 ? HWY_CHOOSE_AVX2(function) \
                                                              : &HWY_STATIC_DISPATCH(function))
