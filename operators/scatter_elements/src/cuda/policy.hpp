#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "cuda/job.hpp"

namespace scatter_elements_op {

/// Atomics on global cells. It takes any job.
struct SpreadPolicy {
  bool is_sparse;
  /// One thread applies all the updates of a column, so the result is deterministic.
  bool is_in_order;
};

/// Tiles of cells in shared memory.
struct TilePolicy {
  int threads;
  int outers;
  int columns;
  std::int64_t target_ranges;
  std::int64_t position_ranges;
};

inline std::int64_t tile_count(const Layout& layout, const TilePolicy& policy) {
  return ceil_div(layout.data_outer, policy.outers) * ceil_div(layout.data_inner, policy.columns) *
         policy.target_ranges * policy.position_ranges;
}

/// Rows of updates bucketed by target, and gathered.
struct RowPolicy {
  int capacity;
};

/// Updates sorted by target, and combined in order.
struct SortPolicy {
  int units_per_round;
  unsigned keys_per_round;
};

using Policy = std::variant<SpreadPolicy, TilePolicy, RowPolicy, SortPolicy>;

std::string to_string(const Policy& policy);

Policy choose_policy(const Job& job, const Tunables& tunables);

/// Whether the sort takes whole rows as its units.
inline bool has_expanded_rows(const Layout& layout) {
  return layout.inner > 1 && layout.inner_stride == 0;
}

/// How many updates have each index.
inline std::int64_t unit_width(const Layout& layout) {
  return has_expanded_rows(layout) ? layout.inner : 1;
}

}  // namespace scatter_elements_op
