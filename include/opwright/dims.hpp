#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

namespace opwright {

/// Extents or strides of any rank. Usual ranks are held inline, so a view costs no allocation.
class Dims {
 public:
  using value_type = std::int64_t;
  using iterator = std::int64_t*;
  using const_iterator = const std::int64_t*;

  Dims() = default;
  Dims(std::initializer_list<std::int64_t> values) : Dims(std::span(values)) {}
  explicit Dims(std::span<const std::int64_t> values) {
    for (const std::int64_t value : values) push_back(value);
  }

  void push_back(std::int64_t value) {
    if (inline_size_ < inline_.size()) {
      inline_[inline_size_++] = value;
      return;
    }
    if (spilled_.empty()) spilled_.assign(inline_.begin(), inline_.end());
    spilled_.push_back(value);
  }

  std::size_t size() const { return spilled_.empty() ? inline_size_ : spilled_.size(); }
  bool empty() const { return size() == 0; }
  iterator data() { return spilled_.empty() ? inline_.data() : spilled_.data(); }
  const_iterator data() const { return spilled_.empty() ? inline_.data() : spilled_.data(); }
  iterator begin() { return data(); }
  iterator end() { return data() + size(); }
  const_iterator begin() const { return data(); }
  const_iterator end() const { return data() + size(); }
  std::int64_t& operator[](std::size_t axis) { return data()[axis]; }
  std::int64_t operator[](std::size_t axis) const { return data()[axis]; }
  std::int64_t back() const { return data()[size() - 1]; }

  friend bool operator==(const Dims& a, const Dims& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::array<std::int64_t, 8> inline_{};
  std::size_t inline_size_ = 0;
  std::vector<std::int64_t> spilled_;
};

/// Refuses a product that does not fit in 63 bits.
std::int64_t product(std::span<const std::int64_t> extents);

/// As "2x64x320"; rank 0 is "scalar".
std::string to_string(const Dims& dims);

}  // namespace opwright
