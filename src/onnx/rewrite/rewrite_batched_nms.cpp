// mmdeploy's TRTBatchedNMS, with N images, B boxes, C classes and K outputs. It suppresses each
// class apart, and then takes the best K of all that are left. To keep its order of equal scores,
// this does the same: each class is an image of EfficientNMS_TRT, and a TopK merges them.

#include <cmath>

#include "onnx/rewrite/rewrite.hpp"

namespace opwright::onnx {
namespace {

class Builder {
 public:
  Builder(const Rewrite& rewrite, const Node& node)
      : rewrite_(rewrite),
        editor_(rewrite.editor),
        node_(node),
        classes_(node.integer("num_classes", 0)),
        outputs_(node.integer("keep_topk", 0)),
        score_threshold_(node.real("score_threshold", 0)),
        iou_threshold_(node.real("iou_threshold", 0)) {}

  void check() const {
    constexpr std::int64_t kFirstWithGatherElements = 11;
    constexpr std::int64_t kMostCount = 1 << 20;
    require(rewrite_.runtime == Runtime::onnxruntime,
            "it is replaced only for ONNX Runtime, since TensorRT has mmdeploy's plugin");
    Rewrite::require_plain(node_, 2);
    require(node_.outputs.size() == (node_.integer("return_index", 0) != 0 ? 3 : 2),
            "it does not have the outputs of mmdeploy's plugin");
    require(rewrite_.opset >= kFirstWithGatherElements,
            "the model does not import ONNX's opset 11 or later");
    for (const std::string& name : {node_.input(0), node_.input(1)}) {
      const Type type = editor_.value(name).type;
      require(type == Type::float32 || type == Type::unknown,
              "mmdeploy's plugin takes only float32");
    }
    require(std::min(classes_, outputs_) > 0 && std::max(classes_, outputs_) <= kMostCount,
            "its num_classes or its keep_topk is not from 1 to 2^20");
    require(score_threshold_ >= 0 && iou_threshold_ >= 0, "one of its thresholds is negative");
    require(node_.integer("clip_boxes", 1) == 0, "it clips its boxes");
  }

  void replace() const {
    editor_.replace(node_);
    // This is (N, 1 or C, B, 4).
    const std::string boxes = transposed(node_.input(0), {0, 2, 1, 3});
    const auto [kept_scores, kept_boxes] = suppress(boxes, candidates());

    const auto by_image = [&](const std::string& name) {
      return editor_.add_reshape(name, {-1, classes_ * outputs_});
    };
    const auto [scores, places] = top(by_image(kept_scores), editor_.add_list({outputs_}));
    const std::string labels = add("Div", {places, editor_.add_list({outputs_})});
    const std::string numbers =
        editor_.add_cast(gathered(by_image(kept_boxes), places), Type::int64);
    // The plugin's index counts through the classes too, if each has its own boxes.
    const std::string box_classes = add("Mod", {labels, extent(boxes, 1)});
    const std::string indices = add("Add", {add("Mul", {box_classes, extent(boxes, 2)}), numbers});
    const std::string corners =
        gathered(editor_.add_reshape(boxes, {0, -1, 4}),
                 add("Expand", {column(indices), editor_.add_list({1, 1, 4})}));

    // A candidate's score is positive, and the rows past the last one are zeros.
    const std::string rows =
        editor_.add("Concat", {corners, column(scores)}).set_integer("axis", 2).output();
    editor_.add("Where", {add("Greater", {column(scores), reals({0})}), rows, reals({0})},
                {node_.output(0)});
    const std::string is_found = add("Greater", {scores, reals({0})});
    for (std::size_t i = 1; i < node_.outputs.size(); ++i) {
      if (node_.output(i).empty()) continue;
      const std::string padded =
          add("Where", {is_found, i == 1 ? labels : indices, editor_.add_list({-1})});
      // The plugin writes int32, but mmdeploy's models are traced with int64.
      const Type type =
          editor_.value(node_.output(i)).type == Type::int32 ? Type::int32 : Type::int64;
      editor_.add("Cast", {padded}, {node_.output(i)})
          .set_integer("to", static_cast<std::int64_t>(type));
    }
  }

 private:
  using Pair = std::pair<std::string, std::string>;

  // Gives (N C, B) scores, which are negative for all but the best `topk` of a class that pass.
  std::string candidates() const {
    std::vector<double> thresholds(classes_, score_threshold_);
    const std::int64_t background = node_.integer("background_label_id", 0);
    if (background >= 0 && background < classes_) thresholds[background] = HUGE_VAL;
    const std::string& all = node_.input(1);
    const std::string passing =
        add("Where", {add("Greater", {all, reals(thresholds)}), all, reals({-1})});
    std::string scores = by_class(transposed(passing, {0, 2, 1}));

    const std::int64_t limit = node_.integer("topk", 0);
    const TensorFacts& facts = editor_.value(all);
    const auto boxes = facts.shape && facts.has_rank(3) ? (*facts.shape)[1].number() : std::nullopt;
    if (limit <= 0 || (boxes && *boxes <= limit)) return scores;
    const auto [best, places] = top(scores, extent(editor_.add_slice(scores, 1, 0, limit), 1));
    return editor_.add("ScatterElements", {add("Neg", {add("Abs", {scores})}), places, best})
        .set_integer("axis", 1)
        .output();
  }

  // Gives the score and the box of each class's best K.
  Pair suppress(const std::string& boxes, const std::string& scores) const {
    // A box whose corners are the wrong way round overlaps nothing, like one that has no area.
    const std::string starts = editor_.add("Gather", {boxes, editor_.add_list({0, 1, 0, 1})})
                                   .set_integer("axis", 3)
                                   .output();
    const std::string each =
        add("Expand", {add("Max", {boxes, starts}), editor_.add_list({1, classes_, 1, 1})});
    Names outputs;
    for (const char* stem : {"_counts", "_boxes", "_scores", "_classes", "_indices"})
      outputs.push_back(editor_.fresh_name(node_.output() + stem));
    const Names inputs = {editor_.add_reshape(by_class(each), {0, -1, 4}), column(scores)};
    add_nms(rewrite_, inputs, outputs, Type::float32, node_.op_type)
        .set_real("score_threshold", 0)
        // The plugin suppresses only above its threshold.
        .set_real("iou_threshold", std::nextafter(iou_threshold_, HUGE_VALF))
        .set_integer("max_output_boxes", outputs_);
    return {outputs[2], outputs[4]};
  }

  std::string add(const char* op, Names inputs) const {
    return editor_.add(op, std::move(inputs)).output();
  }
  std::string reals(const std::vector<double>& values) const {
    return editor_.add_constant(tensor_of(Type::float32, values));
  }
  std::string extent(const std::string& name, std::int64_t axis) const {
    return editor_.add_slice(add("Shape", {name}), 0, axis, axis + 1);
  }
  std::string transposed(const std::string& name, Ints order) const {
    return editor_.add("Transpose", {name}).set_integers("perm", std::move(order)).output();
  }
  std::string by_class(const std::string& name) const {
    return editor_.add("Flatten", {name}).set_integer("axis", 2).output();
  }
  std::string column(const std::string& matrix) const {
    return editor_.add_reshape(matrix, {0, 0, 1});
  }
  std::string gathered(const std::string& name, const std::string& places) const {
    return editor_.add("GatherElements", {name, places}).set_integer("axis", 1).output();
  }
  // Of equal values, TopK takes the first.
  Pair top(const std::string& name, const std::string& count) const {
    const Names outputs = {editor_.fresh_name(name + "_best"),
                           editor_.fresh_name(name + "_places")};
    editor_.add("TopK", {name, count}, outputs);
    return {outputs[0], outputs[1]};
  }

  const Rewrite& rewrite_;
  GraphEditor& editor_;
  const Node& node_;
  std::int64_t classes_;
  std::int64_t outputs_;
  float score_threshold_;
  float iou_threshold_;
};

}  // namespace

void rewrite_batched_nms(const Rewrite& rewrite, const Node& node) {
  require(!is_listed(node.op_type, "BatchedNMS_TRT BatchedNMSDynamic_TRT"),
          "there is no pattern for NVIDIA's older NMS plugins");
  if (node.op_type != "TRTBatchedNMS") return;
  const Builder builder(rewrite, node);
  builder.check();
  builder.replace();
}

}  // namespace opwright::onnx
