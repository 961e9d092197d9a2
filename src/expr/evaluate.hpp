#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>

#include "expr/dim.hpp"
#include "expr/expr.hpp"
#include "opwright/attributes.hpp"

namespace opwright {

/// What the call left out. Whatever is computed from it is absent too.
using Absent = std::monostate;

/// A tensor stands for its extents, and a variadic input for those of each of its parts. An array
/// attribute is borrowed.
using Value =
    std::variant<Absent, Dim, double, std::string, DimList, std::vector<DimList>, const Attribute*>;

/// Borrows from `attribute` if that is an array.
Value value_of(const Attribute& attribute);

/// The names that expressions may use. Evaluation refuses a division by zero, an overflow, an index
/// out of range and a value of the wrong kind.
struct Scope {
  /// Nothing if the result is absent.
  std::optional<Dim> integer(const Expr& expr) const;
  std::optional<Dim> condition(const Expr& expr) const;

  Dim apply(DimOp op, Dim a, Dim b) const;
  /// Tells the algebra, if `condition` is a term.
  void assume(Dim condition) const;
  std::string describe(const Value& value) const;

  /// A name that is not here is absent.
  std::map<std::string, Value, std::less<>> values;
  /// May be null if no value holds a term.
  Algebra* algebra = nullptr;
};

}  // namespace opwright
