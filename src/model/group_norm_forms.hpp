// The ways that models spell a group norm.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/rewrite.hpp"

namespace opwright::onnx {

/// gamma or beta.
struct ChannelVector {
  /// Holds one value for each channel, in any shape, or with `per_group` one for each group. If it
  /// is empty, every value is `otherwise`.
  std::string name;
  double otherwise = 0;
  bool per_group = false;
};

struct GroupNormMatch {
  std::size_t channel_axis() const { return channels_last ? shape.size() - 1 : 1; }

  std::string x;
  /// If set, the input is `x` reshaped as this node reshapes its own input.
  const Node* reshape = nullptr;
  /// The input's. Empty if it is not known.
  Sizes shape;
  ChannelVector gamma;
  ChannelVector beta;
  /// Those of a node that is a SkipGroupNorm already.
  std::string skip;
  std::string bias;
  std::string sum;

  std::int64_t groups = 1;
  float epsilon = 0;
  bool has_silu = false;
  bool channels_last = false;
  /// The pattern, in order. The last node's first output is the result.
  std::vector<const Node*> nodes;
};

/// Nothing unless `node` is the heart of a group norm. It may throw `Unproved`.
std::optional<GroupNormMatch> match_group_norm(const Rewrite& rewrite, const Node& node);

/// The input of a binary node that is not `name`.
const std::string& other_input(const Node& node, const std::string& name);

/// For a tensor that broadcasts over `shape` with one value for each channel: its extent along the
/// batch. Nothing for any other tensor.
std::optional<Size> channel_vector_batch(const Value& value, const Sizes& shape,
                                         std::size_t channel_axis);

}  // namespace opwright::onnx
