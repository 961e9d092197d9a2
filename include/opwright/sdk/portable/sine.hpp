// The sine of both devices. It takes half as many instructions as CUDA's `sinf` or Highway's `Sin`,
// either of which leaves a 16-bit kernel waiting for arithmetic.
#pragma once

#include "opwright/sdk/portable/stages.hpp"

namespace opwright::portable {

/// Up to here, three terms of pi reduce an angle exactly enough.
inline constexpr float kLargestAngle = 39000;

/// sin(x + kQuarters * pi / 2), by Cody and Waite's reduction and a minimax polynomial. `Floats`
/// must have `fma`, rounded once, and `flip_sign_if_odd`, which looks at a float's lowest bit.
template <int kQuarters, typename Floats>
OPWRIGHT_DEVICE Floats reduced_sine(const Floats& x) {
  constexpr float kRounder = 0x1.8p23F;  // Adding it leaves a whole number in the low bits.
  constexpr float kOverPi = 0.318309886F;
  const Floats rounded =
      kQuarters == 0 ? fma(x, kOverPi, kRounder) : fma(x, kOverPi, 0.5F) + kRounder;
  const Floats half_turns = kQuarters == 0 ? rounded - kRounder : rounded - kRounder - 0.5F;
  Floats rest = fma(half_turns, -3.14159274F, x);
  rest = fma(half_turns, 8.74227766e-08F, rest);
  rest = flip_sign_if_odd(fma(half_turns, 3.43019883e-15F, rest), rounded);
  const Floats square = rest * rest;
  Floats series = fma(square, 2.60386673e-06F, -0.000198087801F);
  series = fma(fma(series, square, 0.0083330553F), square, -0.166666597F);
  return fma(series * square, rest, rest);
}

}  // namespace opwright::portable
