// GatherScatter in float64, one edge after another. It shares no code with the kernels, so that it
// can judge them.

#include <cmath>
#include <string>
#include <vector>

#include <opwright/sdk/elements.hpp>

#include "instances.hpp"

namespace gather_scatter_op {
namespace {

using namespace opwright;

template <typename T>
std::vector<T> elements_of(const TensorView& tensor) {
  std::vector<T> elements(tensor.element_count());
  read_elements(tensor, 0, elements);
  return elements;
}

std::vector<std::int64_t> rows_named(const std::string& name, const TensorView& indices,
                                     std::int64_t count, bool wraps) {
  std::vector<std::int64_t> rows = elements_of<std::int64_t>(indices);
  for (std::int64_t& row : rows) {
    if (row >= count || row < (wraps ? -count : 0)) {
      throw Error(ErrorKind::refused, "the indices in " + name + " include " + std::to_string(row) +
                                          ", which is none of " + std::to_string(count) + " rows");
    }
    if (row < 0) row += count;
  }
  return rows;
}

auto combination(std::string_view reduction) -> double (*)(double total, double message) {
  if (reduction == "none") return [](double, double b) { return b; };
  if (reduction == "mul") return [](double a, double b) { return a * b; };
  if (reduction == "min") return [](double a, double b) { return std::isnan(a) || a < b ? a : b; };
  if (reduction == "max") return [](double a, double b) { return std::isnan(a) || a > b ? a : b; };
  return [](double a, double b) { return a + b; };
}

}  // namespace

void reference_outputs(const Tensors& tensors, const Attributes& attributes) {
  const std::int64_t width = product(std::span(tensors.x.shape).subspan(1));
  if (width == 0) return;
  const std::int64_t rows = tensors.data.shape[0];
  const auto sources =
      rows_named("sources", tensors.sources, tensors.x.shape[0], attributes.wrap_sources == 1);
  const auto targets = rows_named("targets", tensors.targets, rows, attributes.wrap_targets == 1);

  const std::int64_t count = rows * width;
  const auto data = elements_of<double>(tensors.data);
  const auto x = elements_of<double>(tensors.x);
  const auto weights = tensors.weights ? elements_of<double>(*tensors.weights)
                                       : std::vector<double>(sources.size(), 1);
  std::vector<double> totals(count);
  for (std::int64_t i = 0; i < count; ++i) totals[i] = data[i / (count / std::ssize(data))];

  const auto combine = combination(attributes.reduction);
  std::vector<std::int64_t> terms(rows, attributes.include_self);
  for (std::int64_t edge = 0; edge < std::ssize(sources); ++edge) {
    const std::int64_t heads = std::ssize(weights) / std::ssize(sources);
    const bool is_first = terms[targets[edge]]++ == 0;
    for (std::int64_t head = 0, column = 0; head < heads; ++head) {
      for (const std::int64_t end = column + width / heads; column < end; ++column) {
        const double message = weights[edge * heads + head] * x[sources[edge] * width + column];
        double& total = totals[targets[edge] * width + column];
        total = is_first ? message : combine(total, message);
      }
    }
  }
  if (attributes.reduction == "mean") {
    for (std::int64_t i = 0; i < count; ++i)
      totals[i] /= static_cast<double>(std::max<std::int64_t>(terms[i / width], 1));
  }
  write_elements(tensors.output, 0, totals);
}

std::optional<ValueRange> input_range(const Call& call, std::size_t input) {
  constexpr std::size_t kSources = 2;
  constexpr std::size_t kTargets = 3;
  if (input != kSources && input != kTargets) return std::nullopt;
  const TensorDesc indexed = call.inputs[input == kSources ? 1 : 0].value_or(TensorDesc());
  const auto rows = static_cast<double>(indexed.shape[0]);
  const char* wraps = input == kSources ? "wrap_sources" : "wrap_targets";
  return ValueRange{call.attributes.at(wraps).as_int() == 1 ? -rows : 0, rows};
}

}  // namespace gather_scatter_op
