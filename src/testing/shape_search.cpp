// Symbolic inference turns the specs into conditions on a few free extents, and a local search
// then repairs a random choice of those until every condition holds. An extent that a rule equates
// with a formula, such as a convolution's output height, is computed and not searched for.

#include "testing/shape_search.hpp"

#include <array>
#include <map>

#include "core/fail.hpp"
#include "spec/attribute_values.hpp"
#include "spec/symbolic_call.hpp"

namespace opwright {
namespace {

struct Style {
  /// For inputs of no fixed rank, in order of preference.
  std::array<std::size_t, 5> ranks;
  std::array<std::int64_t, 6> extents;
};

constexpr std::array<Style, kShapeStyles> kStyles = {{
    {{3, 4, 2, 5, 1}, {3, 5, 7, 9, 11, 13}},
    {{4, 3, 5, 2, 1}, {2, 4, 6, 8, 10, 16}},
    {{2, 1, 5, 3, 4}, {1, 2, 3, 12, 17, 33}},
}};

constexpr int kMostSteps = 4000;
// Until then a move must help, which leaves the style's extents wherever the rules allow them.
constexpr int kGreedySteps = 500;
constexpr std::int64_t kLargestExtent = 1 << 16;
constexpr std::int64_t kMostElements = 1 << 24;

// A chain of formulas is seldom longer, and a cycle of them must end.
constexpr int kMostSubstitutions = 8;

using Definitions = std::vector<std::pair<Dim, Dim>>;

class Search {
 public:
  Search(const Symbols& symbols, const InputShapes& inputs, const Style& style, Random random,
         Definitions definitions)
      : symbols_(symbols),
        inputs_(inputs),
        style_(style),
        random_(random),
        free_(symbols.free_symbols()),
        numbers_(symbols.numbers()),
        definitions_(std::move(definitions)) {
    std::vector<std::int64_t> unused;
    for (const Dim symbol : free_) {
      if (unused.empty()) unused.assign(style.extents.begin(), style.extents.end());
      chosen_[symbol.id()] = pick(unused);
      std::erase(unused, chosen_[symbol.id()]);
    }
    for (const auto& [symbol, value] : definitions_) std::erase(free_, symbol);
  }

  std::optional<std::vector<std::optional<Dims>>> run() {
    std::size_t broken = count_broken();
    for (int step = 0; broken > 0 && !free_.empty() && step < kMostSteps; ++step) {
      std::int64_t& extent = chosen_[pick(free_).id()];
      const std::int64_t before = std::exchange(extent, propose());
      const std::size_t now = count_broken();
      if (now < broken || (now == broken && step > kGreedySteps && extent <= style_.extents.back()))
        broken = now;
      else
        extent = before;
    }
    if (broken > 0) return std::nullopt;
    return shapes(values());
  }

 private:
  using Values = std::vector<std::optional<std::int64_t>>;

  template <typename Items>
  typename Items::value_type pick(const Items& items) {
    return items[random_.below(draws_++, std::ssize(items))];
  }

  // A small extent, or one near a multiple of a number that the rules hold or compute.
  std::int64_t propose() {
    const std::int64_t small = pick(style_.extents);
    const std::int64_t source = pick(std::array{0, 1, 2});
    if (source == 0 || numbers_.empty()) return small;
    const std::int64_t hint = source == 1 ? pick(numbers_) : pick(values()).value_or(0);
    if (hint < 1 || hint > kLargestExtent) return small;
    return pick(std::array{hint, hint, hint * small, hint + small,
                           std::max<std::int64_t>(hint / small, 1)});
  }

  Values values() const {
    std::map<std::size_t, std::int64_t> extents = chosen_;
    for (int round = 0;; ++round) {
      Values now = symbols_.values([&](std::size_t id) { return extents.at(id); });
      bool is_settled = true;
      for (const auto& [symbol, formula] : definitions_) {
        const std::int64_t value = value_in(now, formula).value_or(0);
        if (value >= 1 && value <= kMostElements)
          is_settled &= std::exchange(extents[symbol.id()], value) == value;
      }
      if (is_settled || round == kMostSubstitutions) return now;
    }
  }

  std::vector<std::optional<Dims>> shapes(const Values& values) const {
    std::vector<std::optional<Dims>> result(inputs_.size());
    for (std::size_t i = 0; i < result.size(); ++i) {
      const std::optional<DimList>& dims = inputs_[i];
      if (!dims) continue;
      Dims& shape = result[i].emplace();
      for (const Dim dim : *dims) shape.push_back(value_in(values, dim).value_or(0));
    }
    return result;
  }

  std::size_t count_broken() const {
    const Values now = values();
    std::size_t broken = std::ranges::count_if(symbols_.assumptions(), [&](Dim condition) {
      return value_in(now, condition).value_or(0) == 0;
    });
    for (const std::optional<Dims>& shape : shapes(now)) {
      double elements = 1;
      for (const std::int64_t extent : shape.value_or(Dims()))
        elements *= static_cast<double>(extent);
      broken += elements > kMostElements ? 1 : 0;
    }
    return broken;
  }

  const Symbols& symbols_;
  const InputShapes& inputs_;
  const Style& style_;
  Random random_;
  std::uint64_t draws_ = 0;
  DimList free_;
  std::vector<std::int64_t> numbers_;
  Definitions definitions_;
  std::map<std::size_t, std::int64_t> chosen_;
};

DimList pinned_shape(const ConfigInput& input, Symbols& symbols) {
  DimList dims;
  for (const Extent& extent : input.shape) {
    dims.push_back(extent.kind == Extent::Kind::value
                       ? Dim(extent.expr.integer().value_or(0))
                       : symbols.add(fmt::format("{}[{}]", input.name, dims.size())));
  }
  return dims;
}

}  // namespace

std::vector<std::optional<Dims>> search_shapes(const OpSpec& spec, const OpSpec& other,
                                               const Attributes& attributes,
                                               const std::vector<bool>& present,
                                               const std::vector<ConfigInput>& pinned,
                                               std::size_t style, Random random) {
  const Attributes ours = bind_attributes(spec, attributes);
  const Attributes theirs = bind_attributes(other, ours);
  std::string reason;
  for (const std::size_t rank : kStyles.at(style).ranks) {
    try {
      Symbols symbols;
      InputShapes inputs = symbolic_inputs(spec, other, rank, symbols);
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (const ConfigInput* input = find_named(pinned, spec.inputs[i].name))
          inputs[i] = pinned_shape(*input, symbols);
        if (!present[i]) inputs[i].reset();
      }
      for (const auto& [rules, values] : {std::tie(spec, ours), std::tie(other, theirs)}) {
        for (const OutputShape& output :
             infer_shapes(rules, inputs, scope_of(values, &symbols)).outputs) {
          // An empty output would test nothing.
          for (const std::optional<Dim>& extent : output.extents.value_or(OutputExtents())) {
            const Dim is_positive = symbols.apply(DimOp::less, 0, extent.value_or(1));
            if (!is_positive.is_known()) symbols.assume(is_positive);
          }
        }
      }
      symbols.split_assumptions();
      for (const Definitions& definitions : {symbols.definitions(), Definitions()}) {
        if (auto shapes = Search(symbols, inputs, kStyles.at(style), random, definitions).run())
          return std::move(*shapes);
      }
    } catch (const Error& error) {
      if (reason.empty()) reason = fmt::format(": {}", error.what());
    }
  }
  refuse(
      "found no shapes that satisfy both the spec and the operator{}; a config can give them under "
      "'inputs'",
      reason);
}

}  // namespace opwright
