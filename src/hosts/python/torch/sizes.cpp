#include "hosts/python/torch/sizes.hpp"

namespace opwright::python {
namespace {

nb::object compute(DimOp op, const nb::object& a, const nb::object& b) {
  const nb::module_ torch = nb::module_::import_("torch");
  const auto one_if = [&](const char* comparison) {
    return torch.attr("sym_ite")(nb::module_::import_("operator").attr(comparison)(a, b), 1, 0);
  };
  switch (op) {
    case DimOp::sum:
      return a + b;
    case DimOp::difference:
      return a - b;
    case DimOp::product:
      return a * b;
    case DimOp::floor_div:
      return a.floor_div(b);
    case DimOp::ceil_div:
      return -(-a).floor_div(b);
    case DimOp::min:
      return torch.attr("sym_min")(a, b);
    case DimOp::max:
      return torch.attr("sym_max")(a, b);
    case DimOp::equal:
      return one_if("eq");
    case DimOp::less:
      return one_if("lt");
  }
  return {};
}

}  // namespace

DimList SymbolicSizes::add(nb::handle sizes) {
  DimList dims;
  for (const nb::handle size : sizes) {
    dims.push_back(nb::isinstance<nb::int_>(size) ? Dim(nb::cast<std::int64_t>(size))
                                                  : record(nb::borrow(size)));
  }
  return dims;
}

nb::object SymbolicSizes::value(Dim dim) const {
  if (dim.is_known()) return nb::int_(dim.number());
  const Term& term = terms_[dim.id()];
  const auto* operation = std::get_if<Operation>(&term);
  if (operation == nullptr) return std::get<nb::object>(term);
  return compute(operation->op, value(operation->a), value(operation->b));
}

Dim SymbolicSizes::apply(DimOp op, Dim a, Dim b) { return record(Operation{op, a, b}); }

std::string SymbolicSizes::describe(Dim term) const { return nb::str(value(term)).c_str(); }

Dim SymbolicSizes::record(Term term) {
  terms_.push_back(std::move(term));
  return Dim::term(terms_.size() - 1);
}

}  // namespace opwright::python
