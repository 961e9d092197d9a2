// Sums of products of named unknowns. Two spellings of one formula expand to the same polynomial.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace opwright::onnx {

class Polynomial {
 public:
  /// Sorted, with an unknown once for each power.
  using Factors = std::vector<std::string>;

  Polynomial(double number = 0) { add({}, number); }
  explicit Polynomial(std::string unknown) { add({std::move(unknown)}, 1); }

  /// None has the coefficient 0.
  const std::map<Factors, double>& terms() const { return terms_; }

  double coefficient(const Factors& factors) const {
    const auto found = terms_.find(factors);
    return found == terms_.end() ? 0 : found->second;
  }

  void add(Factors factors, double coefficient) {
    std::ranges::sort(factors);
    if ((terms_[factors] += coefficient) == 0) terms_.erase(factors);
  }

  friend Polynomial operator+(Polynomial a, const Polynomial& b) {
    for (const auto& [factors, coefficient] : b.terms_) a.add(factors, coefficient);
    return a;
  }

  friend Polynomial operator*(const Polynomial& a, const Polynomial& b) {
    Polynomial product;
    for (const auto& [left, first] : a.terms_) {
      for (const auto& [right, second] : b.terms_) {
        Factors factors = left;
        factors.insert(factors.end(), right.begin(), right.end());
        product.add(std::move(factors), first * second);
      }
    }
    return product;
  }

  friend Polynomial operator-(const Polynomial& a, const Polynomial& b) { return a + b * -1; }
  bool operator==(const Polynomial&) const = default;

 private:
  std::map<Factors, double> terms_;
};

}  // namespace opwright::onnx
