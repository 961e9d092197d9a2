#include "model/scope.hpp"

#include "model/calls.hpp"
#include "model/loops.hpp"
#include "model/shape_rules.hpp"

namespace opwright::onnx {
namespace {

using Values = std::vector<Value>;

Values values_of(const Scope& scope, const Names& names) {
  Values values;
  values.reserve(names.size());
  for (const std::string& name : names) values.push_back(scope[name]);
  return values;
}

// Where a graph is met.
struct Place {
  const std::vector<Opset>& opsets;
  /// Null outside functions.
  const FunctionCall* call = nullptr;
  /// Tells that call from every other.
  std::string call_id;
  /// The graph that holds this one, and its scope.
  const Graph* outer_graph = nullptr;
  const Scope* outer = nullptr;
  int loops = 0;
  /// A trial finds out what a loop keeps constant, and records nothing.
  bool is_trial = false;
};

// One pass over a model, into its subgraphs and the functions that it calls.
class Inference {
 public:
  /// It collects the uses that `wanted` picks, or without that the scopes.
  Inference(const ModelFile& file, Trust trust, std::function<bool(const Node&)> wanted = {})
      : file_(file), wanted_(std::move(wanted)) {
    check_expansion(file);
    run_model(trust);
    if (is_contradicted_) run_model(Trust::ranks);
  }

  std::vector<Use> uses;
  Scopes scopes;

 private:
  void run_model(Trust trust) {
    uses.clear();
    scopes = {.trust = trust};
    const Graph& graph = *file_.model.graph;
    Scope scope = weights_of(graph, nullptr);
    for (const ValueInfo& input : graph.inputs) {
      // From IR version 4, a caller may replace an initializer that is also an input.
      if (file_.model.ir_version >= 4 || !scope.values.contains(input.name))
        scope.values[input.name] = value_of(input);
    }
    run(graph, std::move(scope), Declarations(graph, trust), {}, {file_.model.opsets});
  }

  Scope weights_of(const Graph& graph, const Scope* outer) const {
    Scope scope{outer};
    for (const Tensor& tensor : graph.initializers)
      scope.values[tensor.name] = value_of(tensor, file_);
    for (const SparseTensor& sparse : graph.sparse_initializers) {
      if (sparse.values) scope.values[sparse.values->name] = {sparse.values->type};
    }
    return scope;
  }

  // Returns the values of `results`.
  Values run(const Graph& graph, Scope scope, Declarations declarations, const Names& results,
             const Place& place) {
    Place inside = place;
    inside.outer_graph = &graph;
    inside.outer = &scope;
    for (const Node& written : graph.nodes) {
      const std::optional<Node> resolved =
          place.call == nullptr ? std::nullopt : place.call->resolve(written);
      const Node& node = resolved ? *resolved : written;
      Values inputs = values_of(scope, node.inputs);
      Values outputs = infer(node, written, inputs, inside);
      std::optional<Operands> operands;
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        const std::string& name = node.outputs[i];
        if (name.empty()) continue;
        if (declarations.has(name)) {
          if (!operands) operands.emplace(operands_of(node, inputs, place));
          declarations.apply(name, *operands, outputs[i]);
        }
        scope.values[name] = outputs[i];
      }
      if (wanted_ && !place.is_trial && wanted_(node)) {
        uses.push_back(
            {node, std::move(inputs), std::move(outputs), version_of(place.opsets, node.domain)});
      }
    }
    is_contradicted_ |= declarations.is_contradicted();
    Values values = values_of(scope, results);
    if (!wanted_ && !place.is_trial) keep(graph, std::move(scope), place);
    return values;
  }

  Operands operands_of(const Node& node, const Values& inputs, const Place& place) const {
    const bool is_call = file_.model.function_for(node) != nullptr;
    return {node, inputs, {.is_call = is_call, .is_in_function = place.call != nullptr}};
  }

  void keep(const Graph& graph, Scope scope, const Place& place) {
    Scope& kept = scopes.of[&graph];
    kept.outer = place.outer_graph == nullptr ? nullptr : &scopes.of[place.outer_graph];
    if (kept.values.empty()) {
      kept.values = std::move(scope.values);
      return;
    }
    for (auto& [name, value] : kept.values) value = either(value, scope[name], place.call_id);
  }

  // Subgraphs are taken from the node as it is `written`, since scopes go by their addresses.
  Values infer(const Node& node, const Node& written, const Values& inputs, const Place& place) {
    std::vector<Values> results;
    for_each_subgraph(written, [&](const Graph& graph) {
      results.push_back(node.is("Loop") || node.is("Scan")
                            ? run_loop(node, inputs, graph, place)
                            : run_subgraph(node, inputs, graph, {}, place));
    });
    Values outputs;
    if (const Function* function = file_.model.function_for(node)) {
      outputs = call(node, inputs, *function, place);
    } else if (node.is("If") && results.size() == 2 && results[0].size() == results[1].size()) {
      const std::string id = new_id();
      for (std::size_t i = 0; i < results[0].size(); ++i)
        outputs.push_back(either(results[0][i], results[1][i], id));
      for (Value& output : outputs) output.is_fixed = false;
    } else if ((node.is("Loop") || node.is("Scan")) && results.size() == 1) {
      outputs = std::move(results[0]);
    } else {
      outputs = infer_outputs(node, inputs, file_);
    }
    outputs.resize(node.outputs.size());
    return outputs;
  }

  // `arguments` is what is known of the subgraph's first inputs.
  Values run_subgraph(const Node& node, const Values& inputs, const Graph& graph, Values arguments,
                      const Place& place) {
    Scope scope = weights_of(graph, place.outer);
    Declarations declarations(graph, scopes.trust);
    const Operands operands = operands_of(node, inputs, place);
    arguments.resize(graph.inputs.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      declarations.apply(graph.inputs[i].name, operands, arguments[i]);
      scope.values[graph.inputs[i].name] = std::move(arguments[i]);
    }
    Names results;
    for (const ValueInfo& output : graph.outputs) results.push_back(output.name);
    return run(graph, std::move(scope), std::move(declarations), results, place);
  }

  Values run_loop(const Node& node, const Values& inputs, const Graph& body, Place place) {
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

  Values call(const Node& node, const Values& inputs, const Function& function,
              const Place& caller) {
    const FunctionCall call(node, function);
    Scope scope;
    for (std::size_t i = 0; i < function.inputs.size(); ++i)
      scope.values[function.inputs[i]] = i < inputs.size() ? inputs[i] : Value();
    const Place place{.opsets = function.opsets,
                      .call = &call,
                      .call_id = new_id(),
                      .loops = caller.loops,
                      .is_trial = caller.is_trial};
    return run(function.body, std::move(scope), Declarations(function.body, scopes.trust),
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

Scopes prove_scopes(const ModelFile& file) { return Inference(file, Trust::proved).scopes; }

const Value& Scope::operator[](const std::string& name) const {
  static const Value kUnknown;
  const auto found = values.find(name);
  if (found != values.end()) return found->second;
  return outer == nullptr ? kUnknown : (*outer)[name];
}

}  // namespace opwright::onnx
