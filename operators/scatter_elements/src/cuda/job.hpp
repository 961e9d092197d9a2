#pragma once

#include <cstdint>

#include "cuda/costs.hpp"
#include "cuda/params.hpp"

namespace scatter_elements_op {

/// A problem as the strategies see it.
struct Job {
  std::int64_t element_bytes() const { return static_cast<std::int64_t>(size_of(dtype)); }

  Layout layout;
  DType dtype;
  Reduction reduction;
  bool deterministic;
  Functions functions;
  gpu::Properties gpu;
  Costs costs;
  /// What a strategy may take beside the cells.
  std::int64_t spare_workspace;
};

/// `taken_workspace` is what it took to give the problem that layout.
Job job_of(const Problem& problem, const Layout& layout, const gpu::Properties& gpu,
           const Costs& costs, std::size_t taken_workspace);

}  // namespace scatter_elements_op
