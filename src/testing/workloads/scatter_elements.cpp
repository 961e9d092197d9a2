// The `scatter_elements` lines of bench/README.md.

#include "testing/workload.hpp"

#include "testing/workloads/indices.hpp"
#include "testing/workloads/reductions.hpp"

namespace opwright::scatter_elements_op {
namespace {

// Updates that are equal wherever they share a target, so that any of them may win.
Tensor agreeing_updates(const TensorDesc& desc, const ScatterValues& values,
                        const IndexPattern& pattern, Random random) {
  const Tensor indices = pattern.make({DType::int64, desc.shape});
  const std::int64_t inner = product(std::span(desc.shape).subspan(pattern.axis() + 1));
  const std::int64_t slab = inner * desc.shape[pattern.axis()];
  return values.make(desc, random, [&](std::int64_t i) {
    const std::int64_t index = indices.as<std::int64_t>()[i];
    const std::int64_t line = i / slab * inner + i % inner;
    return line * pattern.targets() + (index < 0 ? index + pattern.targets() : index);
  });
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
  const ScatterValues values(fields, reduction, pattern.heaviest_load());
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
           .outputs = {{.name = "output", .tolerance = values.tolerance(dtype, reduction)}}}};
}

const WorkloadRegistration kScatterElements("scatter_elements", scatter_elements);

}  // namespace
}  // namespace opwright::scatter_elements_op
