// The `crop_and_resize` lines of bench/README.md.

#include "testing/workloads/images.hpp"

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
    either_end = wild_value(random, 5);
  }
  return span;
}

CaseInput rois_of(const WorkloadFields& fields, std::int64_t images, Random random) {
  const ValueRange sides = fields.range("box_side");
  const TensorDesc desc(DType::float32, {images, fields.count("boxes_per_image"), 4, 1});
  return {"rois", desc, [=, boxes = boxes_of(fields)] {
            return make_tensor(desc, [&](std::int64_t i) {
              // A box is (y1, x1, y2, x2).
              const Random of_axis = random.fork(i / 4 * 2 + i % 2);
              return span_of(boxes, sides, of_axis)[i / 2 % 2];
            });
          }};
}

Workload crop_and_resize(const WorkloadFields& fields, Random random) {
  fields.allow_keys({"nchw", "dtype", "channels_last", "pitch", "boxes_per_image", "crop",
                     "box_side", "boxes", "infinite_pixels"});
  const Dims crop = fields.sides("crop");
  const CaseInput maps = pixels_input("feature_maps", fields.images(), fields, random.fork(0));
  return {"crop_and_resize",
          find_operator("CropAndResizeDynamic"),
          {.attributes = {{"crop_height", crop[0]}, {"crop_width", crop[1]}},
           .inputs = {maps, rois_of(fields, maps.desc.shape[0], random.fork(1))}}};
}

const WorkloadRegistration kCropAndResize("crop_and_resize", crop_and_resize);

}  // namespace
}  // namespace opwright::crop_and_resize_op
