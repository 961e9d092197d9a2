#pragma once

#include <optional>

#include <opwright/sdk/workspace.hpp>

#include "cuda/params.hpp"

namespace scatter_elements_op {

/// Null for a problem that a Layout cannot describe: narrow or oddly strided indices of high rank.
std::optional<Layout> layout_of(const Problem& problem);

/// Turns any problem into one of rank 1, by writing out where each update goes.
class Flatten {
 public:
  struct Params {
    /// Merged axes have two elements or more, so no tensor has more of them.
    static constexpr int kMaxAxes = 64;
    struct Axis {
      gpu::Divisor64 extent;
      std::int64_t data_stride;
      std::int64_t index_stride;
    };

    const void* indices;
    int index_bytes;
    void* offsets;
    int offset_bytes;
    std::int64_t updates;
    std::int64_t targets;
    std::int64_t target_stride;
    std::int64_t data_count;
    int rank;
    Axis axes[kMaxAxes];
  };

  Flatten(const Problem& problem, WorkspaceLayout& workspace, const gpu::Properties& gpu);

  Layout layout() const;
  /// Returns the new indices.
  const void* operator()(const void* indices, const Context& context) const;

 private:
  Params params_{};
  WorkspaceArray<std::byte> offsets_;
  gpu::Launch<Params> launch_;
};

}  // namespace scatter_elements_op
