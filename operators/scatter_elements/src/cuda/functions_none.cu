#include "cuda/functions.cuh"

namespace scatter_elements_op {

// Only bits move, so only their number matters.
Functions overwriting_functions(std::size_t element_bytes, bool ranks_updates) {
  if (element_bytes == 8) return functions_of<Reducer<std::int64_t, Reduction::none>>();
  const auto of = [&]<typename T>(std::type_identity<T>) {
    return ranks_updates ? functions_of<LastUpdate<T>>()
                         : functions_of<Reducer<T, Reduction::none>>();
  };
  return element_bytes == 4 ? of(std::type_identity<std::int32_t>{})
                            : of(std::type_identity<Half>{});
}

}  // namespace scatter_elements_op
