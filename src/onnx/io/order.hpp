// The order of nodes. ONNX asks for a topological one, but runtimes take any, so tools write any.
#pragma once

#include <optional>
#include <string>

#include "onnx/io/onnx.hpp"

namespace opwright::onnx {

/// The tensors that a graph has as inputs or weights, or that its own nodes make.
Names definitions_of(const Graph& graph);

/// The tensors that a node reads, itself or from within its subgraphs, each named once.
Names reads_of(const Node& node);

/// Moves a node only as far forward as its readers need it, so sorted nodes stay as they are.
/// Returns the label of a node that depends on itself, if there is one.
std::optional<std::string> sort_nodes(Graph& graph);

/// The same for every graph and function, at any depth.
std::optional<std::string> sort_nodes(Model& model);

}  // namespace opwright::onnx
