#pragma once

#include "expr/dim.hpp"
#include "opwright/dims.hpp"

namespace opwright {

/// The algebra that decides nothing: each result is a new term. Only known extents can then break a
/// rule.
class Unknowns final : public Algebra {
 public:
  Dim apply(DimOp /*op*/, Dim /*a*/, Dim /*b*/) override { return Dim::term(count_++); }
  std::optional<Dim> unknown(const std::string& /*name*/) override { return Dim::term(count_++); }

  /// A negative extent stands for an unknown one.
  DimList dims_of(const Dims& shape) {
    DimList dims;
    for (const std::int64_t extent : shape)
      dims.push_back(extent < 0 ? Dim::term(count_++) : Dim(extent));
    return dims;
  }

 private:
  std::size_t count_ = 0;
};

}  // namespace opwright
