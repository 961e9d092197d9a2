#include "onnx/infer/symbolic_size.hpp"

#include <algorithm>
#include <iterator>
#include <unordered_map>

namespace opwright::onnx {

// Unknowns are numbered, or a formula's text would double with each layer that uses one twice.
SymbolicSize::SymbolicSize(Source source, const std::string& key) : factor_(1) {
  thread_local std::unordered_map<std::string, std::size_t> ids;
  thread_local std::size_t count = 0;
  ++count;
  if (key.empty()) {
    unknowns_.push_back({source, count});
  } else {
    const auto& [kept, id] = *ids.try_emplace(key, count).first;
    unknowns_.push_back({source, id, &kept});
  }
}

SymbolicSize SymbolicSize::input(const std::string& name) { return {Source::input, name}; }

SymbolicSize SymbolicSize::unknown() { return {Source::none, ""}; }

SymbolicSize SymbolicSize::any_integer() { return {Source::integer, ""}; }

SymbolicSize SymbolicSize::result_of(const std::string& formula, const SymbolicSizes& operands) {
  std::string text = formula;
  for (const SymbolicSize& operand : operands) text += "," + operand.text();
  return {Source::formula, text};
}

std::string SymbolicSize::text() const {
  std::string text = std::to_string(factor_);
  for (const Unknown& unknown : unknowns_)
    text += (unknown.source == Source::input ? "*" : ":") + std::to_string(unknown.id);
  return text;
}

std::string SymbolicSize::name() const {
  if (factor_ != 1 || unknowns_.size() != 1 || unknowns_[0].source != Source::input) return name_;
  return unknowns_[0].key == nullptr ? name_ : *unknowns_[0].key;
}

std::optional<std::int64_t> SymbolicSize::number() const {
  return unknowns_.empty() ? std::optional(factor_) : std::nullopt;
}

bool SymbolicSize::has_unknown_sign() const {
  return std::ranges::count(unknowns_, Source::integer, &Unknown::source) > 0;
}

bool SymbolicSize::is_in_terms_of_inputs() const {
  return std::ranges::count(unknowns_, Source::input, &Unknown::source) == std::ssize(unknowns_);
}

bool SymbolicSize::is_unexplained() const {
  return factor_ == 1 && unknowns_.size() == 1 && unknowns_[0].source == Source::none &&
         name_.empty() && !declared_number_;
}

SymbolicSize operator*(const SymbolicSize& a, const SymbolicSize& b) {
  constexpr std::size_t kMostUnknowns = 32;
  if (a == 1) return b;
  if (b == 1) return a;
  SymbolicSize result;
  if (__builtin_mul_overflow(a.factor_, b.factor_, &result.factor_) ||
      a.unknowns_.size() + b.unknowns_.size() > kMostUnknowns) {
    return a.has_unknown_sign() || b.has_unknown_sign() ? SymbolicSize::any_integer()
                                                        : SymbolicSize::unknown();
  }
  if (result.factor_ != 0)
    std::ranges::merge(a.unknowns_, b.unknowns_, std::back_inserter(result.unknowns_));
  return result;
}

SymbolicSize operator+(const SymbolicSize& a, const SymbolicSize& b) {
  if (a == 0) return b;
  if (b == 0) return a;
  if (a.unknowns_ != b.unknowns_) return SymbolicSize::result_of("sum", {a, b});
  SymbolicSize result;
  result.unknowns_ = a.unknowns_;
  if (__builtin_add_overflow(a.factor_, b.factor_, &result.factor_)) return SymbolicSize::unknown();
  return result.factor_ == 0 ? 0 : result;
}

std::optional<SymbolicSize> SymbolicSize::divided_by(const SymbolicSize& divisor) const {
  if (divisor.factor_ <= 0 || factor_ % divisor.factor_ != 0 ||
      !std::ranges::includes(unknowns_, divisor.unknowns_)) {
    return std::nullopt;
  }
  SymbolicSize result(factor_ / divisor.factor_);
  std::ranges::set_difference(unknowns_, divisor.unknowns_, std::back_inserter(result.unknowns_));
  return result;
}

SymbolicSizes unknown_sizes(std::size_t count) {
  SymbolicSizes sizes(count);
  std::ranges::generate(sizes, SymbolicSize::unknown);
  return sizes;
}

SymbolicSize product(const SymbolicSizes& sizes) {
  SymbolicSize result = 1;
  for (const SymbolicSize& size : sizes) result = result * size;
  return result;
}

}  // namespace opwright::onnx
