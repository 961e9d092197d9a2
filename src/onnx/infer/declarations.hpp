// How far the shapes that a model declares are believed. People change a model's inputs by hand and
// leave the old shapes inside it, and runtimes load it all the same.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "onnx/infer/tensor_facts.hpp"

namespace opwright::onnx {

enum class Trust : std::uint8_t {
  /// Types and ranks alone, for a model that contradicts itself.
  ranks,
  /// Also the extents that the node's own inputs bear out, for a rewrite to rest on.
  proved,
  /// Also those that show no sign of being stale, for a description that a person reads.
  plausible,
};

/// What a node's inputs say about the declarations of its outputs.
class Operands {
 public:
  struct Context {
    /// The body of a function may make its results' shapes from anything.
    bool is_call;
    /// A function's declarations were made for one call, which may not be this one.
    bool is_in_function;
  };

  Operands(const Node& node, const std::vector<TensorFacts>& inputs, Context context);

 private:
  friend class Declarations;
  bool is_plausible(const std::vector<Dimension>& declared, std::size_t axis) const;

  bool is_in_function_;
  /// Whether the node's results have the same shapes on every run.
  bool is_static_;
  /// Whether its results' shapes come from what it computes, as NonZero's do.
  bool finds_shapes_;
  /// Whether they do, or come from the values of an input.
  bool depends_on_data_;
  /// As pairs of a rank and an axis.
  std::set<std::pair<std::size_t, std::size_t>> dynamic_axes_;
  /// The numbers among the extents of the inputs that are not weights, after their axes.
  std::set<std::pair<std::size_t, std::int64_t>> numbers_;
  /// Nothing for a name that two different extents have.
  std::unordered_map<std::string, std::optional<SymbolicSize>> named_;
};

/// Those of one graph.
class Declarations {
 public:
  Declarations(const Graph& graph, Trust trust);

  bool has(const std::string& name) const { return declared_.contains(name); }
  /// Adds what is believed of a tensor to what follows from the operators.
  void apply(const std::string& name, const Operands& operands, TensorFacts& value);
  /// Whether any that was applied is provably out of date.
  bool is_contradicted() const { return is_contradicted_; }

 private:
  struct Declared {
    const TensorType* type;
    bool is_output;
  };

  void apply(const Declared& declared, const Operands& operands, TensorFacts& value);
  void apply_number(const std::vector<Dimension>& dims, std::size_t axis, const Operands& operands,
                    bool has_rule, SymbolicSize& extent);
  void apply_name(const std::string& name, const Operands& operands, SymbolicSize& extent);

  Trust trust_;
  bool is_contradicted_ = false;
  /// What each name, other than an input's own, was last given to.
  std::unordered_map<std::string, SymbolicSize> last_named_;
  std::unordered_map<std::string, std::vector<Declared>> declared_;
};

}  // namespace opwright::onnx
