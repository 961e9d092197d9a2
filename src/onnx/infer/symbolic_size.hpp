// Extents that are not known until a model runs, in a form that can prove two of them equal.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace opwright::onnx {

/// A number times any number of unknown extents. Equal sizes have the same value on every run;
/// different ones may too.
class SymbolicSize {
 public:
  SymbolicSize(std::int64_t number = 0) : factor_(number) {}
  /// An extent that the model's caller chooses. With no name, it is equal to nothing else.
  static SymbolicSize input(const std::string& name);
  /// Equal to nothing else.
  static SymbolicSize unknown();
  /// An element of a list that is not known to be an extent, so may be negative.
  static SymbolicSize any_integer();
  /// An unknown that is equal to any other from the same formula and operands.
  static SymbolicSize result_of(const std::string& formula,
                                const std::vector<SymbolicSize>& operands);

  std::optional<std::int64_t> number() const;
  std::int64_t factor() const { return factor_; }
  /// Whether a factor of it came from `any_integer`.
  bool has_unknown_sign() const;
  /// Whether it is a number, or a product of extents that the caller chooses.
  bool is_in_terms_of_inputs() const;
  /// Whether it came from `unknown`, and nothing has been declared of it.
  bool is_unexplained() const;

  /// What the model declares it to be, which proves nothing and plays no part in comparisons.
  std::string name() const;
  std::optional<std::int64_t> declared_number() const { return declared_number_; }
  void declare_name(std::string name) { name_ = std::move(name); }
  void declare_number(std::int64_t number) { declared_number_ = number; }

  friend SymbolicSize operator*(const SymbolicSize& a, const SymbolicSize& b);
  friend SymbolicSize operator+(const SymbolicSize& a, const SymbolicSize& b);
  /// Nothing unless it divides evenly, whatever the unknowns are.
  std::optional<SymbolicSize> divided_by(const SymbolicSize& divisor) const;

  bool operator==(const SymbolicSize& other) const {
    return factor_ == other.factor_ && unknowns_ == other.unknowns_;
  }

 private:
  enum class Source : std::uint8_t { input, formula, none, integer };

  struct Unknown {
    Source source;
    std::size_t id;
    const std::string* key = nullptr;
    auto operator<=>(const Unknown&) const = default;  // NOLINT(modernize-use-nullptr): misfires.
  };

  /// Unknowns of one `key` are equal, unless it is empty.
  SymbolicSize(Source source, const std::string& key);
  std::string text() const;

  std::int64_t factor_;
  std::vector<Unknown> unknowns_;  // Sorted.
  std::string name_;
  std::optional<std::int64_t> declared_number_;
};

using SymbolicSizes = std::vector<SymbolicSize>;

SymbolicSizes unknown_sizes(std::size_t count);
SymbolicSize product(const SymbolicSizes& sizes);

}  // namespace opwright::onnx
