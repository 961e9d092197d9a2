#include "model/optimize.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "model/rewrite.hpp"
#include "model/standard.hpp"
#include "opwright/operator.hpp"
#include "spec/spec.hpp"

namespace opwright::onnx {
namespace {

class Optimizer {
 public:
  Optimizer(ModelFile& file, Runtime runtime)
      : file_(file), runtime_(runtime), names_(file.model) {}

  Report run() && {
    Model& model = file_.model;
    const std::vector<Use> calls =
        find_uses(file_, [&](const Node& node) { return model.function_for(node) != nullptr; });
    rewrite(*model.graph, Scope(file_, model.opsets, *model.graph, nullptr), model.opsets);
    bool has_ours = finish(*model.graph);
    for (Function& function : model.functions) {
      // The editor must see which tensors leave the function. These are not written to the file.
      for (const std::string& name : function.outputs)
        function.body.outputs.push_back({.name = name});
      rewrite(function.body, Scope(file_, function, calls), function.opsets);
      if (!finish(function.body)) continue;
      add_import(function.opsets, kOwnDomain);
      has_ours = true;
    }
    if (has_ours) add_import(model.opsets, kOwnDomain);
    // Once a library has added to this domain, as ours does, ONNX Runtime finds the operators that
    // it fuses to by itself only if the model imports the domain.
    if (has_ours && runtime_ == Runtime::onnxruntime) add_import(model.opsets, kMicrosoftDomain);
    return std::move(report_);
  }

 private:
  static void add_import(std::vector<Opset>& opsets, const char* domain) {
    if (version_of(opsets, domain) == 0) opsets.push_back({.domain = domain, .version = 1});
  }

  void rewrite(Graph& graph, const Scope& scope, const std::vector<Opset>& opsets) {
    GraphEditor editor(graph, scope, names_);
    const Rewrite context{editor, file_, opsets, report_};
    for (Node& node : graph.nodes) {
      for_each_subgraph(
          node, [&](Graph& inner) { rewrite(inner, Scope(file_, opsets, inner, &scope), opsets); });
      // A node that asks for a plugin, or calls a function, means whatever that does.
      const bool is_others = node.find(kPluginNamespace) != nullptr && node.domain != kOwnDomain;
      if (is_others || file_.model.function_for(node) != nullptr) continue;
      try {
        for (const auto pattern : {rewrite_group_norm, rewrite_scatter, rewrite_crop})
          pattern(context, node);
      } catch (const Unproved& unproved) {
        context.report_left(node, unproved.reason);
      }
    }
    editor.commit();
  }

  // Prepares each of our nodes for the runtime, those that the model came with too, and says
  // whether there are any.
  bool finish(Graph& graph) const {
    bool has_ours = false;
    for (Node& node : graph.nodes) {
      for_each_subgraph(node, [&](Graph& inner) { has_ours |= finish(inner); });
      if (node.domain != kOwnDomain) continue;
      has_ours = true;
      if (runtime_ == Runtime::tensorrt) prepare_for_parser(node);
    }
    return has_ours;
  }

  static void prepare_for_parser(Node& node) {
    const OpSpec& spec = find_operator(node.op_type).spec();
    // The parser passes a null tensor for an empty name.
    for (Names* names : {&node.inputs, &node.outputs}) {
      while (!names->empty() && names->back().empty()) names->pop_back();
    }
    node.set_string(kPluginNamespace, kOwnNamespace).set_string(kPluginVersion, spec.version);
    if (std::ranges::any_of(spec.outputs, &TensorSpec::optional))
      node.set_integer(kOutputCount, std::ssize(node.outputs));
  }

  ModelFile& file_;
  Runtime runtime_;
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
  return Optimizer(file, runtime).run();
}

}  // namespace opwright::onnx
