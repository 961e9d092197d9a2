// The `nms` lines of bench/README.md.

#include <numeric>

#include "testing/workloads/images.hpp"

namespace opwright::nms_op {
namespace {

// What a detector gives: a cluster of jittered boxes finds each object, and the rest are noise.
class Scene {
 public:
  Scene(const WorkloadFields& fields, Random random)
      : boxes_(fields.count("boxes")),
        classes_(fields.count("classes")),
        objects_(fields.integer("objects", 0)),
        hits_(fields.integer("hits_per_object", 1)),
        object_side_(fields.range("object_side", ValueRange{20, 250})),
        pattern_(fields.choice("scores", {"detector", "uniform", "few_values", "tied"})),
        random_(random) {
    if (hits_ < 1) fields.line().reject("hits_per_object must be at least 1");
    while (boxes_ > 0 && std::gcd(step_, boxes_) != 1) ++step_;
  }

  /// Along one axis. `box` counts through all images.
  std::array<double, 2> centre_and_side(std::int64_t box, int axis) const {
    const Random own = random_.fork(0).fork(2 * box + axis);
    const std::optional<Random> object = object_of(box);
    if (!object) return {640 * own.uniform(0), uniform_in({8, 200}, own, 1)};
    const double side = uniform_in(object_side_, *object, axis);
    return {640 * object->uniform(2 + axis) + 0.02 * own.normal(0) * side,
            side * (1 + 0.04 * own.normal(1))};
  }

  /// `index` counts through all images.
  double probability(std::int64_t index) const {
    if (pattern_ == "tied") return 0.75;
    if (pattern_ == "uniform") return scores_.uniform(index);
    if (pattern_ == "few_values") return std::floor(8 * scores_.uniform(index)) / 8;
    const std::optional<Random> object = object_of(index / classes_);
    if (object && object->below(4, classes_) == index % classes_)
      return uniform_in({0.3, 0.95}, scores_, index);
    return 1 / (1 + std::exp(11.5 - 1.8 * scores_.normal(index)));
  }

 private:
  // The dice of the object that a box finds, if it finds one.
  std::optional<Random> object_of(std::int64_t box) const {
    const std::int64_t object = box % boxes_ * step_ % boxes_ / hits_;
    if (object >= objects_) return std::nullopt;
    return random_.fork(1).fork(box / boxes_).fork(object);
  }

  std::int64_t boxes_;
  std::int64_t classes_;
  std::int64_t objects_;
  std::int64_t hits_;
  ValueRange object_side_;
  std::string pattern_;
  Random random_;
  Random scores_ = random_.fork(2);
  /// Scatters the hits among the boxes.
  std::int64_t step_ = 7919;
};

Workload nms(const WorkloadFields& fields, Random random) {
  fields.allow_keys({"batch", "boxes", "classes", "objects", "hits_per_object", "object_side",
                     "scores", "boxes_per_class", "anchors", "score_threshold", "iou_threshold",
                     "max_output_boxes", "background_class", "sigmoid", "class_agnostic", "centres",
                     "indices_output", "dtype", "wild"});
  const Scene scene(fields, random.fork(0));
  const DType dtype = fields.dtype("dtype", DType::float32);
  const std::int64_t images = fields.count("batch");
  const std::int64_t count = fields.count("boxes");
  const std::int64_t classes = fields.count("classes");
  const std::string anchors = fields.choice("anchors", {"none", "shared", "per_image"});
  const bool is_per_class = fields.flag("boxes_per_class");
  const bool has_centres = fields.flag("centres");
  const bool has_sigmoid = fields.flag("sigmoid");
  const bool is_wild = fields.flag("wild");

  const auto coordinate = [=](std::int64_t box, std::int64_t which) {
    const auto [centre, side] = scene.centre_and_side(box, static_cast<int>(which % 2));
    if (has_centres) return which < 2 ? centre : side;
    return which < 2 ? centre - side / 2 : centre + side / 2;
  };
  const auto box_value = [=, dice = random.fork(1),
                          is_relative = anchors != "none"](std::int64_t i) {
    double value = is_relative ? 0.05 * dice.normal(i)
                               : coordinate(i / 4 / (is_per_class ? classes : 1), i % 4);
    if (is_per_class && !is_relative) value += dice.normal(i);
    return maybe_wild(value, is_wild, dice, i);
  };
  const auto score = [=, dice = random.fork(2)](std::int64_t i) {
    const double probability = scene.probability(i);
    return maybe_wild(has_sigmoid ? std::log(probability / (1 - probability)) : probability,
                      is_wild, dice, i);
  };

  Case test{.attributes = {{"score_threshold", fields.number("score_threshold", 0.25)},
                           {"iou_threshold", fields.number("iou_threshold", 0.5)},
                           {"max_output_boxes", fields.integer("max_output_boxes", 100)},
                           {"background_class", fields.integer("background_class", -1)},
                           {"score_activation", has_sigmoid},
                           {"class_agnostic", fields.flag("class_agnostic")},
                           {"box_coding", has_centres}}};
  const Dims box_shape = is_per_class ? Dims{images, count, classes, 4} : Dims{images, count, 4};
  test.inputs = {computed_input("boxes", {dtype, box_shape}, box_value),
                 computed_input("scores", {dtype, {images, count, classes}}, score)};
  if (anchors != "none") {
    test.inputs.push_back(computed_input("anchors",
                                         {dtype, {anchors == "shared" ? 1 : images, count, 4}},
                                         [=](std::int64_t i) { return coordinate(i / 4, i % 4); }));
  }
  if (fields.flag("indices_output")) test.outputs = {{.name = "detection_indices"}};
  return {"nms", find_operator("EfficientNMS_TRT"), std::move(test)};
}

const WorkloadRegistration kNms("nms", nms);

}  // namespace
}  // namespace opwright::nms_op
