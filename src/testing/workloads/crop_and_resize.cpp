// The `crop_and_resize` lines of bench/README.md.

#include "testing/workload.hpp"

#include <cmath>

namespace opwright::crop_and_resize_op {
namespace {

enum class Boxes : std::uint8_t { inside, flipped, straddling, edges, non_finite, mixed };

Boxes boxes_of(const WorkloadFields& fields) {
  const std::vector<std::string> names = {"inside", "flipped",    "straddling",
                                          "edges",  "non_finite", "mixed"};
  return static_cast<Boxes>(std::ranges::find(names, fields.choice("boxes", names)) -
                            names.begin());
}

// Where a box starts and ends along one axis.
std::array<double, 2> span_of(Boxes boxes, ValueRange sides, Random random) {
  const double side = sides.low + (sides.high - sides.low) * random.uniform(0);
  const double from = (1 - side) * random.uniform(1);
  std::array<double, 2> span = {from, from + side};
  double& either_end = span[random.below(2, 2)];
  if (boxes == Boxes::mixed) boxes = static_cast<Boxes>(random.below(3, 5));
  if (boxes == Boxes::flipped) std::swap(span[0], span[1]);
  if (boxes == Boxes::straddling) either_end = 3 * random.uniform(4) - 1;
  if (boxes == Boxes::edges) {
    if (random.below(4, 2) == 0) span = {0, 1};
    either_end = static_cast<double>(random.below(5, 2));
  }
  if (boxes == Boxes::non_finite && random.below(4, 2) == 0) {
    either_end = std::array<double, 5>{NAN, HUGE_VAL, -HUGE_VAL, 3e38, -1e20}[random.below(5, 5)];
  }
  return span;
}

CaseInput rois_of(const WorkloadFields& fields, std::int64_t images, Random random) {
  const JsonNode side_node = fields.line().at("box_side");
  const std::vector<double> sides = side_node.as_floats();
  if (sides.size() != 2) side_node.reject("expected the least and the greatest side");
  const JsonNode count = fields.line().at("boxes_per_image");
  if (count.as_int() < 0) count.reject("it cannot be negative");
  const TensorDesc desc(DType::float32, {images, count.as_int(), 4, 1});
  return {"rois", desc, [=, boxes = boxes_of(fields)] {
            return make_tensor(desc, [&](std::int64_t i) {
              // A box is (y1, x1, y2, x2).
              const Random of_axis = random.fork(i / 4 * 2 + i % 2);
              return span_of(boxes, {sides[0], sides[1]}, of_axis)[i / 2 % 2];
            });
          }};
}

CaseInput feature_maps_of(const WorkloadFields& fields, Random random) {
  TensorDesc desc(fields.dtype("dtype", DType::float32), fields.extents("nchw"));
  if (desc.rank() != 4) fields.line().reject("nchw needs four extents");
  if (fields.flag("channels_last")) {
    desc.strides = channels_last_strides(desc.shape, 1, fields.integer("pitch", 0));
  }
  if (!fields.flag("infinite_pixels")) return normal_input("feature_maps", desc, random);
  return {"feature_maps", desc, [=] {
            return make_tensor(desc, [&](std::int64_t i) {
              return random.normal(i) * (random.below(i, 16) == 0 ? HUGE_VAL : 1);
            });
          }};
}

Workload crop_and_resize(const WorkloadFields& fields, Random random) {
  fields.allow_keys({"nchw", "dtype", "channels_last", "pitch", "boxes_per_image", "crop",
                     "box_side", "boxes", "infinite_pixels"});
  const Dims crop = fields.extents("crop");
  if (crop.size() != 2) fields.line().reject("crop needs a height and a width");
  const CaseInput maps = feature_maps_of(fields, random.fork(0));
  return {"crop_and_resize",
          find_operator("CropAndResizeDynamic"),
          {.attributes = {{"crop_height", crop[0]}, {"crop_width", crop[1]}},
           .inputs = {maps, rois_of(fields, maps.desc.shape[0], random.fork(1))}}};
}

const WorkloadRegistration kCropAndResize("crop_and_resize", crop_and_resize);

}  // namespace
}  // namespace opwright::crop_and_resize_op
