#include "model/group_norm_forms.hpp"

namespace opwright::onnx {
namespace {

constexpr float kEpsilon = 1e-5F;

void require_supported(const Rewrite& rewrite, const Node& node, const GroupNormMatch& match) {
  rewrite.require_type(node.input(0));
  require(2 <= match.shape.size() && match.shape.size() <= 5, "its rank is not from 2 to 5");
  require(match.groups > 0, "it has no groups");
  require(match.shape[1].number().value_or(0) % match.groups == 0,
          "its groups do not divide its channels");
}

// Takes in a following Mul or Add by one value for each channel.
void take_channel_vector(const GraphEditor& editor, std::string_view op, GroupNormMatch& match,
                         ChannelVector& vector) {
  const std::string& result = match.nodes.back()->output();
  const Node* node = editor.sole_reader(result, op);
  if (node == nullptr) return;
  const std::string& operand = other_input(*node, result);
  if (operand == result || channel_vector_batch(editor.value(operand), match.shape, 1) != 1) return;
  vector.name = operand;
  match.nodes.push_back(node);
}

// Reshape to (N, groups, ...), InstanceNormalization, Reshape to (N, C, ...), Mul, Add. With a
// group for each channel, simplifiers drop the Reshapes.
GroupNormMatch from_instance_norm(const Rewrite& rewrite, const Node& node) {
  const GraphEditor& editor = rewrite.editor;
  require(editor.value(node.input(1)).is_all(1) && editor.value(node.input(2)).is_all(0),
          "it is an instance norm with a scale or a bias of its own");
  const Sizes grouped = rewrite.require_shape(node.input(0));
  const std::optional<Sizes>& scale = editor.value(node.input(1)).shape;
  require(grouped.size() >= 3 && scale && product(*scale).number(),
          "its group count is not constant");

  GroupNormMatch match{.x = node.input(0),
                       .shape = grouped,
                       .gamma = {.otherwise = 1},
                       .groups = product(*scale).factor(),
                       .epsilon = node.real("epsilon", kEpsilon),
                       .nodes = {&node}};
  const Node* into_groups = editor.producer(node.input(0), "Reshape");
  if (const Node* back = editor.sole_reader(node.output(), "Reshape")) {
    match.nodes.push_back(back);
    match.shape = rewrite.require_shape(back->output());
    if (into_groups != nullptr && editor.value(into_groups->input(0)).shape == match.shape) {
      match.x = into_groups->input(0);
    } else {
      match.reshape = back;
    }
  }
  require_supported(rewrite, node, match);
  require(match.shape[0] == grouped[0], "its Reshape may change the batch size");
  require(match.shape[1].number() > 0, "its channel count is not constant");
  // A scale or a bias that the model lacks is written out in full.
  require(match.shape[1].factor() <= 1 << 20, "it has over a million channels");
  take_channel_vector(editor, "Mul", match, match.gamma);
  take_channel_vector(editor, "Add", match, match.beta);
  require(match.nodes.size() > 1, "it is a plain instance norm, or its result is read twice");
  return match;
}

GroupNormMatch from_standard_node(const Rewrite& rewrite, const Node& node) {
  const bool per_group = version_of(rewrite.opsets, "") < 21;
  GroupNormMatch match{.x = node.input(0),
                       .shape = rewrite.require_shape(node.input(0)),
                       .gamma = {.name = node.input(1), .per_group = per_group},
                       .beta = {.name = node.input(2), .per_group = per_group},
                       .groups = node.integer("num_groups", 0),
                       .epsilon = node.real("epsilon", kEpsilon),
                       .nodes = {&node}};
  require_supported(rewrite, node, match);
  require(static_cast<Type>(node.integer("stash_type", 1)) != Type::float64,
          "it asks for statistics in float64");
  if (per_group) {
    require(match.shape[1].number().has_value(), "its channel count is not constant");
    for (const std::string& name : {node.input(1), node.input(2)}) {
      const Size length = product(rewrite.editor.value(name).shape.value_or(Sizes{match.groups}));
      require(length.number().value_or(match.groups) == match.groups,
              "before opset 21, its scale and bias must have one value for each group");
    }
  }
  return match;
}

// The operators of this name in com.microsoft and in our own domain mean the same.
GroupNormMatch from_fused_node(const Rewrite& rewrite, const Node& node) {
  const Sizes shape = rewrite.editor.value(node.input(0)).shape.value_or(Sizes());
  return {.x = node.input(0),
          .shape = shape.size() >= 2 ? shape : Sizes(),
          .gamma = {node.input(1)},
          .beta = {node.input(2)},
          .skip = node.input(3),
          .bias = node.input(4),
          .sum = node.output(1),
          .groups = node.integer("groups", 0),
          .epsilon = node.real("epsilon", kEpsilon),
          .has_silu = node.integer("activation", 0) == 1,
          .channels_last = node.integer("channels_last", 1) == 1,
          .nodes = {&node}};
}

}  // namespace

std::optional<GroupNormMatch> match_group_norm(const Rewrite& rewrite, const Node& node) {
  const bool is_fused = (node.domain == kMicrosoftDomain || node.domain == kOwnDomain) &&
                        (node.op_type == "GroupNorm" || node.op_type == "SkipGroupNorm");
  if (!is_fused && !node.is("InstanceNormalization") && !node.is("GroupNormalization"))
    return std::nullopt;
  rewrite.require_plain(node, 3);
  if (is_fused) return from_fused_node(rewrite, node);
  return node.is("GroupNormalization") ? from_standard_node(rewrite, node)
                                       : from_instance_norm(rewrite, node);
}

const std::string& other_input(const Node& node, const std::string& name) {
  return node.input(node.input(0) == name ? 1 : 0);
}

std::optional<Size> channel_vector_batch(const Value& value, const Sizes& shape,
                                         std::size_t channel_axis) {
  if (!value.shape || value.shape->size() > shape.size()) return std::nullopt;
  Sizes aligned(shape.size() - value.shape->size(), 1);
  aligned.insert(aligned.end(), value.shape->begin(), value.shape->end());
  for (std::size_t axis = 1; axis < shape.size(); ++axis) {
    if (aligned[axis] != (axis == channel_axis ? shape[axis] : 1)) return std::nullopt;
  }
  return aligned[0];
}

}  // namespace opwright::onnx
