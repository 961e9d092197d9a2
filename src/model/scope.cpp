#include "model/scope.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "model/shape_rules.hpp"

namespace opwright::onnx {
namespace {

constexpr std::size_t kMostNodes = 1 << 21;
constexpr int kDeepestCall = 100;

// Adds what a model declares to what follows from its operators.
void add_declaration(Value& value, const Value& declared) {
  if (value.type == Type::unknown) value.type = declared.type;
  if (!value.shape) value.shape = declared.shape;
  if (!value.shape || !declared.has_rank(value.shape->size())) return;
  for (std::size_t axis = 0; axis < value.shape->size(); ++axis) {
    Size& extent = (*value.shape)[axis];
    const Size& stated = (*declared.shape)[axis];
    // People make a model's inputs dynamic by hand, and leave the old numbers inside it.
    const bool is_stale = stated.number() && extent.is_in_model_terms();
    if (!extent.number() && stated.is_in_model_terms() && !is_stale) extent = stated;
  }
}

// What holds of a tensor that is one of two.
Value either(const Value& a, const Value& b) {
  Value value{a.type == b.type ? a.type : Type::unknown};
  if (!a.shape || !b.has_rank(a.shape->size())) return value;
  value.shape = a.shape;
  for (std::size_t axis = 0; axis < a.shape->size(); ++axis) {
    if ((*a.shape)[axis] != (*b.shape)[axis]) (*value.shape)[axis] = Size::unknown();
  }
  return value;
}

// Gives the attributes of a function's nodes the values that `call` passes.
void pass_attributes(Graph& body, const Node& call, const Function& function) {
  for (Node& node : body.nodes) {
    for_each_subgraph(node, [&](Graph& graph) { pass_attributes(graph, call, function); });
    std::vector<Attribute> passed;
    for (Attribute& attribute : node.attributes) {
      const Attribute* source = &attribute;
      if (!attribute.reference.empty()) {
        const auto fallback =
            std::ranges::find(function.defaults, attribute.reference, &Attribute::name);
        source = call.find(attribute.reference);
        if (source == nullptr && fallback != function.defaults.end()) source = &*fallback;
      }
      if (source != nullptr) passed.emplace_back(*source).name = attribute.name;
    }
    node.attributes = std::move(passed);
  }
}

}  // namespace

// One pass over a graph, into its subgraphs and the functions that it calls.
class Inference {
 public:
  explicit Inference(const ModelFile& file, std::function<bool(const Node&)> wanted = {})
      : file_(file), wanted_(std::move(wanted)) {}

  void run(Scope& scope, const Graph& graph, const std::vector<Opset>& opsets) {
    for (const Tensor& tensor : graph.initializers)
      scope.values_[tensor.name] = value_of(tensor, file_);
    for (const ValueInfo& input : graph.inputs) {
      // From IR version 4, a caller may replace an initializer that is also an input.
      if (file_.model.ir_version >= 4 || !scope.values_.contains(input.name))
        scope.values_[input.name] = value_of(input);
    }
    std::unordered_map<std::string, const ValueInfo*> declarations;
    for (const ValueInfo& info : graph.value_info) {
      declarations[info.name] = &info;
      const auto input = scope.values_.find(info.name);
      if (input != scope.values_.end() && !input->second.shape)
        add_declaration(input->second, value_of(info));
    }
    for (const Node& node : graph.nodes) {
      std::vector<Value> outputs = infer(scope, node, opsets);
      outputs.resize(node.outputs.size());
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        const std::string& name = node.outputs[i];
        if (name.empty()) continue;
        if (declarations.contains(name)) add_declaration(outputs[i], value_of(*declarations[name]));
        // The names of an output's extents are labels that people choose freely, as "height" for
        // eight times the input's, so they count only where nothing else is known.
        const auto output = std::ranges::find(graph.outputs, name, &ValueInfo::name);
        if (output != graph.outputs.end() && !outputs[i].shape)
          add_declaration(outputs[i], value_of(*output));
        scope.values_[name] = outputs[i];
      }
      if (wanted_ && wanted_(node)) {
        uses_.push_back({node, values_of(scope, node.inputs), std::move(outputs),
                         version_of(opsets, node.domain)});
      }
    }
  }

  std::vector<Use> run_model() && {
    Scope scope(nullptr);
    run(scope, *file_.model.graph, file_.model.opsets);
    return std::move(uses_);
  }

 private:
  static std::vector<Value> values_of(const Scope& scope, const Names& names) {
    std::vector<Value> values;
    values.reserve(names.size());
    for (const std::string& name : names) values.push_back(scope[name]);
    return values;
  }

  void check_node_count(std::size_t count) const {
    if (count <= kMostNodes) return;
    fail(ErrorKind::unreadable, "{}: with its functions expanded, it has over {} nodes",
         file_.path.string(), kMostNodes);
  }

  // At least how many nodes a call stands for, so that too many are refused before any is visited.
  std::size_t expanded_size(const Function& function, int depth) {
    if (depth > kDeepestCall) return 0;
    if (expanded_sizes_.emplace(&function, 0).second) {
      const std::size_t size = expanded_size(function.body, depth);
      check_node_count(size);
      expanded_sizes_[&function] = size;
    }
    return expanded_sizes_[&function];
  }

  std::size_t expanded_size(const Graph& graph, int depth) {
    std::size_t size = graph.nodes.size();
    for (const Node& node : graph.nodes) {
      if (const Function* function = file_.model.function_for(node)) {
        size += expanded_size(*function, depth + 1);
      } else {
        for_each_subgraph(node, [&](const Graph& inner) { size += expanded_size(inner, depth); });
      }
    }
    return size;
  }

  std::vector<Value> infer(const Scope& scope, const Node& node, const std::vector<Opset>& opsets) {
    check_node_count(++nodes_);
    if (const Function* function = file_.model.function_for(node))
      return call(scope, node, *function);

    std::vector<std::vector<Value>> branches;
    for_each_subgraph(node, [&](const Graph& graph) {
      Scope inner(&scope);
      run(inner, graph, opsets);
      std::vector<Value>& outputs = branches.emplace_back();
      for (const ValueInfo& output : graph.outputs) outputs.push_back(inner[output.name]);
    });
    if (node.is("If") && branches.size() == 2 && branches[0].size() == branches[1].size()) {
      std::ranges::transform(branches[0], branches[1], branches[0].begin(), either);
      return branches[0];
    }
    if (node.has_references()) return {};
    return infer_outputs(node, values_of(scope, node.inputs), file_);
  }

  std::vector<Value> call(const Scope& caller, const Node& node, const Function& function) {
    if (++depth_ > kDeepestCall) {
      fail(ErrorKind::unreadable, "{}: the function {} calls itself, or lies over {} calls deep",
           file_.path.string(), function.name, kDeepestCall);
    }
    check_node_count(nodes_ + expanded_size(function, depth_));
    Graph body = function.body;
    pass_attributes(body, node, function);
    Scope scope(nullptr);
    for (std::size_t i = 0; i < function.inputs.size(); ++i) {
      scope.values_[function.inputs[i]] = caller[node.input(i)];
      if (!node.input(i).empty()) continue;
      for (Node& inner : body.nodes) std::ranges::replace(inner.inputs, function.inputs[i], "");
    }
    run(scope, body, function.opsets);
    --depth_;
    return values_of(scope, function.outputs);
  }

  const ModelFile& file_;
  std::function<bool(const Node&)> wanted_;
  std::vector<Use> uses_;
  std::unordered_map<const Function*, std::size_t> expanded_sizes_;
  std::size_t nodes_ = 0;
  int depth_ = 0;
};

std::vector<Use> find_uses(const ModelFile& file, const std::function<bool(const Node&)>& wanted) {
  return Inference(file, wanted).run_model();
}

Scope::Scope(const ModelFile& file, const std::vector<Opset>& opsets, const Graph& graph,
             const Scope* outer)
    : outer_(outer) {
  Inference(file).run(*this, graph, opsets);
}

Scope::Scope(const ModelFile& file, const Function& function, const std::vector<Use>& calls)
    : outer_(nullptr) {
  for (const Use& call : calls) {
    if (file.model.function_for(call.node) != &function) continue;
    for (std::size_t i = 0; i < function.inputs.size(); ++i) {
      const Value passed = i < call.inputs.size() ? call.inputs[i] : Value();
      Value& known = values_.try_emplace(function.inputs[i], passed).first->second;
      known = either(known, passed);
    }
  }
  Inference(file).run(*this, function.body, function.opsets);
}

const Value& Scope::operator[](const std::string& name) const {
  static const Value kUnknown;
  const auto found = values_.find(name);
  if (found != values_.end()) return found->second;
  return outer_ == nullptr ? kUnknown : (*outer_)[name];
}

}  // namespace opwright::onnx
