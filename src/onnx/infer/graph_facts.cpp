#include "onnx/infer/graph_facts.hpp"

#include "onnx/infer/calls.hpp"
#include "onnx/infer/loops.hpp"
#include "onnx/infer/node_outputs.hpp"

namespace opwright::onnx {
namespace {

using FactsList = std::vector<TensorFacts>;

FactsList values_of(const GraphFacts& facts, const Names& names) {
  FactsList values;
  values.reserve(names.size());
  for (const std::string& name : names) values.push_back(facts[name]);
  return values;
}

// Which of an If's subgraphs always runs, as where an exporter asks whether a tensor is a scalar.
std::optional<std::size_t> settled_branch(const Node& node, const FactsList& inputs) {
  const std::optional<Ints> condition = inputs.empty() ? std::nullopt : inputs[0].integers();
  if (!condition || condition->size() != 1 || inputs[0].rests_on_declarations) return std::nullopt;
  const std::string_view name = condition->front() != 0 ? "then_branch" : "else_branch";
  if (node.attributes.size() != 2) return std::nullopt;
  for (const std::size_t place : {0, 1}) {
    const Attribute& branch = node.attributes[place];
    if (branch.name == name && branch.graph && branch.graphs.empty()) return place;
  }
  return std::nullopt;
}

// Where a graph is met.
struct Place {
  const std::vector<Opset>& opsets;
  /// Null outside functions.
  const FunctionCall* call = nullptr;
  /// Tells that call from every other.
  std::string call_id;
  /// The graph that holds this one, and its facts.
  const Graph* outer_graph = nullptr;
  const GraphFacts* outer = nullptr;
  int loops = 0;
  /// A trial finds out what a loop keeps constant, and records nothing.
  bool is_trial = false;
};

// One pass over a model, into its subgraphs and the functions that it calls.
class Inference {
 public:
  /// It collects the uses that `wanted` picks, or without that the facts of each graph.
  Inference(const ModelFile& file, Trust trust, std::function<bool(const Node&)> wanted = {})
      : file_(file), wanted_(std::move(wanted)) {
    check_expansion(file);
    run_model(trust);
    if (is_contradicted_) run_model(Trust::ranks);
  }

  std::vector<Use> uses;
  ModelFacts model_facts;

 private:
  void run_model(Trust trust) {
    uses.clear();
    model_facts = {.trust = trust};
    const Graph& graph = *file_.model.graph;
    GraphFacts facts = weights_of(graph, nullptr);
    for (const ValueInfo& input : graph.inputs) {
      // From IR version 4, a caller may replace an initializer that is also an input.
      if (file_.model.ir_version >= 4 || !facts.values.contains(input.name))
        facts.values[input.name] = value_of(input);
    }
    run(graph, std::move(facts), Declarations(graph, trust), {}, {file_.model.opsets});
  }

  GraphFacts weights_of(const Graph& graph, const GraphFacts* outer) const {
    GraphFacts facts{outer};
    for (const Tensor& tensor : graph.initializers)
      facts.values[tensor.name] = value_of(tensor, file_);
    for (const SparseTensor& sparse : graph.sparse_initializers) {
      if (sparse.values) facts.values[sparse.values->name] = {sparse.values->type};
    }
    return facts;
  }

  // Returns the values of `results`.
  FactsList run(const Graph& graph, GraphFacts facts, Declarations declarations,
                const Names& results, const Place& place) {
    Place inside = place;
    inside.outer_graph = &graph;
    inside.outer = &facts;
    for (const Node& written : graph.nodes) {
      const std::optional<Node> resolved =
          place.call == nullptr ? std::nullopt : place.call->resolve(written);
      const Node& node = resolved ? *resolved : written;
      FactsList inputs = values_of(facts, node.inputs);
      FactsList outputs = infer(node, written, inputs, inside);
      std::optional<Operands> operands;
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        const std::string& name = node.outputs[i];
        if (name.empty()) continue;
        if (declarations.has(name)) {
          if (!operands) operands.emplace(operands_of(node, inputs, place));
          declarations.apply(name, *operands, outputs[i]);
        }
        facts.values[name] = outputs[i];
      }
      if (wanted_ && !place.is_trial && wanted_(node)) {
        uses.push_back(
            {node, std::move(inputs), std::move(outputs), version_of(place.opsets, node.domain)});
      }
    }
    is_contradicted_ |= declarations.is_contradicted();
    FactsList values = values_of(facts, results);
    if (!wanted_ && !place.is_trial) keep(graph, std::move(facts), place);
    return values;
  }

  Operands operands_of(const Node& node, const FactsList& inputs, const Place& place) const {
    const bool is_call = file_.model.function_for(node) != nullptr;
    return {node, inputs, {.is_call = is_call, .is_in_function = place.call != nullptr}};
  }

  void keep(const Graph& graph, GraphFacts facts, const Place& place) {
    GraphFacts& kept = model_facts.of[&graph];
    kept.outer = place.outer_graph == nullptr ? nullptr : &model_facts.of[place.outer_graph];
    if (kept.values.empty()) {
      kept.values = std::move(facts.values);
      return;
    }
    for (auto& [name, value] : kept.values) value = either(value, facts[name], place.call_id);
  }

  // Subgraphs are taken from the node as it is `written`, since facts are kept by address.
  FactsList infer(const Node& node, const Node& written, const FactsList& inputs,
                  const Place& place) {
    std::vector<FactsList> results;
    for_each_subgraph(written, [&](const Graph& graph) {
      results.push_back(node.is("Loop") || node.is("Scan")
                            ? run_loop(node, inputs, graph, place)
                            : run_subgraph(node, inputs, graph, {}, place));
    });
    FactsList outputs;
    if (const Function* function = file_.model.function_for(node)) {
      outputs = call(node, inputs, *function, place);
    } else if (node.is("If") && results.size() == 2 && results[0].size() == results[1].size()) {
      const std::string id = new_id();
      const std::optional<std::size_t> taken = settled_branch(written, inputs);
      for (std::size_t i = 0; i < results[0].size(); ++i)
        outputs.push_back(taken ? results[*taken][i] : either(results[0][i], results[1][i], id));
      for (TensorFacts& output : outputs) output.is_fixed = false;
    } else if ((node.is("Loop") || node.is("Scan")) && results.size() == 1) {
      outputs = std::move(results[0]);
    } else {
      outputs = infer_outputs(node, inputs, file_);
    }
    outputs.resize(node.outputs.size());
    return outputs;
  }

  // `arguments` is what is known of the subgraph's first inputs.
  FactsList run_subgraph(const Node& node, const FactsList& inputs, const Graph& graph,
                         FactsList arguments, const Place& place) {
    GraphFacts facts = weights_of(graph, place.outer);
    Declarations declarations(graph, model_facts.trust);
    const Operands operands = operands_of(node, inputs, place);
    arguments.resize(graph.inputs.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      declarations.apply(graph.inputs[i].name, operands, arguments[i]);
      facts.values[graph.inputs[i].name] = std::move(arguments[i]);
    }
    Names results;
    for (const ValueInfo& output : graph.outputs) results.push_back(output.name);
    return run(graph, std::move(facts), std::move(declarations), results, place);
  }

  FactsList run_loop(const Node& node, const FactsList& inputs, const Graph& body, Place place) {
    // Each loop around a body multiplies the number of its trials.
    constexpr int kDeepestTrial = 2;
    constexpr int kMostTrials = 2;
    ++place.loops;
    Place trial = place;
    trial.is_trial = true;
    LoopArguments arguments(node, inputs, body);
    bool is_stable = !arguments.carries_values();
    for (int i = 0; !is_stable && i < kMostTrials && place.loops <= kDeepestTrial; ++i)
      is_stable = !arguments.widen(run_subgraph(node, inputs, body, arguments.values(), trial));
    if (!is_stable) arguments.forget_carried_shapes();
    return arguments.outputs(run_subgraph(node, inputs, body, arguments.values(), place));
  }

  FactsList call(const Node& node, const FactsList& inputs, const Function& function,
                 const Place& caller) {
    const FunctionCall call(node, function);
    GraphFacts facts;
    for (std::size_t i = 0; i < function.inputs.size(); ++i)
      facts.values[function.inputs[i]] = i < inputs.size() ? inputs[i] : TensorFacts();
    const Place place{.opsets = function.opsets,
                      .call = &call,
                      .call_id = new_id(),
                      .loops = caller.loops,
                      .is_trial = caller.is_trial};
    return run(function.body, std::move(facts), Declarations(function.body, model_facts.trust),
               function.outputs, place);
  }

  static std::string new_id() {
    thread_local std::size_t count = 0;
    return std::to_string(++count);
  }

  const ModelFile& file_;
  std::function<bool(const Node&)> wanted_;
  bool is_contradicted_ = false;
};

}  // namespace

std::vector<Use> find_uses(const ModelFile& file, const std::function<bool(const Node&)>& wanted) {
  return Inference(file, Trust::plausible, wanted).uses;
}

ModelFacts prove_facts(const ModelFile& file) { return Inference(file, Trust::proved).model_facts; }

const TensorFacts& GraphFacts::operator[](const std::string& name) const {
  static const TensorFacts kUnknown;
  const auto found = values.find(name);
  if (found != values.end()) return found->second;
  return outer == nullptr ? kUnknown : (*outer)[name];
}

}  // namespace opwright::onnx
