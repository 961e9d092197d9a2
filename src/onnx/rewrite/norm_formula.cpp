#include "onnx/rewrite/norm_formula.hpp"

#include <array>
#include <cmath>

#include "onnx/rewrite/polynomial.hpp"

namespace opwright::onnx {
namespace {

// These keep the work on each norm constant, whatever the model around it.
constexpr int kMostDepth = 24;
constexpr std::size_t kMostNodes = 64;
constexpr std::size_t kMostTerms = 16;
constexpr std::size_t kMostFactors = 6;

// The unknowns. A weight's is its name after kWeight.
constexpr const char* kX = "x";
constexpr const char* kMean = "mean";
constexpr const char* kMeanSquare = "mean of squares";
constexpr const char* kDeviation = "deviation";
constexpr const char* kInverse = "1 / deviation";
constexpr std::string_view kWeight = "weight ";

bool is_float(Type type) {
  return type == Type::float32 || type == Type::float16 || type == Type::bfloat16;
}

bool is_arithmetic(const Node& node) {
  constexpr std::array kOperators = {"Add", "Sub",    "Mul",        "Div",  "Neg",
                                     "Pow", "Sqrt",   "Reciprocal", "Cast", "Clip",
                                     "Max", "Expand", "Identity"};
  return std::ranges::any_of(kOperators, [&](const char* op) { return node.is(op); });
}

std::optional<Ints> axes_of(const GraphEditor& editor, const Node& node) {
  std::optional<Ints> axes =
      node.input(1).empty() ? node.integers("axes") : editor.value(node.input(1)).integers();
  const std::optional<SymbolicSizes>& shape = editor.value(node.input(0)).shape;
  if (!axes || axes->empty() || !shape || node.integer("keepdims", 1) != 1) return std::nullopt;
  for (std::int64_t& axis : *axes) axis += axis < 0 ? std::ssize(*shape) : 0;
  std::ranges::sort(*axes);
  return axes;
}

// Expands tensors into polynomials of x, its statistics, and weights.
class Expander {
 public:
  Expander(const GraphEditor& editor, const Node& root, const Reduction& reduction,
           const std::function<bool(const std::string&)>& is_weight)
      : editor_(editor), root_(root), reduction_(reduction), is_weight_(is_weight) {}

  std::optional<NormFormula> formula_of(const Node& last) {
    const std::optional<Polynomial> result = expand(last.output(), 0);
    const TensorFacts& facts = editor_.value(last.output());
    const auto x =
        std::ranges::find(reduction_.spellings, facts.type,
                          [&](const std::string& name) { return editor_.value(name).type; });
    if (!result || x == reduction_.spellings.end() || facts.shape != editor_.value(*x).shape)
      return std::nullopt;
    NormFormula formula{.mode = mode_, .epsilon = epsilon_, .gain = 0, .x = *x};
    Polynomial scale;
    for (const auto& [factors, coefficient] : result->terms()) {
      Polynomial::Factors rest = factors;
      if (std::erase(rest, kX) != 1 || std::erase(rest, kInverse) != 1 || rest.size() > 1) continue;
      if (!rest.empty() && !rest[0].starts_with(kWeight)) continue;
      formula.gain = coefficient;
      formula.gamma = rest.empty() ? "" : rest[0].substr(kWeight.size());
      scale = Polynomial(coefficient) * Polynomial(kInverse) *
              (rest.empty() ? Polynomial(1) : Polynomial(rest[0]));
    }
    const Polynomial centred =
        Polynomial(kX) - (mode_ == "layer" ? Polynomial(kMean) : Polynomial());
    const Polynomial shift = *result - scale * centred;
    if (formula.gain == 0 || !take_beta(shift, formula)) return std::nullopt;
    collect(last.output(), formula.nodes);
    return formula;
  }

 private:
  static bool take_beta(const Polynomial& shift, NormFormula& formula) {
    if (shift.terms().empty()) return true;
    const Polynomial::Factors& factors = shift.terms().begin()->first;
    if (factors.size() != 1 || !factors[0].starts_with(kWeight)) return false;
    formula.beta = factors[0].substr(kWeight.size());
    return shift == Polynomial(factors[0]);
  }

  void collect(const std::string& name, std::vector<const Node*>& nodes) const {
    const auto found = made_by_.find(name);
    if (found == made_by_.end() || std::ranges::count(nodes, found->second) > 0) return;
    for (const std::string& input : found->second->inputs) collect(input, nodes);
    nodes.push_back(found->second);
  }

  std::optional<Polynomial> expand(const std::string& name, int depth) {
    if (std::ranges::count(reduction_.spellings, name) > 0) return Polynomial(kX);
    if (const auto found = known_.find(name); found != known_.end()) return found->second;
    const TensorFacts& facts = editor_.value(name);
    if (!is_float(facts.type) || depth > kMostDepth || known_.size() > 4 * kMostNodes)
      return std::nullopt;
    if (facts.fill && std::isfinite(*facts.fill)) return *facts.fill;
    const Node* node = editor_.producer(name);
    std::optional<Polynomial> result = node != nullptr ? expand(*node, depth + 1) : std::nullopt;
    if (result && is_small(*result) && !is_only_weights(*result)) {
      made_by_[name] = node;
    } else {
      result =
          is_weight_(name) ? std::optional(Polynomial(std::string(kWeight) + name)) : std::nullopt;
    }
    return known_[name] = result;
  }

  static bool is_small(const Polynomial& value) {
    return value.terms().size() <= kMostTerms &&
           std::ranges::all_of(value.terms(), [](const auto& term) {
             return term.first.size() <= kMostFactors && std::isfinite(term.second);
           });
  }

  // Such as 1 + weight, which is better left to the model as one weight.
  static bool is_only_weights(const Polynomial& value) {
    bool has_weight = false;
    for (const auto& term : value.terms()) {
      for (const std::string& factor : term.first) {
        if (!factor.starts_with(kWeight)) return false;
        has_weight = true;
      }
    }
    return has_weight;
  }

  std::optional<Polynomial> expand(const Node& node, int depth) {
    const bool reduces = node.is("ReduceMean") || node.is("ReduceL2");
    if (!is_arithmetic(node) && !reduces) return std::nullopt;
    std::optional<Polynomial> a = expand(node.input(0), depth);
    if (!a) return std::nullopt;
    if (reduces)
      return axes_of(editor_, node) == reduction_.axes ? reduced(node, *a) : std::nullopt;
    if (node.is("Cast") || node.is("Identity") || node.is("Expand")) return a;
    if (node.is("Neg")) return *a * -1;
    if (node.is("Reciprocal")) return inverse(*a);
    if (node.is("Sqrt")) return root(node, *a);
    if (node.is("Clip") || node.is("Max")) return bounded(node, *a);
    const std::optional<Polynomial> b = expand(node.input(1), depth);
    if (node.is("Pow")) return power(node, *a);
    if (!b) return std::nullopt;
    if (node.is("Add")) return *a + *b;
    if (node.is("Sub")) return *a - *b;
    const std::optional<Polynomial> factor = node.is("Div") ? inverse(*b) : b;
    return factor ? std::optional(*a * *factor) : std::nullopt;
  }

  std::optional<Polynomial> power(const Node& node, const Polynomial& base) {
    const TensorFacts& exponent = editor_.value(node.input(1));
    if (exponent.is_all(2)) return base * base;
    if (!exponent.is_all(0.5) && !exponent.is_all(-0.5)) return std::nullopt;
    const std::optional<Polynomial> deviation = root(node, base);
    return deviation && exponent.is_all(-0.5) ? inverse(*deviation) : deviation;
  }

  static std::optional<Polynomial> inverse(const Polynomial& value) {
    if (value == Polynomial(kDeviation)) return Polynomial(kInverse);
    const double number = value.coefficient({});
    return number != 0 && value == number ? std::optional(Polynomial(1 / number)) : std::nullopt;
  }

  // Only x varies along the axes that are reduced. A weight would too, so it may not be there.
  std::optional<Polynomial> reduced(const Node& node, const Polynomial& value) {
    if (editor_.value(node.input(0)).shape != editor_.value(reduction_.spellings[0]).shape)
      return std::nullopt;
    if (node.is("ReduceL2")) {
      if (&node != &root_ || value != Polynomial(kX)) return std::nullopt;
      return Polynomial("length");
    }
    Polynomial mean;
    for (const auto& [factors, coefficient] : value.terms()) {
      Polynomial::Factors rest = factors;
      const std::size_t power = std::erase(rest, kX);
      if (power > 2 || std::ranges::count(rest, kMean) != std::ssize(rest)) return std::nullopt;
      if (power > 0) rest.emplace_back(power == 1 ? kMean : kMeanSquare);
      mean.add(rest, coefficient);
    }
    return mean;
  }

  std::optional<Polynomial> root(const Node& node, const Polynomial& value) {
    const double epsilon = value.coefficient({});
    const Polynomial rest = Polynomial(kMeanSquare) + epsilon - value;
    if (&node != &root_ || epsilon < 0) return std::nullopt;
    if (rest != 0 && rest != Polynomial(kMean) * Polynomial(kMean)) return std::nullopt;
    return deviation(rest == 0 ? "rms" : "layer", epsilon);
  }

  // max(length, epsilon), as PyTorch's normalize has it.
  std::optional<Polynomial> bounded(const Node& node, const Polynomial& value) {
    const std::optional<double> least = editor_.value(node.input(1)).fill;
    if (value != Polynomial("length") || !least || !(*least >= 0) || !node.input(2).empty())
      return std::nullopt;
    return deviation("l2", *least);
  }

  // There is only one unknown for it, so every use must agree.
  std::optional<Polynomial> deviation(const char* mode, double epsilon) {
    if (!mode_.empty() && epsilon_ != static_cast<float>(epsilon)) return std::nullopt;
    mode_ = mode;
    epsilon_ = static_cast<float>(epsilon);
    return Polynomial(kDeviation);
  }

  const GraphEditor& editor_;
  const Node& root_;
  const Reduction& reduction_;
  const std::function<bool(const std::string&)>& is_weight_;
  std::map<std::string, std::optional<Polynomial>> known_;
  std::map<std::string, const Node*> made_by_;
  std::string mode_;
  float epsilon_ = 0;
};

}  // namespace

const std::string& before_widening(const GraphEditor& editor, const std::string& name) {
  const Node* cast = editor.producer(name, "Cast");
  const bool widens = cast != nullptr && editor.value(name).type == Type::float32 &&
                      is_float(editor.value(cast->input(0)).type);
  return widens ? cast->input(0) : name;
}

std::optional<Reduction> reduction_under(const GraphEditor& editor, const Node& root) {
  const TensorFacts& exponent = editor.value(root.input(1));
  const bool is_root =
      root.is("Sqrt") || (root.is("Pow") && (exponent.is_all(0.5) || exponent.is_all(-0.5)));
  if (!is_root && !root.is("ReduceL2")) return std::nullopt;
  // Down through epsilon to the mean, and on through the square and the centring to x.
  const Node* node = &root;
  for (int depth = 0; node != nullptr && is_arithmetic(*node) && depth < kMostDepth; ++depth)
    node = editor.producer(node->input(editor.value(node->input(0)).fill ? 1 : 0));
  if (node == nullptr || !(node->is("ReduceMean") || node->is("ReduceL2"))) return std::nullopt;
  const std::optional<Ints> axes = axes_of(editor, *node);
  if (!axes) return std::nullopt;
  std::string x = node->input(0);
  if (node->is("ReduceMean")) {
    const Node* square = editor.producer(x);
    if (square == nullptr || !(square->is("Mul") || square->is("Pow"))) return std::nullopt;
    x = square->input(0);
    const Node* centring = editor.producer(before_widening(editor, x), "Sub");
    if (centring != nullptr && editor.producer(centring->input(1), "ReduceMean") != nullptr)
      x = centring->input(0);
  }
  return Reduction{{before_widening(editor, x), x}, *axes};
}

std::optional<NormFormula> formula_through(
    const GraphEditor& editor, const Node& root, const Reduction& reduction,
    const std::function<bool(const std::string&)>& is_weight) {
  Expander expander(editor, root, reduction, is_weight);
  std::optional<NormFormula> longest;
  std::vector<const Node*> reached = {&root};
  for (std::size_t i = 0; i < reached.size() && i < kMostNodes; ++i) {
    std::optional<NormFormula> formula = expander.formula_of(*reached[i]);
    if (formula && (!longest || formula->nodes.size() > longest->nodes.size()))
      longest = std::move(formula);
    for (const Node* reader : editor.readers(reached[i]->output())) {
      if (reached.size() == kMostNodes) break;
      if (reader != nullptr && is_arithmetic(*reader) && editor.is_editable(*reader) &&
          std::ranges::count(reached, reader) == 0)
        reached.push_back(reader);
    }
  }
  return longest;
}

}  // namespace opwright::onnx
