#include "opwright/portable.hpp"

#include "kernels.hpp"

namespace opwright::kernels {
namespace {

using namespace portable;

void apply(Function function, const TensorView& first, const TensorView& second,
           const TensorView& y) {
  map(
      {}, y, {first, second}, OPWRIGHT_LAMBDA(auto a, auto b) {
        switch (function) {
          case Function::sin:
            return sin(a);
          case Function::cos:
            return cos(a);
          case Function::exp:
            return exp(a);
          case Function::log:
            return log(a);
          case Function::tanh:
            return tanh(a);
          case Function::erf:
            return erf(a);
          case Function::sigmoid:
            return sigmoid(a);
          case Function::sqrt:
            return sqrt(a);
          case Function::rsqrt:
            return rsqrt(a);
          case Function::floor:
            return floor(a);
          case Function::abs:
            return abs(a);
          case Function::pow:
            return pow(a, b);
          case Function::divide:
            return a / b;
          case Function::min:
            return min(a, b);
          case Function::max:
            return max(a, b);
          default:
            return where(a < b && b > 0, 1,
                         where(!(a >= b) || a == 2, 2, where(a != b, 3, where(a <= 0, 4, -a))));
        }
      });
}

void multiply_add(const TensorView& first, const TensorView& second, std::size_t second_axis,
                  const TensorView* third, const TensorView& y) {
  map(
      {}, y, {first, Input(second).from_axis(second_axis), {third, 3}},
      OPWRIGHT_LAMBDA(auto a, auto b, auto c) { return a * b + c; });
}

void softmax(const TensorView& logits, const TensorView& weights, int axis, const TensorView& y) {
  reduce_then_map(
      {}, y, {logits, weights}, axis, max_of(OPWRIGHT_LAMBDA(auto x, auto) { return x; }),
      sum_of(OPWRIGHT_LAMBDA(auto x, auto, auto top) { return exp(x - top); }),
      OPWRIGHT_LAMBDA(auto x, auto weight, auto top, auto sum) {
        return exp(x - top) / sum * weight;
      });
}

void take(const TensorView& table, const TensorView& rows, const TensorView* biases,
          const TensorView& y) {
  const Elements<std::int64_t> row(rows);
  gather<2>(
      {}, y, {table, {biases, 3}},
      OPWRIGHT_LAMBDA(const auto& x, const auto& bias, auto i, auto j) {
        return x(j, row(i)) + bias(j);
      });
}

void count(const TensorView& bins, const TensorView& sums, const TensorView& counts) {
  const Elements<std::int32_t> bin(bins);
  const Elements<> sum(sums);
  const Elements<std::int64_t> tally(counts);
  for_each<1>(
      {}, bins.shape, OPWRIGHT_LAMBDA(std::int64_t i) {
        sum.atomic_add(1, bin(i));
        tally.atomic_add(1, bin(i));
      });
}

}  // namespace

const Kernels OPWRIGHT_THIS_DEVICE{apply, multiply_add, softmax, take, count};

}  // namespace opwright::kernels
