#include "onnx/rewrite/optimize.hpp"

#include "core/fail.hpp"
#include "onnx/io/order.hpp"
#include "onnx/io/standard.hpp"
#include "onnx/rewrite/channels_last.hpp"
#include "onnx/rewrite/group_norm_forms.hpp"
#include "onnx/rewrite/hazards.hpp"
#include "onnx/rewrite/own_nodes.hpp"
#include "onnx/rewrite/rewrite.hpp"

namespace opwright::onnx {
namespace {

bool uses_domain(const Graph& graph, std::string_view domain) {
  bool is_used = false;
  for_each_graph_in(graph, [&](const Graph& each) {
    for (const Node& node : each.nodes) is_used |= is_same_domain(node.domain, domain);
  });
  return is_used;
}

void add_import(std::vector<Opset>& opsets, const char* domain, std::int64_t version) {
  if (version_of(opsets, domain) == 0) opsets.push_back({.domain = domain, .version = version});
}

class Optimizer {
 public:
  Optimizer(ModelFile& file, Runtime runtime)
      : model_(file.model),
        runtime_(runtime),
        model_facts_(prove_facts(file)),
        names_(file.model) {}

  Report run(Graph& graph) && {
    const std::int64_t opset = version_of(model_.opsets, "");
    rewrite(graph, opset, false);
    bool has_ours = uses_domain(graph, kOwnDomain);
    for (Function& function : model_.functions) has_ours |= rewrite(function, opset);
    if (has_ours) add_import(model_.opsets, kOwnDomain, 1);
    if (!report_.fused.empty()) remove_hazards(model_, graph, model_facts_, names_);
    for_each_graph(model_, [&](Graph& each) {
      for (Node& node : each.nodes) {
        if (node.domain == kOwnDomain && model_.function_for(node) == nullptr)
          prepare_own_node(node, runtime_);
      }
    });
    return std::move(report_);
  }

 private:
  // Runtimes inline a function, and then go by the model's opset. Says whether it has our nodes.
  bool rewrite(Function& function, std::int64_t opset) {
    constexpr std::int64_t kAnyRecentOpset = 18;
    if (opset == 0) opset = version_of(function.opsets, "");
    if (opset == 0) opset = kAnyRecentOpset;
    // The editor must see which tensors enter and leave. These are not written to the file.
    Graph& body = function.body;
    for (const std::string& name : function.inputs) body.inputs.push_back({.name = name});
    for (const std::string& name : function.outputs) body.outputs.push_back({.name = name});
    rewrite(body, opset, true);
    if (!uses_domain(body, kOwnDomain)) return false;
    add_import(function.opsets, kOwnDomain, 1);
    if (uses_domain(body, "")) add_import(function.opsets, "", opset);
    return true;
  }

  void rewrite(Graph& graph, std::int64_t opset, bool is_in_function) {
    const auto facts = model_facts_.of.find(&graph);
    if (facts == model_facts_.of.end()) return report_uncalled(graph);
    GraphEditor editor(graph, facts->second, model_, names_);
    std::map<const Node*, std::string> left;
    const Rewrite context{editor,   model_facts_,  opset, is_in_function,
                          runtime_, report_.fused, left};
    for (Node& node : graph.nodes) {
      for_each_subgraph(node, [&](Graph& inner) { rewrite(inner, opset, is_in_function); });
      // A function's body gets a turn of its own.
      if (editor.is_claimed(node) || model_.function_for(node) != nullptr) continue;
      if (is_foreign_plugin(node)) {
        if (is_norm_or_scatter(node) || has_nvidias_name(node))
          context.report_left(node, "it asks for a plugin by namespace");
        continue;
      }
      try {
        for (const auto pattern : {rewrite_group_norm, rewrite_scatter, rewrite_crop,
                                   rewrite_detection, rewrite_batched_nms, rewrite_attention})
          pattern(context, node);
        explain_unmatched(context, node);
      } catch (const Unproved& unproved) {
        context.report_left(node, unproved.reason);
      }
    }
    for (const auto& [node, reason] : left) {
      if (!editor.is_claimed(*node)) report_left(*node, reason);
    }
    editor.commit();
  }

  // Such a node means whatever that plugin does. ONNX Runtime goes by the domain alone.
  bool is_foreign_plugin(const Node& node) const {
    // NVIDIA's own are in the empty namespace.
    if (has_nvidias_name(node) && node.string(kPluginNamespace, "").empty()) return false;
    return node.find(kPluginNamespace) != nullptr && node.domain != kOwnDomain &&
           (runtime_ == Runtime::tensorrt || !is_fused_group_norm(node));
  }

  void report_left(const Node& node, const std::string& reason) {
    report_.left[node.op_type + ": " + reason].push_back(label_of(node));
  }

  void report_uncalled(const Graph& body) {
    for_each_graph_in(body, [&](const Graph& graph) {
      for (const Node& node : graph.nodes) {
        if (is_norm_or_scatter(node) && model_.function_for(node) == nullptr)
          report_left(node, "its function is never called");
      }
    });
  }

  Model& model_;
  Runtime runtime_;
  ModelFacts model_facts_;
  NameSource names_;
  Report report_;
};

}  // namespace

Report optimize(ModelFile& file, Runtime runtime) {
  // Its training graphs may read any tensor, and our operators have no gradients.
  if (!file.model.training_info.empty())
    refuse("{} is a model for training; export it for inference", file.path.string());
  // Before that, Add and Reshape had other rules, and a Constant held only floats.
  constexpr std::int64_t kOldestOpset = 9;
  const std::int64_t opset = version_of(file.model.opsets, "");
  if (opset != 0 && opset < kOldestOpset) {
    refuse("{} has opset {}; convert it to {} or later with onnx.version_converter",
           file.path.string(), opset, kOldestOpset);
  }
  if (const std::optional<std::string> node = sort_nodes(file.model))
    refuse("{}: the node '{}' depends on its own result", file.path.string(), *node);
  return Optimizer(file, runtime).run(*file.model.graph);
}

void optimize_layout(ModelFile& file, Report& report) {
  Model& model = file.model;
  Graph& graph = *model.graph;
  const ModelFacts facts = prove_facts(file);
  NameSource names(model);
  GraphEditor editor(graph, facts.of.at(&graph), model, names);
  if (!keep_channels_last(graph, editor, report)) return;
  if (uses_domain(graph, kMicrosoftDomain)) add_import(model.opsets, kMicrosoftDomain, 1);
  remove_hazards(model, graph, facts, names);
}

}  // namespace opwright::onnx
