#include "testing/compare.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <mutex>

#include "opwright/sdk/cpu/parallel_chunks.hpp"
#include "testing/poison.hpp"

namespace opwright {
namespace {

struct Misses {
  void add(const Misses& other) {
    count += other.count;
    if (other.excess > excess || (other.excess == excess && other.worst < worst)) {
      excess = other.excess;
      worst = other.worst;
    }
  }

  std::int64_t count = 0;
  std::int64_t worst = 0;
  double excess = -1;  ///< By how much the worst is outside the tolerance.
};

bool holds_poison(const TensorView& tensor, std::int64_t index) {
  const std::size_t size = size_of(tensor.dtype);
  return is_poison(storage_of(tensor).subspan(tensor.offset_of(index) * size, size));
}

double distance(double a, double b) { return std::abs(a - b); }
double distance(std::int64_t a, std::int64_t b) {
  return static_cast<double>(static_cast<std::uint64_t>(std::max(a, b)) - std::min(a, b));
}

double allowance(Tolerance tolerance, double want) {
  return tolerance.absolute + tolerance.relative * std::abs(want);
}

// Whether an element that is outside the tolerance is still the best that its type can do.
bool is_rounded(const TensorView& tensor, std::int64_t index, double got, double want) {
  if (!is_floating(tensor.dtype)) return false;
  if (std::isnan(want)) return std::isnan(got) && !holds_poison(tensor, index);
  return got == round_to(tensor.dtype, want);
}

template <typename Value>
Misses find_misses(const TensorView& got, const TensorView& want, Tolerance tolerance) {
  Misses all;
  std::mutex mutex;
  cpu::parallel_chunks(got.element_count(), [&](std::int64_t first, std::size_t size) {
    Chunk<Value> gots;
    Chunk<Value> wants;
    read_chunk(got, first, size, gots);
    read_chunk(want, first, size, wants);
    Misses misses;
    for (std::size_t i = 0; i < size; ++i) {
      // NaN if either value is, or if `want` is infinite.
      const double excess = distance(gots[i], wants[i]) - allowance(tolerance, wants[i]);
      if (excess <= 0 || is_rounded(got, first + i, gots[i], wants[i])) continue;
      misses.add({1, first + static_cast<std::int64_t>(i), std::isnan(excess) ? HUGE_VAL : excess});
    }
    if (misses.count == 0) return;
    const std::scoped_lock lock(mutex);
    all.add(misses);
  });
  return all;
}

Dims coordinates_of(std::int64_t index, const Dims& shape) {
  Dims coordinates = shape;
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    coordinates[axis] = index % shape[axis];
  }
  return coordinates;
}

std::string printed(double value) { return fmt::format("{:.9g}", value); }
std::string printed(std::int64_t value) { return std::to_string(value); }

template <typename Value>
std::string compare_as(const TensorView& got, const TensorView& want, Tolerance tolerance) {
  const Misses misses = find_misses<Value>(got, want, tolerance);
  if (misses.count == 0) return {};
  const auto worst_of = [&](const TensorView& tensor) {
    Value value{};
    read_elements(tensor, misses.worst, std::span(&value, 1));
    return value;
  };
  const double allowed = allowance(tolerance, worst_of(want));
  return fmt::format(
      "{} of {} elements are off; the worst, at [{}], is {} but should be {}{}", misses.count,
      got.element_count(), fmt::join(coordinates_of(misses.worst, got.shape), ", "),
      holds_poison(got, misses.worst) ? "poison (never written, or read from outside a tensor)"
                                      : printed(worst_of(got)),
      printed(worst_of(want)),
      std::isfinite(allowed) && allowed > 0 ? fmt::format(" within {:.3g}", allowed) : "");
}

}  // namespace

Tolerance contract_tolerance(DType dtype) {
  if (!is_floating(dtype)) return {};
  // About one unit in the last place.
  if (dtype == DType::float8_e4m3fn) return {0x1p-9, 0x1p-3};
  if (dtype == DType::float8_e5m2) return {0x1p-16, 0x1p-2};
  const double t = dtype == DType::bfloat16 ? 1.6e-2 : (dtype == DType::float16 ? 2e-3 : 1e-5);
  return {t, t};
}

std::string compare(const TensorView& got, const TensorView& want, Tolerance tolerance) {
  if (got.shape != want.shape) {
    return fmt::format("the shape is {} but should be {}", to_string(got.shape),
                       to_string(want.shape));
  }
  // A double cannot tell large integers apart.
  return is_floating(got.dtype) || is_floating(want.dtype)
             ? compare_as<double>(got, want, tolerance)
             : compare_as<std::int64_t>(got, want, tolerance);
}

}  // namespace opwright
