#include "onnx/io/order.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace opwright::onnx {
namespace {

// What a graph reads from the graphs around it.
Names captures_of(const Graph& graph) {
  const Names own = definitions_of(graph);
  const std::unordered_set<std::string_view> is_own(own.begin(), own.end());
  Names captures;
  const auto read = [&](const std::string& name) {
    if (!is_own.contains(name)) captures.push_back(name);
  };
  for (const Node& node : graph.nodes) {
    for (const std::string& name : reads_of(node)) read(name);
  }
  for (const ValueInfo& output : graph.outputs) read(output.name);
  return captures;
}

// For each node, the positions of those whose results it reads.
std::vector<std::vector<std::size_t>> predecessors_in(const Graph& graph) {
  std::unordered_map<std::string_view, std::size_t> producers;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string& name : graph.nodes[i].outputs) producers.emplace(name, i);
  }
  std::vector<std::vector<std::size_t>> predecessors(graph.nodes.size());
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string& name : reads_of(graph.nodes[i])) {
      const auto found = producers.find(name);
      if (found != producers.end()) predecessors[i].push_back(found->second);
    }
  }
  return predecessors;
}

}  // namespace

Names definitions_of(const Graph& graph) {
  Names names;
  for (const ValueInfo& input : graph.inputs) names.push_back(input.name);
  for (const Tensor& tensor : graph.initializers) names.push_back(tensor.name);
  for (const SparseTensor& sparse : graph.sparse_initializers) {
    if (sparse.values) names.push_back(sparse.values->name);
  }
  for (const Node& node : graph.nodes)
    names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  std::erase(names, "");
  return names;
}

Names reads_of(const Node& node) {
  Names names = node.inputs;
  for_each_subgraph(node, [&](const Graph& graph) {
    std::ranges::move(captures_of(graph), std::back_inserter(names));
  });
  std::erase(names, "");
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

// A depth-first search with a stack of its own, since a chain may be as long as the graph.
std::optional<std::string> sort_nodes(Graph& graph) {
  enum class State : std::uint8_t { waiting, open, placed };
  std::vector<std::vector<std::size_t>> unvisited = predecessors_in(graph);
  std::vector<State> states(graph.nodes.size(), State::waiting);
  std::optional<std::string> cyclic;
  std::vector<Node> sorted;
  sorted.reserve(graph.nodes.size());
  std::vector<std::size_t> path;
  const auto enter = [&](std::size_t node) {
    if (states[node] == State::open) cyclic = label_of(graph.nodes[node]);
    if (states[node] != State::waiting) return;
    states[node] = State::open;
    path.push_back(node);
  };
  for (std::size_t root = 0; root < graph.nodes.size(); ++root) {
    for (enter(root); !path.empty();) {
      const std::size_t node = path.back();
      if (unvisited[node].empty()) {
        states[node] = State::placed;
        sorted.push_back(std::move(graph.nodes[node]));
        path.pop_back();
      } else {
        enter(unvisited[node].back());
        unvisited[node].pop_back();
      }
    }
  }
  graph.nodes = std::move(sorted);
  return cyclic;
}

std::optional<std::string> sort_nodes(Model& model) {
  std::optional<std::string> cyclic;
  for_each_graph(model, [&](Graph& graph) {
    if (std::optional<std::string> found = sort_nodes(graph)) cyclic = std::move(found);
  });
  return cyclic;
}

}  // namespace opwright::onnx
