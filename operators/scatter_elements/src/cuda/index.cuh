#pragma once

#include <cstdint>
#include <type_traits>

namespace scatter_elements_op {

__device__ inline std::int64_t load_index(const void* indices, int index_bytes,
                                          std::int64_t offset = 0) {
  return index_bytes == 8 ? static_cast<const std::int64_t*>(indices)[offset]
                          : static_cast<const std::int32_t*>(indices)[offset];
}

/// The place on an axis that an index names.
template <typename Int>
struct Place {
  __device__ Place(std::int64_t index, Int extent) {
    using Unsigned = std::make_unsigned_t<Int>;
    const auto narrow = static_cast<Int>(index);
    target = narrow < 0 ? narrow + extent : narrow;
    exists = narrow == index && static_cast<Unsigned>(target) < static_cast<Unsigned>(extent);
  }

  Int target;
  bool exists;
};

}  // namespace scatter_elements_op
