// Stands in for the builder's shape expressions. Each has a value, whether or not it admits it.
#pragma once

#include <deque>

#include "hosts/tensorrt/driver/loaded.hpp"
#include "hosts/tensorrt/sdk/types.hpp"

namespace opwright::tensorrt {
inline namespace this_sdk {

class SampleExtents final : public nv::IExprBuilder, private nv::apiv::VExprBuilder {
 public:
  SampleExtents(const std::vector<Dims>& shapes, Extents extents) {
    mImpl = this;
    for (const Dims& shape : shapes) {
      nv::DimsExprs& input = inputs.emplace_back(nv::DimsExprs{to_rank(shape.size())});
      for (std::size_t axis = 0; axis < shape.size(); ++axis)
        input.d[axis] = add(to_extent(shape[axis]), extents == Extents::constant);
    }
  }

  /// Nothing if the plugin asked for what only a real builder could tell it.
  std::optional<std::vector<Dims>> values_of(const std::vector<nv::DimsExprs>& outputs) const {
    if (needs_a_builder_) return std::nullopt;
    std::vector<Dims> shapes;
    for (const nv::DimsExprs& output : outputs) {
      if (output.nbDims < 0 || output.nbDims > nv::Dims::MAX_DIMS)
        refuse_as_logged("the plugin gave an output no shape");
      Dims& shape = shapes.emplace_back();
      for (const nv::IDimensionExpr* extent : span_of(output.d, output.nbDims)) {
        if (extent == nullptr || value_of(*extent) < 0)
          refuse_as_logged("the plugin gave an output an extent that is missing or negative");
        shape.push_back(value_of(*extent));
      }
    }
    return shapes;
  }

  std::vector<nv::DimsExprs> inputs;

 private:
  struct Extent final : nv::IDimensionExpr, nv::apiv::VDimensionExpr {
    Extent(SampleExtents& owner, NvExtent value, bool is_constant)
        : owner(owner), value(value), is_constant(is_constant) {
      mImpl = this;
    }
    bool isConstant() const override { return is_constant; }
    NvExtent getConstantValue() const override {
      owner.needs_a_builder_ |= !is_constant;
      return value;
    }
#if OPWRIGHT_HAS_PLUGIN_V3
    bool isSizeTensor() const override { return false; }
#endif

    SampleExtents& owner;
    NvExtent value;
    bool is_constant;
  };

  static NvExtent value_of(const nv::IDimensionExpr& expr) {
    return static_cast<const Extent&>(expr).value;
  }

  const nv::IDimensionExpr* add(NvExtent value, bool is_constant) {
    return &extents_.emplace_back(*this, value, is_constant);
  }

  const nv::IDimensionExpr* constant(NvExtent value) override { return add(value, true); }

  const nv::IDimensionExpr* operation(nv::DimensionOperation op, const nv::IDimensionExpr& a,
                                      const nv::IDimensionExpr& b) override {
    const std::optional<std::int64_t> result =
        compute(ours(kOperations, op).value_or(DimOp::sum), value_of(a), value_of(b));
    return add(static_cast<NvExtent>(result.value_or(-1)), a.isConstant() && b.isConstant());
  }

#if OPWRIGHT_HAS_PLUGIN_V3
  const nv::IDimensionExpr* declareSizeTensor(std::int32_t /*output*/,
                                              const nv::IDimensionExpr& /*usual*/,
                                              const nv::IDimensionExpr& largest) override {
    needs_a_builder_ = true;
    return add(value_of(largest), false);
  }
#endif

  std::deque<Extent> extents_;
  bool needs_a_builder_ = false;
};

}  // namespace this_sdk
}  // namespace opwright::tensorrt
