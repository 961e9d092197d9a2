// The `gather_scatter` lines of bench/README.md.

#include <algorithm>
#include <cmath>

#include "testing/workload.hpp"
#include "testing/workloads/reductions.hpp"

namespace opwright::gather_scatter_op {
namespace {

// One end of every edge.
struct Ends {
  Tensor make() const {
    Tensor ends = make_tensor(desc, [&](std::int64_t edge) {
      const std::int64_t row = row_of(edge);
      return negative && random.bits(edge) % 2 == 0 ? row - rows : row;
    });
    if (pattern != "sorted") return ends;
    dispatch<std::int32_t, std::int64_t>(desc.dtype, [&]<typename T>(std::type_identity<T>) {
      std::sort(ends.as<T>(), ends.as<T>() + ends.element_count());
    });
    return ends;
  }

  std::int64_t row_of(std::int64_t edge) const {
    const bool is_to_hub = pattern == "hub" && random.fork(0).bits(edge) % 2 == 0;
    if (pattern == "single" || is_to_hub) return rows / 2;
    return drawn_row(random.uniform(edge), rows, pattern == "skewed");
  }

  /// More edges than any one row is likely to have.
  double heaviest_load() const {
    const auto edges = static_cast<double>(desc.element_count());
    if (pattern == "single" || pattern == "hub") return edges;
    return heaviest_drawn_load(edges, rows, pattern == "skewed");
  }

  TensorDesc desc;
  std::int64_t rows;
  std::string pattern;
  bool negative;
  Random random;
};

// A message is rounded to float32 before it is combined, and may have a weight of up to 1.
Tolerance tolerance_of(DType dtype, std::string_view reduction, const ScatterValues& values,
                       bool has_weights) {
  if (!has_weights || (values.is_small_integer && !values.is_product))
    return values.tolerance(dtype, reduction);
  ScatterValues rounded = values;
  rounded.load *= 2;
  const bool combines = reduction == "add" || reduction == "mul" || reduction == "mean";
  return rounded.tolerance(dtype, combines ? reduction : "mean");
}

// Weights that keep sums of integers exact, and products near 1.
Tensor make_weights(const TensorDesc& desc, const ScatterValues& values, Random random) {
  return make_tensor(desc, [&](std::int64_t i) {
    if (values.is_product) return 1 + 0.01 * random.normal(i);
    return values.is_small_integer ? static_cast<double>(random.below(i, 3) - 1)
                                   : 2 * random.uniform(i) - 1;
  });
}

Workload gather_scatter(const WorkloadFields& fields, Random random) {
  fields.allow_keys({"x", "edges", "rows", "dtype", "reduction", "deterministic", "exclude_self",
                     "whole_data", "weight_axes", "targets", "index_dtype", "negative", "values"});
  const DType dtype = fields.dtype("dtype", DType::float32);
  const TensorDesc x(dtype, fields.extents("x"));
  const std::int64_t weight_axes = fields.integer("weight_axes", 0);
  if (x.rank() == 0) fields.line().reject("x needs an axis of rows");
  if (weight_axes < 0 || weight_axes > std::ssize(x.shape))
    fields.line().reject("weight_axes must be from 0 to the rank of x");
  const std::int64_t edges = fields.count("edges");
  const std::int64_t rows = fields.line().find("rows") ? fields.count("rows") : x.shape[0];
  const auto like_x = [&](std::int64_t first, std::size_t rank) {
    Dims shape(std::span(x.shape).first(rank));
    shape[0] = first;
    return TensorDesc(dtype, shape);
  };

  const TensorDesc indices(fields.dtype("index_dtype", DType::int64), {edges});
  const bool negative = fields.flag("negative");
  const Ends sources{indices, x.shape[0], "uniform", negative, random.fork(2)};
  const Ends targets{indices, rows,
                     fields.choice("targets", {"uniform", "skewed", "sorted", "hub", "single"}),
                     negative, random.fork(3)};
  const std::string reduction =
      fields.choice("reduction", {"add", "none", "mul", "min", "max", "mean"});
  ScatterValues values(fields, reduction, targets.heaviest_load());
  // A source's row comes up again and again, so its errors do not cancel as a random walk's do.
  values.repeats = values.load / static_cast<double>(std::max<std::int64_t>(x.shape[0], 1));

  const auto filled = [&](const char* name, const TensorDesc& desc, Random own) {
    return CaseInput{name, desc, [=] { return values.make(desc, own, std::identity()); }};
  };
  Case test{.attributes = {{"reduction", reduction},
                           {"include_self", !fields.flag("exclude_self")},
                           // Otherwise a GPU lets any edge win.
                           {"deterministic", fields.flag("deterministic") || reduction == "none"}},
            .inputs = {filled("data", like_x(rows, fields.flag("whole_data") ? x.rank() : 1),
                              random.fork(0)),
                       filled("x", x, random.fork(1)),
                       {"sources", indices, [=] { return sources.make(); }},
                       {"targets", indices, [=] { return targets.make(); }}},
            .outputs = {{.name = "output",
                         .tolerance = tolerance_of(dtype, reduction, values, weight_axes > 0)}}};
  if (weight_axes > 0) {
    const TensorDesc weights = like_x(edges, weight_axes);
    test.inputs.push_back(
        {"weights", weights, [=] { return make_weights(weights, values, random.fork(4)); }});
  }
  return {"gather_scatter", find_operator("GatherScatter"), std::move(test)};
}

const WorkloadRegistration kGatherScatter("gather_scatter", gather_scatter);

}  // namespace
}  // namespace opwright::gather_scatter_op
