// Stands in for the builder's shape expressions. Each has a value, whether or not it admits it.
#pragma once

#include <deque>

#include "hosts/tensorrt/sdk/types.hpp"
#include "testing/tensorrt/loaded.hpp"

namespace opwright::tensorrt {
inline namespace this_sdk {

class SampleExtents final : public nv::IExprBuilder, private nv::apiv::VExprBuilder {
 public:
  SampleExtents(const std::vector<Dims>& shapes, const std::vector<Dims>& values, Extents extents) {
    mImpl = this;
    inputs = expressions_of(shapes, extents);
    shape_inputs = expressions_of(values, extents);
  }

  /// Nothing if the plugin asked for what only a real builder could tell it.
  std::optional<OutputShapes> values_of(const std::vector<nv::DimsExprs>& outputs) const {
    if (needs_a_builder_) return std::nullopt;
    OutputShapes found;
    for (const nv::DimsExprs& output : outputs) {
      if (output.nbDims < 0 || output.nbDims > nv::Dims::MAX_DIMS)
        refuse_as_logged("the plugin gave an output no shape");
      Dims& shape = found.shapes.emplace_back();
      for (const nv::IDimensionExpr* extent : span_of(output.d, output.nbDims)) {
        if (extent == nullptr || value_of(*extent) < 0)
          refuse_as_logged("the plugin gave an output an extent that is missing or negative");
        if (const auto size = static_cast<const Extent*>(extent)->size_output) {
          if (*size >= outputs.size() || outputs[*size].nbDims != 0)
            refuse_as_logged("the plugin declared a size tensor that is not an output of rank 0");
          found.sized_axes.push_back({found.shapes.size() - 1, shape.size(), *size});
        }
        shape.push_back(value_of(*extent));
      }
    }
    return found;
  }

  std::vector<nv::DimsExprs> inputs;
  std::vector<nv::DimsExprs> shape_inputs;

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
    bool isSizeTensor() const override { return size_output.has_value(); }
#endif

    SampleExtents& owner;
    NvExtent value;
    bool is_constant;
    std::optional<std::size_t> size_output;
  };

  std::vector<nv::DimsExprs> expressions_of(const std::vector<Dims>& lists, Extents extents) {
    std::vector<nv::DimsExprs> all;
    for (const Dims& list : lists) {
      nv::DimsExprs& made = all.emplace_back(nv::DimsExprs{to_rank(list.size())});
      for (std::size_t i = 0; i < list.size(); ++i)
        made.d[i] = add(to_extent(list[i]), extents == Extents::constant);
    }
    return all;
  }

  static NvExtent value_of(const nv::IDimensionExpr& expr) {
    return static_cast<const Extent&>(expr).value;
  }

  const nv::IDimensionExpr* add(NvExtent value, bool is_constant) {
    return &extents_.emplace_back(*this, value, is_constant);
  }

  const nv::IDimensionExpr* constant(NvExtent value) override { return add(value, true); }

  const nv::IDimensionExpr* operation(nv::DimensionOperation op, const nv::IDimensionExpr& a,
                                      const nv::IDimensionExpr& b) override {
    needs_a_builder_ |=
        static_cast<const Extent&>(a).size_output || static_cast<const Extent&>(b).size_output;
    const std::optional<std::int64_t> result =
        compute(ours(kOperations, op).value_or(DimOp::sum), value_of(a), value_of(b));
    return add(static_cast<NvExtent>(result.value_or(-1)), a.isConstant() && b.isConstant());
  }

#if OPWRIGHT_HAS_PLUGIN_V3
  const nv::IDimensionExpr* declareSizeTensor(std::int32_t output,
                                              const nv::IDimensionExpr& /*usual*/,
                                              const nv::IDimensionExpr& largest) override {
    Extent& size = extents_.emplace_back(*this, value_of(largest), false);
    size.size_output = output;
    return &size;
  }
#endif

  std::deque<Extent> extents_;
  bool needs_a_builder_ = false;
};

}  // namespace this_sdk
}  // namespace opwright::tensorrt
