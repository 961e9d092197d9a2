// The `roi_align` lines of bench/README.md.

#include "testing/workloads/images.hpp"

namespace opwright::roi_align_op {
namespace {

CaseInput rois_of(const WorkloadFields& fields, const TensorDesc& features, Random random) {
  const ValueRange sides = fields.range("box_pixels");
  const double scale = fields.number("spatial_scale", 1);
  const bool is_wild = fields.flag("wild");
  const TensorDesc desc(fields.dtype("box_dtype", features.dtype), {fields.count("rois"), 4});
  return computed_input("rois", desc, [=](std::int64_t i) {
    // A box is (x1, y1, x2, y2).
    const Random of_axis = random.fork(i / 4 * 2 + i % 2);
    const double side = uniform_in(sides, of_axis, 0);
    const auto extent = static_cast<double>(features.shape[3 - i % 2]);
    const double margin = is_wild ? 3 : 0;
    const double start = uniform_in({-margin, extent - side + margin}, of_axis, 1);
    return maybe_wild((i % 4 < 2 ? start : start + side) / scale, is_wild, of_axis, i % 4);
  });
}

Workload roi_align(const WorkloadFields& fields, Random random) {
  fields.allow_keys({"nchw", "dtype", "channels_last", "pitch", "infinite_pixels", "rois", "output",
                     "sampling_ratio", "box_pixels", "box_dtype", "index_dtype", "spatial_scale",
                     "mode", "output_half_pixel", "wild"});
  const TensorDesc features = fields.images();
  const Dims output = fields.sides("output");
  const std::int64_t count = fields.count("rois");
  const bool is_wild = fields.flag("wild");
  const auto image_of = [=, images = features.shape[0]](std::int64_t box) {
    return is_wild ? random.below(box, images + 2) - 1 : box * images / count;
  };
  return {
      "roi_align",
      find_operator("ROIAlign_TRT"),
      {.attributes = {{"output_height", output[0]},
                      {"output_width", output[1]},
                      {"sampling_ratio", fields.integer("sampling_ratio", 0)},
                      {"spatial_scale", fields.number("spatial_scale", 1)},
                      {"mode", fields.choice("mode", {"avg", "max"}) == "avg"},
                      {"coordinate_transformation_mode", !fields.flag("output_half_pixel")}},
       .inputs = {pixels_input("X", features, fields, random.fork(0)),
                  rois_of(fields, features, random.fork(1)),
                  computed_input("batch_indices",
                                 {fields.dtype("index_dtype", DType::int32), {count}}, image_of)}}};
}

const WorkloadRegistration kRoiAlign("roi_align", roi_align);

}  // namespace
}  // namespace opwright::roi_align_op
