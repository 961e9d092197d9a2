// The activations that may follow a norm.
#pragma once

#include <array>
#include <cstdint>

namespace group_norm_op {

/// SiLU and both GELUs are y * sigmoid(t). For SiLU, t is y. For a GELU, it is y times a polynomial
/// in min(y * y, kLargestSquare). That is the definition of the one with tanh, and a minimax fit
/// that is within 1e-7 of the exact one.
struct Activation {
  enum class Kind : std::uint8_t { none, silu, relu, leaky_relu, gelu };
  /// The highest power is first.
  using Polynomial = std::array<float, 7>;

  static constexpr float kLargestSquare = 36;
  static constexpr Polynomial kExactGelu = {3.61112273e-09F,  -2.6688835e-07F,  7.93815343e-06F,
                                            -0.000110479879F, -6.62613602e-05F, 0.0726685673F,
                                            1.59576845F};
  static constexpr Polynomial kTanhGelu = {0, 0, 0, 0, 0, 0.0713548163F, 1.59576912F};

  Kind kind = Kind::none;
  float negative_slope = 0;
  Polynomial polynomial = {};
};

}  // namespace group_norm_op
