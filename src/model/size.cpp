#include "model/size.hpp"

#include <algorithm>
#include <iterator>
#include <unordered_map>

namespace opwright::onnx {

// Unknowns are numbered, or a formula's text would double with each layer that uses one twice.
Size::Size(Source source, const std::string& key) : factor_(1) {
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

Size Size::input(const std::string& name) { return {Source::input, name}; }

Size Size::unknown() { return {Source::none, ""}; }

Size Size::any_integer() { return {Source::integer, ""}; }

Size Size::result_of(const std::string& formula, const Sizes& operands) {
  std::string text = formula;
  for (const Size& operand : operands) text += "," + operand.text();
  return {Source::formula, text};
}

std::string Size::text() const {
  std::string text = std::to_string(factor_);
  for (const Unknown& unknown : unknowns_)
    text += (unknown.source == Source::input ? "*" : ":") + std::to_string(unknown.id);
  return text;
}

std::string Size::name() const {
  if (factor_ != 1 || unknowns_.size() != 1 || unknowns_[0].source != Source::input) return name_;
  return unknowns_[0].key == nullptr ? name_ : *unknowns_[0].key;
}

std::optional<std::int64_t> Size::number() const {
  return unknowns_.empty() ? std::optional(factor_) : std::nullopt;
}

bool Size::has_unknown_sign() const {
  return std::ranges::count(unknowns_, Source::integer, &Unknown::source) > 0;
}

bool Size::is_in_terms_of_inputs() const {
  return std::ranges::count(unknowns_, Source::input, &Unknown::source) == std::ssize(unknowns_);
}

bool Size::is_unexplained() const {
  return factor_ == 1 && unknowns_.size() == 1 && unknowns_[0].source == Source::none &&
         name_.empty() && !declared_number_;
}

Size operator*(const Size& a, const Size& b) {
  constexpr std::size_t kMostUnknowns = 32;
  if (a == 1) return b;
  if (b == 1) return a;
  Size result;
  if (__builtin_mul_overflow(a.factor_, b.factor_, &result.factor_) ||
      a.unknowns_.size() + b.unknowns_.size() > kMostUnknowns) {
    return a.has_unknown_sign() || b.has_unknown_sign() ? Size::any_integer() : Size::unknown();
  }
  if (result.factor_ != 0)
    std::ranges::merge(a.unknowns_, b.unknowns_, std::back_inserter(result.unknowns_));
  return result;
}

Size operator+(const Size& a, const Size& b) {
  if (a == 0) return b;
  if (b == 0) return a;
  if (a.unknowns_ != b.unknowns_) return Size::result_of("sum", {a, b});
  Size result;
  result.unknowns_ = a.unknowns_;
  if (__builtin_add_overflow(a.factor_, b.factor_, &result.factor_)) return Size::unknown();
  return result.factor_ == 0 ? 0 : result;
}

std::optional<Size> Size::divided_by(const Size& divisor) const {
  if (divisor.factor_ <= 0 || factor_ % divisor.factor_ != 0 ||
      !std::ranges::includes(unknowns_, divisor.unknowns_)) {
    return std::nullopt;
  }
  Size result(factor_ / divisor.factor_);
  std::ranges::set_difference(unknowns_, divisor.unknowns_, std::back_inserter(result.unknowns_));
  return result;
}

Sizes unknown_sizes(std::size_t count) {
  Sizes sizes(count);
  std::ranges::generate(sizes, Size::unknown);
  return sizes;
}

Size product(const Sizes& sizes) {
  Size result = 1;
  for (const Size& size : sizes) result = result * size;
  return result;
}

}  // namespace opwright::onnx
