#pragma once

#include "expr/evaluate.hpp"
#include "opwright/size.hpp"

namespace opwright {

/// Between the public Size and the evaluator's Dim.
struct SizeAccess {
  static Dim to_dim(Size size) {
    return size.algebra_ == nullptr ? Dim(size.value_) : Dim::term(size.value_);
  }

  static Size to_size(Dim dim, Algebra* algebra) {
    Size size(dim.is_known() ? dim.number() : static_cast<std::int64_t>(dim.id()));
    if (!dim.is_known()) size.algebra_ = algebra;
    return size;
  }

  static Size apply(DimOp op, Size a, Size b) {
    const Scope scope{.algebra = a.algebra_ != nullptr ? a.algebra_ : b.algebra_};
    return to_size(scope.apply(op, to_dim(a), to_dim(b)), scope.algebra);
  }
};

}  // namespace opwright
