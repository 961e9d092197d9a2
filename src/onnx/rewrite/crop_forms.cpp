#include "onnx/rewrite/crop_forms.hpp"

#include <algorithm>

namespace opwright::onnx {
namespace {

bool is_crop(const Node& node) {
  return node.is("Resize") &&
         node.string("coordinate_transformation_mode", "") == "tf_crop_and_resize";
}

// Follows a Loop's body back from its result, and insists on every step that tf2onnx writes.
class LoopMatcher {
 public:
  LoopMatcher(const Rewrite& rewrite, const Node& loop, const Graph& body)
      : loop_(loop),
        body_(body),
        outer_(rewrite.editor),
        facts_(rewrite.model_facts.of.at(&body)) {}

  CropMatch run() const {
    expect(loop_.inputs.size() == 2 && loop_.outputs.size() == 1 && body_.inputs.size() == 2 &&
           body_.outputs.size() == 2);
    expect(outer_.value(loop_.input(1)).is_all(1) &&
           made_by(body_.outputs[0].name, "Identity").input(0) == body_.inputs[1].name);

    CropMatch match;
    const Node& squeeze = made_by(body_.outputs[1].name, "Squeeze");
    expect(squeeze.integers("axes") == Ints{0} || is_list(squeeze.input(1), {0}));
    std::string crop = squeeze.input(0);
    match.crops_channels_last = undo_transpose(crop, {0, 2, 3, 1});
    const Node& resize = made_by(crop, "Resize");
    read_resize(resize, match);

    std::string image = resize.input(0);
    match.images_channels_last = undo_transpose(image, {0, 3, 1, 2});
    const std::string& owner = made_by(image, "Slice").input(1);
    match.images = source_of_row(image, owner);
    match.owners = source_of_row(owner, body_.inputs[0].name);
    match.boxes = boxes_of(resize.input(1));

    const TensorFacts& owners = outer_.value(match.owners);
    expect(owners.has_rank(1) && outer_.value(loop_.input(0)).elements == owners.shape);
    return match;
  }

 private:
  static void expect(bool condition) {
    require(condition, "it crops and resizes, but not as tf2onnx writes it");
  }

  const Node* producer(const std::string& name) const {
    const auto found =
        std::ranges::find_if(body_.nodes, [&](const Node& node) { return node.output() == name; });
    return found == body_.nodes.end() ? nullptr : &*found;
  }

  const Node& made_by(const std::string& name, std::string_view op) const {
    const Node* node = producer(name);
    expect(node != nullptr && node->is(op) && !node->has_references());
    return *node;
  }

  bool is_list(const std::string& name, const Ints& values) const {
    return facts_[name].integers() == values;
  }

  bool undo_transpose(std::string& name, const Ints& order) const {
    const Node* node = producer(name);
    if (node == nullptr || !node->is("Transpose") || node->integers("perm") != order) return false;
    name = node->input(0);
    return true;
  }

  const Node& leading_slice(const std::string& name) const {
    const Node& slice = made_by(name, "Slice");
    expect((slice.input(3).empty() || is_list(slice.input(3), {0})) && slice.input(4).empty());
    return slice;
  }

  // The outer tensor t, where `name` is t[index : index + 1].
  const std::string& source_of_row(const std::string& name, const std::string& index) const {
    const Node& slice = leading_slice(name);
    const Node& end = made_by(slice.input(2), "Add");
    expect(slice.input(1) == index && end.input(0) == index && is_list(end.input(1), {1}));
    expect(&facts_[slice.input(0)] == &outer_.value(slice.input(0)));
    return slice.input(0);
  }

  const Node& pair(const std::string& name) const {
    const Node& concat = made_by(name, "Concat");
    expect(concat.inputs.size() == 2);
    return concat;
  }

  // The region is (0, 0, y1, x1, 1, 1, y2, x2).
  const std::string& boxes_of(const std::string& region) const {
    Names boxes;
    for (const std::int64_t corner : {0, 1}) {
      const Node& half = pair(pair(region).input(corner));
      const Node& slice = leading_slice(half.input(1));
      expect(facts_[half.input(0)].reals == std::vector<double>(2, static_cast<double>(corner)) &&
             is_list(slice.input(1), {2 * corner}) && is_list(slice.input(2), {2 * corner + 2}));
      boxes.push_back(slice.input(0));
    }
    const Node& flat = made_by(boxes[0], "Reshape");
    expect(boxes[0] == boxes[1] && is_list(flat.input(1), {4}));
    return source_of_row(flat.input(0), body_.inputs[0].name);
  }

  void read_resize(const Node& resize, CropMatch& match) const {
    expect(is_crop(resize) && resize.find("axes") == nullptr &&
           resize.integer("antialias", 0) == 0 && resize.integer("exclude_outside", 0) == 0 &&
           resize.string("keep_aspect_ratio_policy", "stretch") == "stretch");
    match.is_bilinear = resize.string("mode", "nearest") == "linear";
    match.outside = resize.real("extrapolation_value", 0);
    const Node& sizes = pair(resize.input(3));
    const SymbolicSizes image = facts_[resize.input(0)].shape.value_or(SymbolicSizes());
    expect(image.size() == 4 &&
           facts_[sizes.input(0)].elements == SymbolicSizes{image[0], image[1]});
    match.size = facts_[sizes.input(1)].integers();
  }

  const Node& loop_;
  const Graph& body_;
  const GraphEditor& outer_;
  const GraphFacts& facts_;
};

}  // namespace

std::optional<CropMatch> match_crop(const Rewrite& rewrite, const Node& node) {
  if (node.domain == kMicrosoftDomain && node.op_type == "CropAndResize") {
    rewrite.require_plain(node, 4);
    return CropMatch{.images = node.input(0),
                     .boxes = node.input(1),
                     .owners = node.input(2),
                     .size = rewrite.editor.value(node.input(3)).integers(),
                     .is_bilinear = node.string("mode", "bilinear") == "bilinear",
                     .outside = node.real("extrapolation_value", 0)};
  }
  const Attribute* body = node.is("Loop") ? node.find("body") : nullptr;
  if (body == nullptr || !body->graph || std::ranges::none_of(body->graph->nodes, is_crop))
    return std::nullopt;
  return LoopMatcher(rewrite, node, *body->graph).run();
}

}  // namespace opwright::onnx
