#include "testing/workloads/reductions.hpp"

namespace opwright {

ScatterValues::ScatterValues(const WorkloadFields& fields, std::string_view reduction,
                             double heaviest_load)
    : is_product(reduction == "mul"), load(std::max(heaviest_load, 1.0)) {
  const std::string kind = fields.choice("values", {"normal", "integers", "extreme"});
  is_small_integer = kind == "integers";
  is_extreme = kind == "extreme";
}

double ScatterValues::real(Random random, std::int64_t key) const {
  const double value = random.normal(key);
  // An infinite factor would make the product depend on whether others underflow first.
  if (is_extreme && random.uniform(~key) * load < 0.25) {
    return is_product || std::abs(value) < 0.5 ? NAN : value * HUGE_VAL;
  }
  return is_product ? 1 + 0.05 * value : value;
}

std::int64_t ScatterValues::integer(Random random, std::int64_t key) const {
  if (!is_extreme) return random.below(key, 198) - 99;
  // Even factors would soon wrap to zero.
  return static_cast<std::int64_t>(random.bits(key) | (is_product ? 1 : 0));
}

Tolerance ScatterValues::tolerance(DType dtype, std::string_view reduction) const {
  constexpr double kUnit = 0x1p-24;
  const bool is_exact_sum = reduction == "add" && is_small_integer;
  if (!is_floating(dtype) || is_exact_sum) return {};
  if (reduction != "add" && reduction != "mul" && reduction != "mean") return {};
  const double rounding =
      4 * kUnit + (dtype == DType::bfloat16 ? 0x1p-8 : (dtype == DType::float16 ? 0x1p-11 : 0));
  const double underflow = dtype == DType::float16 ? 0x1p-24 : 1e-30;
  const double terms = load + 1;
  if (reduction == "mul") return {underflow, rounding + terms * kUnit};
  // Each of n additions errs by at most a unit of a partial sum. Those of standard normal terms
  // are about sqrt(n) in size, and the errors add up as a random walk, to about n units.
  // Terms that repeat make the partial sums larger, and their errors alike.
  const double sum_error =
      is_small_integer ? 0 : 8 * kUnit * (reduction == "add" ? terms : 1) * (1 + repeats);
  return {underflow + sum_error, rounding};
}

}  // namespace opwright
