// Extents that are not known until a model runs, in a form that can prove two of them equal.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace opwright::onnx {

/// A number times any number of unknown extents. Equal sizes have the same value on every run;
/// different ones may too.
class Size {
 public:
  Size(std::int64_t number = 0) : factor_(number) {}
  /// What a model calls `name`.
  static Size named(std::string name);
  /// Equal to nothing else.
  static Size unknown();
  /// An unknown that is equal to any other from the same formula and operands.
  static Size result_of(const std::string& formula, const std::vector<Size>& operands);

  std::optional<std::int64_t> number() const;
  std::int64_t factor() const { return factor_; }
  /// The model's name for it, or empty.
  std::string name() const;
  /// Whether the model has a name for each of its unknowns.
  bool is_in_model_terms() const;

  friend Size operator*(const Size& a, const Size& b);
  friend Size operator+(const Size& a, const Size& b);
  /// Nothing unless it divides evenly, whatever the unknowns are.
  std::optional<Size> divided_by(const Size& divisor) const;

  bool operator==(const Size&) const = default;

 private:
  std::string text() const;

  struct Unknown {
    bool is_named;
    std::string text;
    auto operator<=>(const Unknown&) const = default;  // NOLINT(modernize-use-nullptr): misfires.
  };

  std::int64_t factor_;
  std::vector<Unknown> unknowns_;  // Sorted.
};

using Sizes = std::vector<Size>;

Size product(const Sizes& sizes);

}  // namespace opwright::onnx
