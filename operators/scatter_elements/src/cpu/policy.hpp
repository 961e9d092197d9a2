#pragma once

#include <cstdint>
#include <optional>

#include <opwright/sdk/cpu/pieces.hpp>
#include <opwright/sdk/cpu/stores.hpp>

#include "cpu/geometry.hpp"

namespace scatter_elements_op {

/// How each slice of the output is cut into tiles.
struct Tiling {
  std::int64_t count() const { return lines.count() * targets.count() * columns.count(); }
  /// The totals that one tile keeps in the workspace.
  std::int64_t scratch() const {
    return in_output ? 0 : lines.length() * targets.length() * columns.length();
  }

  cpu::Pieces lines;
  cpu::Pieces targets;
  cpu::Pieces columns;
  /// Whether the output itself holds the totals.
  bool in_output;
  /// Of the data if the output holds the totals, and otherwise of the finished totals.
  cpu::Stores stores = cpu::Stores::cached;
};

struct Policy {
  int workers;
  std::int64_t tile_size;
  /// Of the positions. If there are several, each has its own totals for one tile of everything.
  cpu::Pieces shares;
  Tiling by_elements;
  /// For when each row turns out to have one target; empty if that is not worth finding out.
  std::optional<Tiling> by_rows;
};

/// For a call that has both data and updates.
Policy choose_policy(const Problem& problem, const Geometry& geometry, const Target& target);

}  // namespace scatter_elements_op
