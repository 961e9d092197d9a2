#include "testing/workloads/indices.hpp"

#include "testing/workloads/reductions.hpp"

namespace opwright::scatter_elements_op {
namespace {

Dims expanded_strides(const Dims& distinct) {
  Dims strides = linear_strides(distinct);
  for (std::size_t axis = 0; axis < distinct.size(); ++axis) {
    if (distinct[axis] == 1) strides[axis] = 0;
  }
  return strides;
}

}  // namespace

IndexPattern::IndexPattern(const WorkloadFields& fields, Random random)
    : random_(random),
      name_(fields.choice("indices", {"uniform", "skewed", "rows", "columns", "sorted_rows",
                                      "skewed_rows", "batched_rows", "almost_rows", "single"})),
      negative_(fields.flag("negative")) {
  const Dims data = fields.extents("data");
  const Dims shape = fields.extents("updates");
  const std::int64_t rank = std::ssize(data);
  const std::int64_t axis = fields.integer("axis", 0);
  if (shape.size() != data.size()) fields.line().reject("data and updates differ in rank");
  if (axis < -rank || axis >= rank) fields.line().reject("data has no such axis");
  axis_ = axis < 0 ? axis + rank : axis;
  targets_ = data[axis_];
  const std::string layout =
      fields.choice("index_layout", {"dense", "expanded", "transposed", "spaced"});
  if (layout == "expanded" && name_ == "almost_rows") {
    fields.line().reject("almost_rows cannot be expanded");
  }
  desc_ = {fields.dtype("index_dtype", DType::int64), shape, strides_of(layout, shape)};
}

Dims IndexPattern::distinct_shape(Dims shape) const {
  if (name_ == "uniform" || name_ == "skewed") return shape;
  for (std::size_t axis = name_ == "batched_rows" ? axis_ : 0; axis < shape.size(); ++axis) {
    if (axis != axis_ || name_ == "single") shape[axis] = 1;
  }
  return shape;
}

Dims IndexPattern::strides_of(const std::string& layout, const Dims& shape) const {
  if (layout == "expanded") return expanded_strides(distinct_shape(shape));
  if (layout == "transposed") return channels_last_strides(shape, 0);
  Dims strides = linear_strides(shape);
  for (std::int64_t& stride : strides) stride *= layout == "spaced" ? 2 : 1;
  return strides;
}

double IndexPattern::heaviest_load() const {
  const auto positions = static_cast<double>(desc_.shape[axis_]);
  if (name_ == "single") return positions;
  return heaviest_drawn_load(positions, targets_, name_.starts_with("skewed"));
}

Tensor IndexPattern::make_distinct(DType dtype) const {
  const bool is_skewed = name_.starts_with("skewed");
  Tensor distinct = make_tensor({dtype, distinct_shape(desc_.shape)}, [&](std::int64_t i) {
    const std::int64_t target = drawn_row(random_.uniform(i), targets_, is_skewed);
    return negative_ && random_.bits(i) % 2 == 0 ? target - targets_ : target;
  });
  if (name_ == "sorted_rows") {
    dispatch<std::int32_t, std::int64_t>(dtype, [&]<typename T>(std::type_identity<T>) {
      std::sort(distinct.as<T>(), distinct.as<T>() + distinct.element_count());
    });
  }
  return distinct;
}

Tensor IndexPattern::make(const TensorDesc& desc) const {
  Tensor distinct = make_distinct(desc.dtype);
  distinct.strides = expanded_strides(distinct.shape);
  distinct.shape = desc.shape;
  if (desc.has_strides(distinct.strides) && name_ != "almost_rows") {
    distinct.strides = desc.strides;
    return distinct;
  }
  Tensor indices = blank_tensor(desc);
  cpu::parallel_chunks(desc.element_count(), [&](std::int64_t first, std::size_t size) {
    Chunk<std::int64_t> chunk;
    write_elements(indices, first, read_chunk(distinct, first, size, chunk));
  });
  if (name_ == "almost_rows" && desc.element_count() > 0) {
    const Random odd = random_.fork(0);
    write_elements(indices, odd.below(0, desc.element_count()), std::array{odd.below(1, targets_)});
  }
  return indices;
}

}  // namespace opwright::scatter_elements_op
