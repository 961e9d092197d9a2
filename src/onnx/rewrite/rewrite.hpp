// What `optimize` does to one node. Each rewrite ignores the nodes that are not its concern.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "onnx/io/standard.hpp"
#include "onnx/rewrite/graph_editor.hpp"
#include "onnx/rewrite/optimize.hpp"
#include "spec/own_names.hpp"

namespace opwright::onnx {

/// Thrown before any change, by a rewrite that cannot prove itself right.
struct Unproved {
  std::string reason;
};

inline void require(bool condition, std::string reason) {
  if (!condition) throw Unproved{std::move(reason)};
}

struct Rewrite {
  /// Adds one of opwright's operators, whose results have its first input's `type`. `description`
  /// is what the report calls the whole pattern, and `int32_outputs` are the positions of
  /// exceptions.
  Node& add_operator(std::string op_type, Names inputs, Names outputs, Type type,
                     std::string description, const Ints& int32_outputs = {}) const;
  /// A later rewrite that claims the node takes this back.
  void report_left(const Node& node, std::string reason) const;
  /// Requires that many inputs, and an output.
  static void require_tensors(const Node& node, std::size_t inputs);
  /// Also requires attributes whose values are known.
  static void require_plain(const Node& node, std::size_t inputs);
  /// Requires a float type, or with `integers` also int32 or int64.
  Type require_type(const std::string& name, bool integers = false) const;
  SymbolicSizes require_shape(const std::string& name) const;
  /// Why nothing is known of a tensor's shape. `what` is the reason's word for its rank.
  std::string why_no_rank(const std::string& name, const std::string& what) const;

  GraphEditor& editor;
  const ModelFacts& model_facts;
  /// The version of ONNX's own operators here.
  std::int64_t opset;
  bool is_in_function;
  Runtime runtime;
  std::map<std::string, std::size_t>& fused;
  std::map<const Node*, std::string>& left;
};

void rewrite_group_norm(const Rewrite& rewrite, const Node& node);
void rewrite_scatter(const Rewrite& rewrite, const Node& node);
void rewrite_crop(const Rewrite& rewrite, const Node& node);
void rewrite_detection(const Rewrite& rewrite, const Node& node);
void rewrite_batched_nms(const Rewrite& rewrite, const Node& node);
void rewrite_attention(const Rewrite& rewrite, const Node& node);

/// Whether it is named as one of NVIDIA's detection plugins is, in any domain.
bool has_nvidias_name(const Node& node);
/// Adds EfficientNMS_TRT, with no attributes.
Node& add_nms(const Rewrite& rewrite, Names inputs, Names outputs, Type type,
              std::string description);
/// Adds deformable attention, whose `output` has its heads and their channels along one axis.
void add_attention(const Rewrite& rewrite, Names inputs, const std::string& output, Type type,
                   std::string description);

/// Whether people would call it a norm or a scatter, so that the report must say why it stays.
bool is_norm_or_scatter(const Node& node);
/// Says why a norm or a scatter that none of the rewrites above is for stays.
void explain_unmatched(const Rewrite& rewrite, const Node& node);

}  // namespace opwright::onnx
