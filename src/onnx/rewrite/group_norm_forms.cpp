#include "onnx/rewrite/group_norm_forms.hpp"

#include <algorithm>
#include <limits>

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

void require_unit_weights(const GraphEditor& editor, const Node& node) {
  const auto differs = [](const TensorFacts& value, double number) {
    return (value.reals || value.fill) && !value.is_all(number);
  };
  const TensorFacts& scale = editor.value(node.input(1));
  const TensorFacts& bias = editor.value(node.input(2));
  require(!differs(scale, 1) && !differs(bias, 0),
          "it is an instance norm with a scale or a bias of its own");
  require(scale.is_fixed || scale.fill, "its scale is not constant, or a caller may replace it");
  require(bias.is_fixed || bias.fill, "its bias is not constant, or a caller may replace it");
  require(scale.is_all(1) && bias.is_all(0),
          "its scale or its bias is computed, too long to check, or in a missing file");
}

// Why nothing after an InstanceNormalization joined it.
std::string why_alone(const GraphEditor& editor, const Node& node) {
  const std::vector<const Node*>& readers = editor.readers(node.output());
  const auto is_reshape = [](const Node* reader) {
    return reader != nullptr && reader->is("Reshape");
  };
  if (std::ranges::none_of(readers, is_reshape))
    return "it is a plain instance norm, with no scale or bias for each channel to take in";
  if (readers.size() == 1)
    return "the Reshape after it is a plugin, or takes a caller's attributes";
  return readers.back() == nullptr ? "its result is an output too" : "its result is read twice";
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

// Reshape to (N, groups, ...), InstanceNormalization, Reshape to (N, C, ...), Mul, Add. With a
// group for each channel, simplifiers drop the Reshapes.
GroupNormMatch from_instance_norm(const Rewrite& rewrite, const Node& node) {
  const GraphEditor& editor = rewrite.editor;
  require_unit_weights(editor, node);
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
  match.type = rewrite.require_type(node.input(0));
  require_supported(match);
  require(match.shape[0] == grouped[0], "its Reshape may change the batch size");
  const SymbolicSize& channels = match.shape[1];
  match.channels = match.nodes.size() == 1
                       ? groups
                       : channels.number().value_or(channels.declared_number().value_or(0));
  take_channel_vector(editor, "Mul", match, match.gamma);
  take_channel_vector(editor, "Add", match, match.beta);
  require(match.nodes.size() > 1, why_alone(editor, node));
  require(channels != 0, "it has no channels");
  const auto has_every_channel = [&](const ChannelVector& vector) {
    return length_of(editor.value(vector.name)) == match.channels;
  };
  require(match.channels > 0 && (channels.number() || has_every_channel(match.gamma) ||
                                 has_every_channel(match.beta)),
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

bool is_fused_group_norm(const Node& node) {
  return (node.domain == kMicrosoftDomain || node.domain == kOwnDomain) &&
         (node.op_type == "GroupNorm" || node.op_type == "SkipGroupNorm");
}

std::optional<GroupNormMatch> match_group_norm(const Rewrite& rewrite, const Node& node) {
  if (is_fused_group_norm(node)) return from_fused_node(rewrite, node);
  if (!node.is("InstanceNormalization") && !node.is("GroupNormalization")) return std::nullopt;
  Rewrite::require_plain(node, 3);
  return node.is("GroupNormalization") ? from_standard_node(rewrite, node)
                                       : from_instance_norm(rewrite, node);
}

const std::string& other_input(const Node& node, const std::string& name) {
  return node.input(node.input(0) == name ? 1 : 0);
}

}  // namespace opwright::onnx
