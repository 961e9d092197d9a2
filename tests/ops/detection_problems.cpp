// Seeded random problems of the detection operators. Their references do much work for each
// element, so `size` bounds that work.

#include <numeric>

#include "ops/draft.hpp"

namespace opwright {

std::string nms_problem(std::uint64_t seed) {
  Draft draft("nms", seed);
  std::int64_t images = draft.between(1, 3);
  std::int64_t classes = draft.pick({1, 1, 2, 3, 20, 80, 91});
  std::int64_t boxes = draft.extent_near(draft.size() / 60 / classes + 1);
  draft.maybe_empty(*draft.pick({&images, &classes, &boxes}));
  draft.set("batch", images);
  draft.set("boxes", boxes);
  draft.set("classes", classes);
  draft.set("dtype", draft.float_type());
  const std::int64_t objects = draft.pick({1, 5, 20, 300});
  draft.set("objects", objects);
  // Where every box finds an object, whole batches of candidates are suppressed.
  draft.set("hits_per_object", draft.one_in(3) ? boxes / objects + 1 : draft.between(1, 20));
  draft.set("scores", draft.pick({"detector", "detector", "uniform", "few_values", "tied"}));
  draft.set("score_threshold", draft.pick({0.0, 0.001, 0.25, 0.25, 0.75, 0.97, 1.0}));
  draft.set("iou_threshold", draft.pick({0.01, 0.3, 0.5, 0.65, 1.0}));
  draft.set("max_output_boxes", draft.pick({1, 7, 100, 100, 300, 1100}));
  draft.set("background_class", draft.one_in(4) ? draft.between(0, classes) : -1);
  draft.set("anchors", draft.pick({"none", "none", "shared", "per_image"}));
  for (const char* flag :
       {"boxes_per_class", "sigmoid", "class_agnostic", "centres", "indices_output", "wild"})
    draft.set(flag, draft.one_in(3));
  return draft.line();
}

std::string deformable_attention_problem(std::uint64_t seed) {
  Draft draft("deformable_attention", seed);
  std::int64_t images = draft.between(1, 3);
  std::int64_t heads = draft.pick({1, 2, 3, 4, 8, 8});
  std::int64_t head_size = draft.pick({1, 3, 8, 16, 20, 24, 32, 32, 33, 64, 80, 264});
  std::int64_t points = draft.pick({1, 2, 3, 4, 4, 8, 45});
  const double rows = draft.size() / static_cast<double>(images * heads * (head_size + 8) * points);
  std::vector<Dims> levels(draft.one_in(40) ? 0 : draft.between(1, 4));
  for (Dims& level : levels) level = draft.shape(2, std::max(rows / 4 * draft.uniform(), 12.0));
  draft.maybe_empty(*draft.pick({&images, &heads, &head_size, &points}));
  draft.set("batch", images);
  draft.set("levels", levels);
  draft.set("heads", heads);
  draft.set("head_size", head_size);
  draft.set("points", points);
  if (draft.one_in(2)) draft.set("queries", draft.extent_near(rows / 2));
  draft.set("dtype", draft.float_type());
  if (draft.one_in(2)) {
    draft.set("location_dtype", draft.float_type());
    draft.set("weight_dtype", draft.float_type());
  }
  draft.set("index_dtype", draft.pick({"int32", "int64"}));
  draft.set("wild", draft.one_in(3));
  draft.set("infinite_pixels", draft.one_in(8));
  return draft.line();
}

std::string deformable_convolution_problem(std::uint64_t seed) {
  Draft draft("deformable_convolution", seed);
  const std::int64_t group = draft.pick({1, 1, 1, 2, 3, 8});
  const std::int64_t deformable_group = draft.pick({1, 1, 2, 3, 8});
  const std::int64_t unit = std::lcm(group, deformable_group);
  const std::int64_t channels = round_up(draft.pick({1, 3, 8, 20, 32, 64, 96, 192}), unit);
  std::int64_t outputs = round_up(draft.pick({1, 3, 16, 40, 64, 100, 128, 264}), group);
  const auto sides = [&](std::int64_t least, std::int64_t most, std::int64_t usual) {
    return draft.one_in(2) ? Dims{usual, usual}
                           : Dims{draft.between(least, most), draft.between(least, most)};
  };
  const Dims kernel = sides(1, 4, 3);
  const Dims dilation = sides(1, 2, 1);
  const Dims padding = sides(0, 3, 1);
  std::int64_t images = draft.between(1, 3);
  const std::int64_t output_runs = outputs / group / 40 + 1;
  const auto site_cost = static_cast<double>(channels * product(kernel) * output_runs);
  Dims image = draft.shape(2, std::max(draft.size() / 4 / site_cost, 6.0));
  for (std::size_t axis = 0; axis < 2; ++axis)
    image[axis] =
        std::max(image[axis], dilation[axis] * (kernel[axis] - 1) + 1 - 2 * padding[axis]);
  draft.maybe_empty(*draft.pick({&images, &outputs}));
  draft.set("nchw", Dims{images, channels, image[0], image[1]});
  draft.set("out_channels", outputs);
  draft.set("kernel", kernel);
  draft.set("stride", sides(1, 3, 1));
  draft.set("padding", padding);
  draft.set("dilation", dilation);
  draft.set("group", group);
  draft.set("deformable_group", deformable_group);
  draft.set("dtype", draft.float_type());
  draft.set_layout(channels);
  for (const char* flag : {"no_mask", "no_bias", "wild"}) draft.set(flag, draft.one_in(3));
  return draft.line();
}

std::string roi_align_problem(std::uint64_t seed) {
  Draft draft("roi_align", seed);
  const double size = draft.size() / 16;
  std::int64_t images = draft.between(1, 3);
  std::int64_t channels = draft.pick({1, 3, 4, 8, 20, 32, 64, 100, 264});
  const Dims image = draft.shape(2, std::clamp(size / channels, 20.0, 2000.0));
  const Dims output =
      draft.pick<Dims>({{7, 7}, {7, 7}, {14, 14}, {1, 1}, {2, 5}, {33, 19}, {1, 600}});
  std::int64_t rois =
      std::min<std::int64_t>(draft.extent_near(size / channels / product(output) + 1), 200);
  draft.maybe_empty(*draft.pick({&images, &channels, &rois}));
  draft.set("nchw", Dims{images, channels, image[0], image[1]});
  draft.set("rois", rois);
  draft.set("output", output);
  draft.set("sampling_ratio", draft.pick({0, 0, 1, 2, 2, 5}));
  using Sides = std::array<double, 2>;
  draft.set("box_pixels", draft.pick<Sides>({{4, 20}, {4, 20}, {0, 1}, {-8, 8}, {0, 0}}));
  draft.set("spatial_scale", draft.pick({1.0, 0.25, 0.3}));
  draft.set("mode", draft.pick({"avg", "avg", "max"}));
  draft.set("dtype", draft.float_type());
  if (draft.one_in(2)) draft.set("box_dtype", draft.float_type());
  draft.set("index_dtype", draft.pick({"int32", "int64"}));
  draft.set_layout(channels);
  draft.set("output_half_pixel", draft.one_in(3));
  draft.set("wild", draft.one_in(3));
  draft.set("infinite_pixels", draft.one_in(8));
  return draft.line();
}

}  // namespace opwright
