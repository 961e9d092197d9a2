#include "model/size.hpp"

#include <algorithm>
#include <iterator>
#include <map>

namespace opwright::onnx {
namespace {

// Formulas are numbered, or their text would double with each layer that uses one twice.
std::string short_name(const std::string& formula) {
  thread_local std::map<std::string, std::size_t> numbers;
  return "#" + std::to_string(numbers.emplace(formula, numbers.size()).first->second);
}

}  // namespace

Size Size::named(std::string name) {
  Size size(1);
  size.unknowns_.push_back({true, std::move(name)});
  return size;
}

Size Size::unknown() {
  thread_local std::int64_t count = 0;
  Size size(1);
  size.unknowns_.push_back({false, "?" + std::to_string(++count)});
  return size;
}

Size Size::result_of(const std::string& formula, const Sizes& operands) {
  std::string text = formula;
  for (const Size& operand : operands) text += "," + operand.text();
  Size size(1);
  size.unknowns_.push_back({false, short_name(text)});
  return size;
}

std::string Size::text() const {
  std::string text = std::to_string(factor_);
  for (const Unknown& unknown : unknowns_)
    text +=
        (unknown.is_named ? "*" + std::to_string(unknown.text.size()) : "") + ":" + unknown.text;
  return text;
}

std::optional<std::int64_t> Size::number() const {
  return unknowns_.empty() ? std::optional(factor_) : std::nullopt;
}

std::string Size::name() const {
  return factor_ == 1 && unknowns_.size() == 1 && unknowns_[0].is_named ? unknowns_[0].text : "";
}

bool Size::is_in_model_terms() const { return std::ranges::all_of(unknowns_, &Unknown::is_named); }

Size operator*(const Size& a, const Size& b) {
  constexpr std::size_t kMostUnknowns = 32;
  Size result;
  if (__builtin_mul_overflow(a.factor_, b.factor_, &result.factor_) ||
      a.unknowns_.size() + b.unknowns_.size() > kMostUnknowns) {
    return Size::unknown();
  }
  if (result.factor_ != 0)
    std::ranges::merge(a.unknowns_, b.unknowns_, std::back_inserter(result.unknowns_));
  return result;
}

Size operator+(const Size& a, const Size& b) {
  if (a == 0) return b;
  if (b == 0) return a;
  if (a.unknowns_ != b.unknowns_) return Size::result_of("sum", {a, b});
  Size result = a;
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

Size product(const Sizes& sizes) {
  Size result = 1;
  for (const Size& size : sizes) result = result * size;
  return result;
}

}  // namespace opwright::onnx
