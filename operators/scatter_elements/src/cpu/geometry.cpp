#include "cpu/geometry.hpp"

namespace scatter_elements_op {
namespace {

// Innermost first.
std::vector<Dimension> dimensions_of(const std::vector<Axis>& axes, std::int64_t update_stride) {
  std::vector<Dimension> dimensions;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    dimensions.push_back({axis->extent, {axis->data_stride, axis->index_stride, update_stride}});
    update_stride *= axis->extent;
  }
  return dimensions;
}

}  // namespace

Geometry::Geometry(const Problem& problem)
    : slices(dimensions_of(problem.inner_axes, 1)),
      positions{problem.positions, {0, problem.position_stride, problem.inner}},
      columns{1, {1, 0, 1}},
      targets(problem.targets),
      target_stride(problem.data_inner) {
  if (slices.front().stride.data == 1) {
    columns = slices.front();
    slices.erase(slices.begin());
  }
  const auto outer = dimensions_of(problem.outer_axes, problem.positions * problem.inner);
  lines = outer.front();
  slices.insert(slices.end(), outer.begin() + 1, outer.end());
}

std::int64_t Geometry::slice_count() const {
  std::int64_t count = 1;
  for (const Dimension& dimension : slices) count *= dimension.extent;
  return count;
}

Offsets Geometry::at(std::int64_t slice, std::int64_t line, std::int64_t position,
                     std::int64_t column) const {
  Offsets offsets = line * lines.stride + position * positions.stride + column * columns.stride;
  for (const Dimension& dimension : slices) {
    offsets = offsets + slice % dimension.extent * dimension.stride;
    slice /= dimension.extent;
  }
  return offsets;
}

}  // namespace scatter_elements_op
