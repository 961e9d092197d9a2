// The instruction sets that kernels are compiled for. Include this before any header of Highway.
#pragma once

// Each target costs build time. This leaves SSE2, AVX2 and AVX-512 on x86 and NEON on Arm, whose
// vectors all have a size that the compiler knows.
#define HWY_DISABLED_TARGETS                                                                    \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_NEON | \
   HWY_NEON_BF16 | HWY_ALL_SVE | HWY_RVV)
