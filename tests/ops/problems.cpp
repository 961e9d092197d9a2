#include "ops/problems.hpp"

#include "ops/draft.hpp"

namespace opwright {

std::string group_norm_problem(std::uint64_t seed) {
  const bool has_skip = seed % 2 == 1;
  Draft draft(has_skip ? "skip_group_norm" : "group_norm", seed);
  const auto rank = draft.pick<std::size_t>({2, 3, 4, 4, 4, 4, 5});
  const double size = draft.size();
  Dims nchw = draft.shape(rank + 1, size);
  std::int64_t groups = nchw.back();
  std::int64_t samples = nchw[0];
  std::int64_t group_channels = nchw[1];
  nchw = Dims(std::span(nchw).first(rank));
  if (rank > 2 && !draft.one_in(3)) {  // As models have them: few samples, and many pixels.
    samples = draft.between(1, 4);
    groups = draft.pick({1, 2, 3, 8, 32, 32, 32});
    group_channels = draft.pick({1, 2, 3, 4, 8, 10, 16, 20, 30, 40, 80});
    const Dims spatial = draft.shape(rank - 2, size / (samples * groups * group_channels));
    std::ranges::copy(spatial, nchw.begin() + 2);
  }
  nchw[0] = samples;
  nchw[1] = groups * group_channels;
  draft.maybe_empty(nchw[draft.between(0, rank - 1)]);

  draft.set("nchw", nchw);
  draft.set("groups", groups);
  draft.set("dtype", draft.float_type());
  if (draft.one_in(2)) {
    draft.set("gamma_dtype", draft.float_type());
    draft.set("beta_dtype", draft.float_type());
  }
  draft.set_layout(nchw[1]);
  draft.set("silu", draft.one_in(2));
  draft.set("mean", draft.pick({0, 0, 0, 3, -30}));
  if (has_skip) {
    draft.set("skip", draft.pick({"full", "full", "per_channel", "per_channel_4d"}));
    draft.set("bias", draft.one_in(2));
    draft.set("sum_output", draft.one_in(2));
  }
  return draft.line();
}

std::string crop_and_resize_problem(std::uint64_t seed) {
  Draft draft("crop_and_resize", seed);
  const double size = draft.size();
  std::int64_t images = draft.between(1, 3);
  std::int64_t channels =
      draft.one_in(4) ? 3 : draft.extent_near(std::pow(size, draft.uniform() / 2));
  const double plane = std::max(size / (images * channels), 1.0);
  const Dims image = draft.shape(2, std::pow(plane, std::sqrt(std::sqrt(draft.uniform()))));
  const std::int64_t side = draft.pick({7, 14});
  const Dims crop =
      draft.one_in(3) ? Dims{side, side} : draft.shape(2, std::pow(plane, draft.uniform()));
  std::int64_t boxes = draft.extent_near(plane / product(crop));
  draft.maybe_empty(*draft.pick({&images, &channels, &boxes}));

  const std::int64_t square = draft.extent_near(std::sqrt(product(image)));
  draft.set("nchw", draft.one_in(2) ? Dims{images, channels, image[0], image[1]}
                                    : Dims{images, channels, square + draft.between(0, 5), square});
  draft.set("crop", crop);
  draft.set("boxes_per_image", boxes);
  draft.set("dtype", draft.float_type());
  draft.set_layout(channels);
  using Sides = std::array<double, 2>;
  draft.set("box_side", draft.pick<Sides>({{0.05, 0.6}, {0, 1}, {0, 0.001}, {0, 0}, {1, 30}}));
  draft.set("boxes", draft.pick({"inside", "inside", "flipped", "straddling", "edges", "non_finite",
                                 "mixed", "mixed"}));
  draft.set("infinite_pixels", draft.one_in(8));
  return draft.line();
}

std::string scatter_elements_problem(std::uint64_t seed) {
  Draft draft("scatter_elements", seed);
  const auto rank = draft.pick<std::int64_t>({1, 2, 2, 2, 2, 3, 3, 4, draft.between(5, 9)});
  const std::int64_t axis = draft.between(0, rank - 1);
  Dims updates = draft.shape(rank, draft.size());
  Dims data = updates;
  if (draft.one_in(4)) {  // Indices that are narrower than the data.
    for (int i = 0; i < 2; ++i) data[draft.between(0, rank - 1)] += draft.between(1, 3);
  }
  // From many updates for each target to many targets for each update.
  const double most_targets = most_elements() / product(data) * data[axis];
  const double targets = updates[axis] * std::pow(2.0, draft.between(-10, 6));
  data[axis] = draft.extent_near(std::min(targets, most_targets));
  const std::int64_t emptied = draft.between(0, rank - 1);
  draft.maybe_empty(updates[emptied]);
  if (updates[emptied] == 0 && draft.one_in(2)) data[emptied] = 0;

  draft.set("data", data);
  draft.set("updates", updates);
  draft.set("axis", draft.one_in(3) ? axis - rank : axis);
  draft.set("dtype", draft.one_in(3) ? draft.pick({"int32", "int64"}) : draft.float_type());
  draft.set("reduction", draft.pick({"none", "add", "add", "mul", "min", "max", "mean"}));
  draft.set("deterministic", draft.one_in(3));
  draft.set("values", draft.pick({"normal", "normal", "integers", "extreme"}));
  const std::string_view pattern =
      draft.pick({"uniform", "uniform", "uniform", "skewed", "rows", "rows", "sorted_rows",
                  "skewed_rows", "batched_rows", "almost_rows", "single"});
  draft.set("indices", pattern);
  draft.set("index_dtype", draft.pick({"int32", "int64", "int64"}));
  const char* expanded = pattern == "almost_rows" ? "dense" : "expanded";
  draft.set("index_layout",
            draft.pick({"dense", "dense", "dense", expanded, expanded, "transposed", "spaced"}));
  draft.set("negative", draft.one_in(3));
  return draft.line();
}

std::string gather_scatter_problem(std::uint64_t seed) {
  Draft draft("gather_scatter", seed);
  const double size = draft.size();
  const auto rank = draft.pick<std::int64_t>({1, 2, 2, 2, 3, 3, 4});
  const Dims row = draft.shape(rank - 1, std::pow(size, draft.uniform() * 0.6));
  const double most_rows = most_elements() / product(row);
  std::int64_t edges = draft.extent_near(size / product(row));
  // From many edges for each row to many rows for each edge.
  const auto rows_for_edges = [&] {
    return draft.extent_near(std::min(edges * std::pow(2.0, draft.between(-10, 3)), most_rows));
  };
  Dims x = {rows_for_edges()};
  for (const std::int64_t extent : row) x.push_back(extent);
  std::int64_t rows = draft.one_in(2) ? x[0] : rows_for_edges();
  draft.maybe_empty(edges);
  if (edges == 0 && draft.one_in(2)) *draft.pick({&rows, &x[0]}) = 0;
  if (rank > 1) draft.maybe_empty(x[rank - 1]);

  draft.set("x", x);
  draft.set("rows", rows);
  draft.set("edges", edges);
  draft.set("weight_axes", draft.between(0, rank));
  draft.set("dtype", draft.float_type());
  draft.set("reduction", draft.pick({"none", "add", "add", "mul", "min", "max", "mean"}));
  draft.set("deterministic", draft.one_in(3));
  draft.set("exclude_self", draft.one_in(2));
  draft.set("whole_data", draft.one_in(2));
  draft.set("values", draft.pick({"normal", "normal", "integers", "extreme"}));
  draft.set("targets", draft.pick({"uniform", "uniform", "skewed", "sorted", "hub", "single"}));
  draft.set("index_dtype", draft.pick({"int32", "int64"}));
  draft.set("negative", draft.one_in(3));
  return draft.line();
}

}  // namespace opwright
