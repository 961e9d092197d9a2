// The ways that models spell a group norm, or a norm over the channels of each pixel.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "onnx/rewrite/rewrite.hpp"

namespace opwright::onnx {

/// gamma or beta.
struct ChannelVector {
  /// Holds one value for each channel, in any shape, or with `per_group` one for each group. If it
  /// is empty, every value is `otherwise`.
  std::string name;
  double otherwise = 0;
  bool per_group = false;
  /// Whether its operator demands the shape (C).
  bool is_list = false;
  /// What each value is to be multiplied by.
  double gain = 1;
};

struct GroupNormMatch {
  std::size_t channel_axis() const { return channels_last ? shape.size() - 1 : 1; }
  /// Whether a tensor has the input's shape.
  bool is_whole(const TensorFacts& value) const;
  /// For a tensor that broadcasts over the input with one value for each channel: its extent along
  /// the batch. Nothing for any other tensor.
  std::optional<SymbolicSize> batch_of_vector(const TensorFacts& value) const;

  std::string x;
  /// If set, the input is `x` reshaped as this node reshapes its own input.
  const Node* reshape = nullptr;
  Type type = Type::unknown;
  /// The input's. Empty if it is not known.
  SymbolicSizes shape;
  /// From that shape or from the length of gamma. 0 if it is not known to be constant.
  std::int64_t channels = 0;
  ChannelVector gamma;
  ChannelVector beta;
  /// Those of a node that is a SkipGroupNorm already.
  std::string skip;
  std::string bias;
  std::string sum;

  /// ChannelNorm's, and empty for a group norm.
  std::string mode;
  std::int64_t groups = 1;
  float epsilon = 0;
  bool has_silu = false;
  bool channels_last = false;
  /// The pattern, in order. The last node's first output is the result.
  std::vector<const Node*> nodes;
};

/// Whether it is a GroupNorm or a SkipGroupNorm of com.microsoft or of our own domain, which mean
/// the same.
bool is_fused_group_norm(const Node& node);

/// Nothing unless `node` is the heart of a group norm. It may throw `Unproved`.
std::optional<GroupNormMatch> match_group_norm(const Rewrite& rewrite, const Node& node);

/// The same for one that is written as means and arithmetic, of which `root` takes the square root.
std::optional<GroupNormMatch> match_arithmetic_norm(const Rewrite& rewrite, const Node& root);

/// Takes in a following Mul and Add by one value for each channel, where it has no gamma or beta
/// yet.
void take_weights(const GraphEditor& editor, GroupNormMatch& match);

/// The input of a binary node that is not `name`.
const std::string& other_input(const Node& node, const std::string& name);

}  // namespace opwright::onnx
