#include "expr/dim.hpp"

#include <algorithm>
#include <limits>

namespace opwright {

std::optional<std::int64_t> compute(DimOp op, std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  const auto unless = [&](bool overflowed) {
    return overflowed ? std::nullopt : std::optional(result);
  };
  switch (op) {
    case DimOp::sum:
      return unless(__builtin_add_overflow(a, b, &result));
    case DimOp::difference:
      return unless(__builtin_sub_overflow(a, b, &result));
    case DimOp::product:
      return unless(__builtin_mul_overflow(a, b, &result));
    case DimOp::floor_div:
    case DimOp::ceil_div: {
      if (b == 0 || (b == -1 && a == std::numeric_limits<std::int64_t>::min())) return std::nullopt;
      if (a % b == 0) return a / b;
      const std::int64_t floor = a / b - ((a < 0) != (b < 0) ? 1 : 0);
      return op == DimOp::floor_div ? floor : floor + 1;
    }
    case DimOp::min:
      return std::min(a, b);
    case DimOp::max:
      return std::max(a, b);
    case DimOp::equal:
      return a == b;
    case DimOp::less:
      return a < b;
  }
  return std::nullopt;
}

}  // namespace opwright
