#include "onnx/infer/calls.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace opwright::onnx {
namespace {

constexpr std::size_t kMostNodes = 1 << 21;
constexpr int kDeepestCall = 100;

// Measures each function once, however often it is called.
class Expansion {
 public:
  struct Measure {
    std::size_t nodes = 0;
    int depth = 0;
  };

  explicit Expansion(const ModelFile& file) : file_(file) {}

  Measure measure(const Graph& graph, int callers) {
    Measure total{graph.nodes.size()};
    const auto add = [&](const Measure& part) {
      total = {total.nodes + part.nodes, std::max(total.depth, part.depth)};
    };
    for (const Node& node : graph.nodes) {
      for_each_subgraph(node, [&](const Graph& inner) { add(measure(inner, callers)); });
      if (const Function* function = file_.model.function_for(node))
        add(measure(*function, callers));
    }
    if (total.nodes <= kMostNodes) return total;
    fail(ErrorKind::unreadable, "{}: with its functions expanded, it has over {} nodes",
         file_.path.string(), kMostNodes);
  }

 private:
  Measure measure(const Function& function, int callers) {
    if (callers < kDeepestCall && !measures_.contains(&function)) {
      const Measure body = measure(function.body, callers + 1);
      measures_[&function] = {body.nodes, body.depth + 1};
    }
    if (callers < kDeepestCall && callers + measures_[&function].depth <= kDeepestCall)
      return measures_[&function];
    fail(ErrorKind::unreadable, "{}: the function {} calls itself, or lies over {} calls deep",
         file_.path.string(), function.name, kDeepestCall);
  }

  const ModelFile& file_;
  std::unordered_map<const Function*, Measure> measures_;
};

}  // namespace

void check_expansion(const ModelFile& file) { Expansion(file).measure(*file.model.graph, 0); }

FunctionCall::FunctionCall(const Node& call, const Function& function) {
  for (const auto* attributes : {&call.attributes, &function.defaults}) {
    for (const Attribute& attribute : *attributes) attributes_.emplace(attribute.name, &attribute);
  }
  for (std::size_t i = 0; i < function.inputs.size(); ++i) {
    if (call.input(i).empty()) omitted_.insert(function.inputs[i]);
  }
}

std::optional<Node> FunctionCall::resolve(const Node& node) const {
  const auto is_omitted = [&](const std::string& name) { return omitted_.contains(name); };
  if (!node.has_references() && std::ranges::none_of(node.inputs, is_omitted)) return std::nullopt;
  Node resolved = node;
  std::ranges::replace_if(resolved.inputs, is_omitted, "");
  resolved.attributes.clear();
  for (const Attribute& attribute : node.attributes) {
    const auto passed = attributes_.find(attribute.reference);
    if (attribute.reference.empty()) {
      resolved.attributes.push_back(attribute);
    } else if (passed != attributes_.end()) {
      resolved.attributes.emplace_back(*passed->second).name = attribute.name;
    }
  }
  return resolved;
}

}  // namespace opwright::onnx
