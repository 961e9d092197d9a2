#include "cuda/job.hpp"

namespace scatter_elements_op {
namespace {

Functions functions_for(const Problem& problem) {
  if (problem.reduction == Reduction::none) {
    // A rank has 31 bits.
    return overwriting_functions(size_of(problem.dtype),
                                 problem.deterministic && problem.update_count() < INT32_MAX);
  }
  return dispatch<float, Half, BFloat16, std::int32_t, std::int64_t>(
      problem.dtype,
      [&]<typename T>(std::type_identity<T>) { return combining_functions<T>(problem.reduction); });
}

// The cells never take more than twice the data and the output, so this is never negative.
std::int64_t spare_workspace(const Problem& problem, const Functions& functions) {
  constexpr std::int64_t kForSmallArrays = 256 << 10;
  const std::int64_t cells = functions.cell_is_element ? 0 : problem.data_count();
  return problem.workspace_limit - cells * functions.cell_bytes - kForSmallArrays;
}

}  // namespace

Job job_of(const Problem& problem, const Layout& layout, const gpu::Properties& gpu,
           const Costs& costs, std::size_t taken_workspace) {
  const Functions functions = functions_for(problem);
  return {
      .layout = layout,
      .dtype = problem.dtype,
      .reduction = problem.reduction,
      .deterministic = problem.deterministic,
      .functions = functions,
      .gpu = gpu,
      .costs = costs,
      .spare_workspace =
          spare_workspace(problem, functions) - static_cast<std::int64_t>(taken_workspace),
  };
}

}  // namespace scatter_elements_op
