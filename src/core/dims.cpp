#include "opwright/dims.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"

namespace opwright {

std::int64_t product(std::span<const std::int64_t> extents) {
  if (std::find(extents.begin(), extents.end(), 0) != extents.end()) return 0;
  std::int64_t result = 1;
  for (const std::int64_t extent : extents) {
    if (__builtin_mul_overflow(result, extent, &result)) {
      refuse("the shape {} has too many elements", fmt::join(extents, "x"));
    }
  }
  return result;
}

std::string to_string(const Dims& dims) {
  return dims.empty() ? "scalar" : fmt::to_string(fmt::join(dims, "x"));
}

}  // namespace opwright
