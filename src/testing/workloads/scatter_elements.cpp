// The `scatter_elements` lines of bench/README.md.

#include "testing/workload.hpp"

#include <cmath>

#include "testing/workloads/indices.hpp"

namespace opwright::scatter_elements_op {
namespace {

// What `data` and `updates` hold.
struct Values {
  /// Element i is value number `key(i)`.
  template <typename Key>
  Tensor make(const TensorDesc& desc, Random random, const Key& key) const {
    if (is_floating(desc.dtype) && (is_product || !is_small_integer)) {
      return make_tensor(desc, [&](std::int64_t i) { return real(random, key(i)); });
    }
    return make_tensor(desc, [&](std::int64_t i) { return integer(random, key(i)); });
  }

  double real(Random random, std::int64_t key) const {
    const double value = random.normal(key);
    // An infinite factor would make the product depend on whether others underflow first.
    if (is_extreme && random.uniform(~key) * load < 0.25) {
      return is_product || std::abs(value) < 0.5 ? NAN : value * HUGE_VAL;
    }
    return is_product ? 1 + 0.05 * value : value;
  }

  std::int64_t integer(Random random, std::int64_t key) const {
    if (!is_extreme) return random.below(key, 198) - 99;
    // Even factors would soon wrap to zero.
    return static_cast<std::int64_t>(random.bits(key) | (is_product ? 1 : 0));
  }

  bool is_product;
  bool is_small_integer;
  bool is_extreme;
  double load;
};

// Updates that are equal wherever they share a target, so that any of them may win.
Tensor agreeing_updates(const TensorDesc& desc, const Values& values, const IndexPattern& pattern,
                        Random random) {
  const Tensor indices = pattern.make({DType::int64, desc.shape});
  const std::int64_t inner = product(std::span(desc.shape).subspan(pattern.axis() + 1));
  const std::int64_t slab = inner * desc.shape[pattern.axis()];
  return values.make(desc, random, [&](std::int64_t i) {
    const std::int64_t index = indices.as<std::int64_t>()[i];
    const std::int64_t line = i / slab * inner + i % inner;
    return line * pattern.targets() + (index < 0 ? index + pattern.targets() : index);
  });
}

// What accumulating in float32, in any order, and rounding once to `dtype` allows.
Tolerance tolerance_of(DType dtype, std::string_view reduction, const Values& values) {
  constexpr double kUnit = 0x1p-24;
  const bool is_exact_sum = reduction == "add" && values.is_small_integer;
  if (!is_floating(dtype) || is_exact_sum) return {};
  if (reduction != "add" && reduction != "mul" && reduction != "mean") return {};
  const double rounding =
      4 * kUnit + (dtype == DType::bfloat16 ? 0x1p-8 : (dtype == DType::float16 ? 0x1p-11 : 0));
  const double underflow = dtype == DType::float16 ? 0x1p-24 : 1e-30;
  const double terms = values.load + 1;
  if (reduction == "mul") return {underflow, rounding + terms * kUnit};
  // Each of n additions errs by at most a unit of a partial sum. Those of standard normal terms
  // are about sqrt(n) in size, and the errors add up as a random walk, to about n units.
  const double sum_error =
      values.is_small_integer ? 0 : 8 * kUnit * (reduction == "add" ? terms : 1);
  return {underflow + sum_error, rounding};
}

Workload scatter_elements(const WorkloadFields& fields, Random random) {
  fields.allow_keys({"data", "updates", "axis", "dtype", "reduction", "deterministic", "indices",
                     "index_dtype", "index_layout", "negative", "values", "duplicates_differ"});
  const IndexPattern pattern(fields, random.fork(1));
  const DType dtype = fields.dtype("dtype", DType::float32);
  const TensorDesc data(dtype, fields.extents("data"));
  const TensorDesc updates(dtype, fields.extents("updates"));
  const std::string reduction =
      fields.choice("reduction", {"none", "add", "mul", "min", "max", "mean"});
  const std::string kind = fields.choice("values", {"normal", "integers", "extreme"});
  const Values values{reduction == "mul", kind == "integers", kind == "extreme",
                      std::max(pattern.heaviest_load(), 1.0)};
  const bool deterministic = fields.flag("deterministic");
  const bool any_may_win =
      reduction == "none" && !deterministic && !fields.flag("duplicates_differ");

  const auto make_updates = [=, random = random.fork(2)] {
    return any_may_win ? agreeing_updates(updates, values, pattern, random)
                       : values.make(updates, random, std::identity());
  };
  return {"scatter_elements",
          find_operator("ScatterElements"),
          {.attributes = {{"axis", fields.integer("axis", 0)},
                          {"reduction", reduction},
                          {"deterministic", deterministic}},
           .inputs = {{"data", data,
                       [=] { return values.make(data, random.fork(0), std::identity()); }},
                      {"indices", pattern.desc(), [=] { return pattern.make(pattern.desc()); }},
                      {"updates", updates, make_updates}},
           .outputs = {{.name = "output", .tolerance = tolerance_of(dtype, reduction, values)}}}};
}

const WorkloadRegistration kScatterElements("scatter_elements", scatter_elements);

}  // namespace
}  // namespace opwright::scatter_elements_op
