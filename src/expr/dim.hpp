// What makes one evaluator serve integers, symbols and a host's own expressions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace opwright {

/// An integer: a known number, or a term that only the Algebra that made it understands.
/// A condition is a Dim that is 0 or 1.
class Dim {
 public:
  Dim(std::int64_t number = 0) : value_(number) {}
  static Dim term(std::size_t id) {
    Dim dim(static_cast<std::int64_t>(id));
    dim.is_term_ = true;
    return dim;
  }

  bool is_known() const { return !is_term_; }
  std::int64_t number() const { return value_; }
  std::size_t id() const { return static_cast<std::size_t>(value_); }

  /// The same number or the same term. Different terms may still have one value.
  friend bool operator==(const Dim&, const Dim&) = default;

 private:
  std::int64_t value_;
  bool is_term_ = false;
};

using DimList = std::vector<Dim>;

/// Every expression is built from these, which are TensorRT's DimensionOperation. The first seven
/// have the values of abi.h's OpwrightExtentOp.
enum class DimOp : std::uint8_t {
  sum,
  difference,
  product,
  floor_div,
  ceil_div,
  min,
  max,
  equal,
  less
};

/// Nothing for a division by zero or an overflow.
std::optional<std::int64_t> compute(DimOp op, std::int64_t a, std::int64_t b);

/// Arithmetic on extents that are not known yet. A host implements it over its own expressions.
class Algebra {
 public:
  virtual ~Algebra() = default;
  /// At least one operand is a term. The result may be a number, where the algebra can tell.
  virtual Dim apply(DimOp op, Dim a, Dim b) = 0;
  /// A new term for a value that the host cannot show, if the algebra can have such a term.
  virtual std::optional<Dim> unknown(const std::string& /*name*/) { return std::nullopt; }
  /// Is told each condition that the spec requires and that could not be decided.
  virtual void assume(Dim /*condition*/) {}
  /// For messages.
  virtual std::string describe(Dim /*term*/) const { return "?"; }
};

}  // namespace opwright
