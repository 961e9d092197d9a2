// The index tensors that a workload's line can ask for.
#pragma once

#include "testing/workload.hpp"

namespace opwright::scatter_elements_op {

class IndexPattern {
 public:
  IndexPattern(const WorkloadFields& fields, Random random);

  std::size_t axis() const { return axis_; }
  std::int64_t targets() const { return targets_; }
  /// The type and strides that the line asks for.
  const TensorDesc& desc() const { return desc_; }
  /// More updates than any one target is likely to get.
  double heaviest_load() const;

  /// The same indices each time, laid out as `desc`.
  Tensor make(const TensorDesc& desc) const;

 private:
  /// The shape, with 1 for each axis along which the indices repeat.
  Dims distinct_shape(Dims shape) const;
  Dims strides_of(const std::string& layout, const Dims& shape) const;
  Tensor make_distinct(DType dtype) const;

  Random random_;
  std::string name_;
  bool negative_;
  std::size_t axis_ = 0;
  std::int64_t targets_ = 0;
  TensorDesc desc_;
};

}  // namespace opwright::scatter_elements_op
