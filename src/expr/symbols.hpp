#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "expr/dim.hpp"

namespace opwright {

/// The algebra of named unknowns. It records what is assumed of them, and learns from an assumed
/// equality that a symbol is another one, or a number.
class Symbols final : public Algebra {
 public:
  /// The value of each free symbol, by its id.
  using Assignment = std::function<std::int64_t(std::size_t id)>;

  Dim add(std::string name);

  Dim apply(DimOp op, Dim a, Dim b) override;
  std::optional<Dim> unknown(const std::string& name) override { return add(name); }
  void assume(Dim condition) override;
  std::string describe(Dim dim) const override;

  /// Assumes each side of every assumed `and` on its own, and so learns from the equalities in it.
  void split_assumptions();
  /// Free symbols that an assumed equality ties to a term, each once, with that term.
  std::vector<std::pair<Dim, Dim>> definitions() const;

  /// The symbols that no equality has replaced.
  DimList free_symbols() const;
  /// The known operands of every term.
  std::vector<std::int64_t> numbers() const;
  const DimList& assumptions() const { return assumptions_; }
  /// The value of every term, by its id; nothing where it divides by zero or overflows.
  std::vector<std::optional<std::int64_t>> values(const Assignment& assignment) const;
  /// Whether two terms agree at several unrelated points, as `H + H` and `2 * H` do.
  bool are_equivalent(Dim a, Dim b) const;

 private:
  struct Term {
    std::string symbol;  ///< Empty for an operation.
    DimOp op = DimOp::sum;
    Dim a;
    Dim b;
    std::optional<Dim> replacement;  ///< A number or an earlier symbol.
  };

  Dim resolve(Dim dim) const;
  bool is_symbol(Dim dim) const { return !dim.is_known() && !terms_[dim.id()].symbol.empty(); }
  std::string describe(Dim dim, int depth) const;

  std::vector<Term> terms_;
  DimList assumptions_;
};

/// Looks `dim` up in the result of `Symbols::values`.
inline std::optional<std::int64_t> value_in(const std::vector<std::optional<std::int64_t>>& values,
                                            Dim dim) {
  return dim.is_known() ? dim.number() : values[dim.id()];
}

}  // namespace opwright
