#include "onnx/rewrite/group_norm_forms.hpp"

#include <algorithm>
#include <limits>
#include "onnx/rewrite/norm_formula.hpp"

namespace opwright::onnx {
namespace {

constexpr float kEpsilon = 1e-5F;

void require_supported(const GroupNormMatch& match) {
  require(2 <= match.shape.size() && match.shape.size() <= 5, "its rank is not from 2 to 5");
  require(match.groups > 0, "it has no groups");
  require(match.shape[1].number().value_or(0) % match.groups == 0,
          "its groups do not divide its channels");
  require(match.epsilon >= 0 && match.groups <= std::numeric_limits<std::int32_t>::max(),
          "its epsilon or its group count is out of range");
}

// The number of elements, or 0 if that is not known.
std::int64_t length_of(const TensorFacts& value) {
  return value.shape ? product(*value.shape).number().value_or(0) : 0;
}

// A declared number counts here, since weights of that length bear it out.
bool is_channel_count(const SymbolicSize& extent, const GroupNormMatch& match) {
  return extent == match.shape[match.channel_axis()] ||
         (match.channels > 0 &&
          (extent == match.channels || extent.declared_number() == match.channels));
}

// Takes in a following Mul or Add by one value for each channel.
void take_channel_vector(const GraphEditor& editor, std::string_view op, GroupNormMatch& match,
                         ChannelVector& vector) {
  const std::string& result = match.nodes.back()->output();
  const Node* node = editor.sole_reader(result, op);
  if (node == nullptr) return;
  const std::string& operand = other_input(*node, result);
  if (operand == result || match.batch_of_vector(editor.value(operand)) != 1) return;
  vector.name = operand;
  match.nodes.push_back(node);
}

// With a group for each channel.
GroupNormMatch from_plain_instance_norm(const Rewrite& rewrite, const Node& node) {
  GroupNormMatch match{.x = node.input(0),
                       .type = rewrite.require_type(node.input(0)),
                       .shape = rewrite.require_shape(node.input(0)),
                       .channels = length_of(rewrite.editor.value(node.input(1))),
                       .gamma = {.name = node.input(1), .is_list = true},
                       .beta = {.name = node.input(2), .is_list = true},
                       .epsilon = node.real("epsilon", kEpsilon),
                       .nodes = {&node}};
  require(match.shape.size() >= 3, "its rank is below 3");
  if (match.channels == 0) match.channels = match.shape[1].number().value_or(0);
  require(match.channels > 0, "its channel count is not known to be constant");
  match.groups = match.channels;
  require_supported(match);
  return match;
}

// Reshape to (N, groups, ...), InstanceNormalization, Reshape to (N, C, ...), Mul, Add. With a
// group for each channel, simplifiers drop the Reshapes. Conversion to float16 may have put a Cast
// on each side of the InstanceNormalization.
GroupNormMatch from_instance_norm(const Rewrite& rewrite, const Node& node) {
  const GraphEditor& editor = rewrite.editor;
  if (!editor.value(node.input(1)).is_all(1) || !editor.value(node.input(2)).is_all(0))
    return from_plain_instance_norm(rewrite, node);
  const SymbolicSizes grouped = rewrite.require_shape(node.input(0));
  require(grouped.size() >= 3, "its rank is below 3");
  const std::int64_t groups = length_of(editor.value(node.input(1)));
  require(groups > 0, "its group count is not known to be constant");

  GroupNormMatch match{.x = node.input(0),
                       .shape = grouped,
                       .gamma = {.otherwise = 1},
                       .groups = groups,
                       .epsilon = node.real("epsilon", kEpsilon),
                       .nodes = {&node}};
  const Node* narrowing = editor.sole_reader(node.output(), "Cast");
  const std::string& narrow = before_widening(editor, match.x);
  if (narrowing != nullptr && editor.value(narrowing->output()).type == editor.value(narrow).type) {
    match.x = narrow;
    match.nodes.push_back(narrowing);
  }
  match.type = rewrite.require_type(match.x);
  const Node* into_groups = editor.producer(match.x, "Reshape");
  const Node* back = editor.sole_reader(match.nodes.back()->output(), "Reshape");
  if (back != nullptr) {
    match.nodes.push_back(back);
    match.shape = rewrite.require_shape(back->output());
    if (into_groups != nullptr && editor.value(into_groups->input(0)).shape == match.shape) {
      match.x = into_groups->input(0);
    } else {
      match.reshape = back;
    }
  }
  require_supported(match);
  require(match.shape[0] == grouped[0], "its Reshape may change the batch size");
  const SymbolicSize& channels = match.shape[1];
  match.channels =
      back == nullptr ? groups : channels.number().value_or(channels.declared_number().value_or(0));
  take_weights(editor, match);
  require(channels != 0, "it has no channels");
  const auto has_every_channel = [&](const ChannelVector& vector) {
    return length_of(editor.value(vector.name)) == match.channels;
  };
  require(match.channels > 0 && (back == nullptr || channels.number() ||
                                 has_every_channel(match.gamma) || has_every_channel(match.beta)),
          "its channel count is not known to be constant");
  require(match.channels % groups == 0, "its groups do not divide its channels");
  // A scale or a bias that the model lacks is written out in full.
  require(match.channels <= 1 << 20, "it has over a million channels");
  return match;
}

GroupNormMatch from_standard_node(const Rewrite& rewrite, const Node& node) {
  const bool per_group = rewrite.opset < 21;
  GroupNormMatch match{.x = node.input(0),
                       .type = rewrite.require_type(node.input(0)),
                       .shape = rewrite.require_shape(node.input(0)),
                       .gamma = {.name = node.input(1), .per_group = per_group},
                       .beta = {.name = node.input(2), .per_group = per_group},
                       .groups = node.integer("num_groups", 0),
                       .epsilon = node.real("epsilon", kEpsilon),
                       .nodes = {&node}};
  require_supported(match);
  require(static_cast<Type>(node.integer("stash_type", 1)) != Type::float64,
          "it asks for statistics in float64");
  match.channels = match.shape[1].number().value_or(0);
  require(match.shape[1] != 0, "it has no channels");
  require(!per_group || match.channels > 0, "its channel count is not known to be constant");
  for (const std::string& name : {node.input(1), node.input(2)}) {
    const std::int64_t length = length_of(rewrite.editor.value(name));
    if (length == 0) continue;
    // Runtimes broadcast a single value, so only a longer list tells the channel count.
    if (match.channels == 0 && length > 1) match.channels = length;
    require(length == (per_group ? match.groups : match.channels),
            per_group ? "before opset 21, its scale and bias must have one value for each group"
                      : "its scale or its bias may not have one value for each channel");
  }
  return match;
}

GroupNormMatch from_fused_node(const Rewrite& rewrite, const Node& node) {
  // Only ours may leave out gamma and beta.
  Rewrite::require_tensors(node, node.domain == kOwnDomain ? 1 : 3);
  require(node.op_type == "GroupNorm" || !node.input(3).empty(), "it lacks an input");
  for (const char* name : {"activation", "channels_last"}) {
    const std::int64_t flag = node.integer(name, 0);
    require(flag == 0 || flag == 1, std::string("its ") + name + " is neither 0 nor 1");
  }
  const TensorFacts& x = rewrite.editor.value(node.input(0));
  if (x.type != Type::unknown) rewrite.require_type(node.input(0));
  const SymbolicSizes shape = x.shape.value_or(SymbolicSizes());
  GroupNormMatch match{
      .x = node.input(0),
      .type = x.type,
      .shape = shape.size() >= 2 ? shape : SymbolicSizes(),
      .channels = length_of(rewrite.editor.value(node.input(1))),
      .gamma = {.name = node.input(1), .otherwise = 1, .is_list = !node.input(1).empty()},
      .beta = {.name = node.input(2), .is_list = !node.input(2).empty()},
      .skip = node.input(3),
      .bias = node.input(4),
      .sum = node.output(1),
      .groups = node.integer("groups", 0),
      .epsilon = node.real("epsilon", kEpsilon),
      .has_silu = node.integer("activation", 0) == 1,
      .channels_last = node.integer("channels_last", 1) == 1,
      .nodes = {&node}};
  if (match.gamma.is_list && match.beta.is_list) return match;
  // TensorRT cannot leave out an input before the skip, so the missing ones are written out.
  match.type = rewrite.require_type(node.input(0));
  if (!match.shape.empty()) match.channels = match.shape[match.channel_axis()].number().value_or(0);
  require(0 < match.channels && match.channels <= 1 << 20,
          "it has no scale or no bias, and its channel count is not known to be constant");
  return match;
}

}  // namespace

bool GroupNormMatch::is_whole(const TensorFacts& value) const {
  if (!value.shape || shape.empty() || !value.has_rank(shape.size())) return false;
  SymbolicSizes extents = *value.shape;
  if (is_channel_count(extents[channel_axis()], *this))
    extents[channel_axis()] = shape[channel_axis()];
  return extents == shape;
}

std::optional<SymbolicSize> GroupNormMatch::batch_of_vector(const TensorFacts& value) const {
  if (!value.shape || shape.empty() || value.shape->size() > shape.size()) return std::nullopt;
  SymbolicSizes aligned(shape.size() - value.shape->size(), 1);
  aligned.insert(aligned.end(), value.shape->begin(), value.shape->end());
  for (std::size_t axis = 1; axis < shape.size(); ++axis) {
    if (axis == channel_axis() ? !is_channel_count(aligned[axis], *this) : aligned[axis] != 1)
      return std::nullopt;
  }
  return aligned[0];
}

void take_weights(const GraphEditor& editor, GroupNormMatch& match) {
  if (!match.beta.name.empty()) return;
  if (match.gamma.name.empty()) take_channel_vector(editor, "Mul", match, match.gamma);
  take_channel_vector(editor, "Add", match, match.beta);
}

bool is_fused_group_norm(const Node& node) {
  return (node.domain == kMicrosoftDomain || node.domain == kOwnDomain) &&
         (node.op_type == "GroupNorm" || node.op_type == "SkipGroupNorm");
}

std::optional<GroupNormMatch> match_group_norm(const Rewrite& rewrite, const Node& node) {
  if (is_fused_group_norm(node)) return from_fused_node(rewrite, node);
  if (!node.is("InstanceNormalization") && !node.is("GroupNormalization"))
    return match_arithmetic_norm(rewrite, node);
  Rewrite::require_plain(node, 3);
  return node.is("GroupNormalization") ? from_standard_node(rewrite, node)
                                       : from_instance_norm(rewrite, node);
}

const std::string& other_input(const Node& node, const std::string& name) {
  return node.input(node.input(0) == name ? 1 : 0);
}

}  // namespace opwright::onnx
