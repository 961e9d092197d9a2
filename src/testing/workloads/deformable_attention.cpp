// The `deformable_attention` lines of bench/README.md.

#include "formats/case_file.hpp"
#include "testing/workloads/images.hpp"

namespace opwright::deformable_attention_op {
namespace {

struct Pyramid {
  explicit Pyramid(const WorkloadFields& fields) {
    for (const JsonNode& node : fields.line().at("levels").items()) {
      const Dims& level = sides.emplace_back(read_shape(node));
      if (level.size() != 2 || product(level) == 0) node.reject("expected a height and a width");
      starts.push_back(starts.back() + product(level));
    }
  }

  // Along x or y, as a fraction of its level.
  double centre_of(std::int64_t pixel, bool is_y) const {
    const std::size_t level = std::ranges::upper_bound(starts, pixel) - starts.begin() - 1;
    const auto [row, column] = std::div(pixel - starts[level], sides[level][1]);
    return (static_cast<double>(is_y ? row : column) + 0.5) / side(level, is_y);
  }
  double side(std::size_t level, bool is_y) const {
    return static_cast<double>(sides[level][is_y ? 0 : 1]);
  }

  std::vector<Dims> sides;
  std::vector<std::int64_t> starts = {0};
};

Workload deformable_attention(const WorkloadFields& fields, Random random) {
  fields.allow_keys({"batch", "levels", "heads", "head_size", "points", "queries", "dtype",
                     "location_dtype", "weight_dtype", "index_dtype", "infinite_pixels", "wild"});
  const Pyramid pyramid(fields);
  const DType dtype = fields.dtype("dtype", DType::float32);
  const DType index_dtype = fields.dtype("index_dtype", DType::int32);
  const bool queries_are_pixels = !fields.line().find("queries");
  const std::int64_t images = fields.count("batch");
  const std::int64_t pixels = pyramid.starts.back();
  const std::int64_t queries = queries_are_pixels ? pixels : fields.count("queries");
  const std::int64_t heads = fields.count("heads");
  const std::int64_t levels = std::ssize(pyramid.sides);
  const std::int64_t points = fields.count("points");

  // A point lies a few pixels from its query.
  const auto location = [=, origins = random.fork(1), offsets = random.fork(2),
                         is_wild = fields.flag("wild")](std::int64_t i) {
    const bool is_y = i % 2 == 1;
    const std::int64_t query = i / (2 * points * levels * heads);
    const double origin = queries_are_pixels ? pyramid.centre_of(query % queries, is_y)
                                             : origins.uniform(2 * query + i % 2);
    const double side = pyramid.side(i / (2 * points) % levels, is_y);
    return maybe_wild(origin + 3 * offsets.normal(i) / side, is_wild, offsets, i);
  };
  // A head's weights add up to about 1.
  const auto weight = [=, dice = random.fork(3)](std::int64_t i) {
    return std::exp(dice.normal(i) - 0.5) / static_cast<double>(levels * points);
  };
  const TensorDesc value(dtype, {images, pixels, heads, fields.count("head_size")});
  return {"deformable_attention",
          find_operator("MultiscaleDeformableAttnPlugin_TRT"),
          {.inputs = {pixels_input("value", value, fields, random.fork(0)),
                      computed_input("spatial_shapes", {index_dtype, {levels, 2}},
                                     [=](std::int64_t i) { return pyramid.sides[i / 2][i % 2]; }),
                      computed_input("level_start_index", {index_dtype, {levels}},
                                     [=](std::int64_t i) { return pyramid.starts[i]; }),
                      computed_input("sampling_locations",
                                     {fields.dtype("location_dtype", dtype),
                                      {images, queries, heads, levels, points, 2}},
                                     location),
                      computed_input("attention_weights",
                                     {fields.dtype("weight_dtype", dtype),
                                      {images, queries, heads, levels, points}},
                                     weight)}}};
}

const WorkloadRegistration kAttention("deformable_attention", deformable_attention);

}  // namespace
}  // namespace opwright::deformable_attention_op
