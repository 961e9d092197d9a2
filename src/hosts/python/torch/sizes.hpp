#pragma once

#include <variant>
#include <vector>

#include "expr/dim.hpp"
#include "hosts/python/array_library.hpp"

namespace opwright::python {

/// The algebra of torch.SymInt. It only records, so PyTorch sees the terms that an output's size
/// needs, and none of the spec's conditions.
class SymbolicSizes final : public Algebra {
 public:
  /// From a sequence of int and SymInt.
  DimList add(nb::handle sizes);
  /// An int or a SymInt.
  nb::object value(Dim dim) const;

  Dim apply(DimOp op, Dim a, Dim b) override;
  std::string describe(Dim term) const override;

 private:
  struct Operation {
    DimOp op;
    Dim a;
    Dim b;
  };
  using Term = std::variant<nb::object, Operation>;

  Dim record(Term term);

  std::vector<Term> terms_;
};

}  // namespace opwright::python
