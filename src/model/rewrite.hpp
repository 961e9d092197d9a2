// What `optimize` does to one node. Each rewrite ignores the nodes that are not its concern.
#pragma once

#include <string>
#include <vector>

#include "model/graph_editor.hpp"
#include "model/optimize.hpp"
#include "model/standard.hpp"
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
  /// Adds one of opwright's operators. `description` is what the report calls the whole pattern.
  Node& add_operator(std::string op_type, Names inputs, Names outputs,
                     std::string description) const;
  void report_left(const Node& node, std::string reason) const;
  /// Requires that many inputs, an output, and attributes whose values are known.
  static void require_plain(const Node& node, std::size_t inputs);
  /// Requires a float type, or with `integers` also int32 or int64.
  void require_type(const std::string& name, bool integers = false) const;
  Sizes require_shape(const std::string& name) const;

  GraphEditor& editor;
  const ModelFile& file;
  const std::vector<Opset>& opsets;
  Report& report;
};

void rewrite_group_norm(const Rewrite& rewrite, const Node& node);
void rewrite_scatter(const Rewrite& rewrite, const Node& node);
void rewrite_crop(const Rewrite& rewrite, const Node& node);

}  // namespace opwright::onnx
