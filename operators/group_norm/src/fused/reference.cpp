// The fused norms in float64. It shares no code with the kernels, so that it can judge them.

#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include <opwright/sdk/elements.hpp>

#include "operators.hpp"

namespace fused_norm_op {
namespace {

using namespace opwright;

// Sample, channel, and three spatial axes, of which the last may be missing.
using Index = std::array<std::int64_t, 5>;

constexpr double kLargestFloat = std::numeric_limits<float>::max();

// A tensor's values, with channels first.
class Array {
 public:
  Array() = default;
  Array(const TensorView* tensor, bool channels_last) {
    if (tensor == nullptr || tensor->shape == Dims{0}) return;
    view_ = *tensor;
    if (channels_last && view_.rank() > 2) {
      for (Dims* dims : {&view_.shape, &view_.strides})
        std::rotate(dims->begin() + 1, dims->end() - 1, dims->end());
    }
    std::ranges::copy(view_.shape, shape.begin() + (view_.rank() == 1 ? 1 : 0));
    values_.resize(view_.element_count());
    is_given = true;
  }

  Array& read() {
    if (is_given) read_elements(view_, 0, values_);
    return *this;
  }

  void write() const {
    if (is_given) write_elements(view_, 0, values_);
  }

  // An axis of extent 1 is broadcast.
  double& operator[](const Index& index) {
    std::int64_t offset = 0;
    for (std::size_t i = 0; i < index.size(); ++i)
      offset = offset * shape[i] + (shape[i] == 1 ? 0 : index[i]);
    return values_[offset];
  }

  // Upsamples it to `extents`.
  double nearest(Index index, const Index& extents, double otherwise) {
    if (!is_given) return otherwise;
    for (std::size_t i = 0; i < index.size(); ++i) index[i] = index[i] * shape[i] / extents[i];
    return (*this)[index];
  }

  template <typename Body>
  void for_each(Body body) {
    Index index{};
    for (double& value : values_) {
      body(index, value);
      for (std::size_t i = index.size(); i-- > 0 && ++index[i] == shape[i];) index[i] = 0;
    }
  }

  bool is_given = false;
  Index shape = {1, 1, 1, 1, 1};

 private:
  TensorView view_;
  std::vector<double> values_;
};

struct Moments {
  double count = 0;
  double mean = 0;
  double variance = 0;
};

class Reference {
 public:
  Reference(const Tensors& tensors, const Attributes& attributes)
      : tensors_(tensors), attributes_(attributes), sum_(input(&tensors.x)) {
    add_skip();
    moments_.resize(sum_.shape[0] * sets_in_sample());
    if (tensors.moments != nullptr) {
      merge(Array(tensors.moments, false).read());
    } else {
      measure();
    }
  }

  void write() {
    Array sum = output(tensors_.sum);
    sum.for_each([&](const Index& at, double& value) { value = sum_[at]; });
    sum.write();
    Array measured(tensors_.measured, false);
    measured.for_each([&](const Index& at, double& value) {
      const auto [count, mean, variance] = moments_[at[0] * sets_in_sample() + at[1]];
      value = std::array{count, mean, mean - static_cast<float>(mean), variance}[at[2]];
    });
    measured.write();
    if (tensors_.y == nullptr) return;
    normalise();
    place(output(tensors_.y));
  }

 private:
  Array output(const TensorView* tensor) const { return {tensor, attributes_.channels_last == 1}; }
  Array input(const TensorView* tensor) const { return output(tensor).read(); }

  // A *set* is the elements that share their statistics.
  std::int64_t sets_in_sample() const {
    return attributes_.groups ? *attributes_.groups : sum_.shape[2] * sum_.shape[3] * sum_.shape[4];
  }

  Moments& moments_of(const Index& at) {
    const std::int64_t set = attributes_.groups
                                 ? at[1] / (sum_.shape[1] / *attributes_.groups)
                                 : (at[2] * sum_.shape[3] + at[3]) * sum_.shape[4] + at[4];
    return moments_[at[0] * sets_in_sample() + set];
  }

  // (X + skip) + bias in float32, rounded once to X's type.
  void add_skip() {
    Array skip = input(tensors_.skip);
    Array bias = input(tensors_.bias);
    if (!skip.is_given) return;
    sum_.for_each([&](const Index& at, double& value) {
      float total = static_cast<float>(value) + static_cast<float>(skip[at]);
      if (bias.is_given) total += static_cast<float>(bias[at]);
      value = round_to(tensors_.x.dtype, total);
    });
  }

  void measure() {
    const bool is_centred = !attributes_.mode || attributes_.mode == "layer";
    sum_.for_each([&](const Index& at, double value) {
      moments_of(at).count += 1;
      if (is_centred) moments_of(at).mean += value;
    });
    for (Moments& set : moments_) set.mean /= std::max(set.count, 1.0);
    sum_.for_each([&](const Index& at, double value) {
      Moments& set = moments_of(at);
      set.variance += (value - set.mean) * (value - set.mean) / set.count;
    });
  }

  void merge(Array parts) {
    const auto for_each_part = [&](auto body) {
      parts.for_each([&](const Index& at, double count) {
        const auto field = [&](std::int64_t i) { return parts[{at[0], at[1], at[2], i, 0}]; };
        if (at[3] == 0 && count != 0)
          body(moments_[at[1] * sets_in_sample() + at[2]],
               Moments{count, field(1) + field(2), field(3)});
      });
    };
    for_each_part([](Moments& whole, Moments part) { whole.count += part.count; });
    for_each_part(
        [](Moments& whole, Moments part) { whole.mean += part.mean * part.count / whole.count; });
    for_each_part([](Moments& whole, Moments part) {
      whole.variance +=
          (part.variance + std::pow(part.mean - whole.mean, 2)) * part.count / whole.count;
    });
  }

  double deviation(const Moments& set) const {
    const double epsilon = attributes_.epsilon.value_or(0);
    const double largest = attributes_.mode ? kLargestFloat / set.count : kLargestFloat;
    if (!(set.variance <= largest) || set.count == 0) return NAN;
    if (attributes_.mode == "l2") return std::max(std::sqrt(set.variance * set.count), epsilon);
    return std::sqrt(std::max(set.variance, 0.0) + epsilon);
  }

  double activate(double y) const {
    const auto& name = attributes_.activation;
    if (name == "silu") return y / (1 + std::exp(-y));
    if (name == "relu") return y < 0 ? 0 : y;
    if (name == "leaky_relu") return y < 0 ? y * attributes_.negative_slope.value_or(0) : y;
    if (name == "gelu") return y * std::erfc(-y / std::numbers::sqrt2) / 2;
    if (name != "gelu_tanh") return y;
    return y * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (y + 0.044715 * y * y * y))) / 2;
  }

  void normalise() {
    Array gamma = input(tensors_.gamma);
    Array beta = input(tensors_.beta);
    Array scale = input(tensors_.scale);
    Array shift = input(tensors_.shift);
    sum_.for_each([&](const Index& at, double& value) {
      const auto of = [&](Array& array, double otherwise) {
        return array.nearest(at, sum_.shape, otherwise);
      };
      const Moments& set = moments_of(at);
      const double y = (value - set.mean) / deviation(set) * of(gamma, 1) + of(beta, 0);
      value = activate(y * of(scale, 1) + of(shift, 0));
    });
  }

  void place(Array y) {
    Array past = input(tensors_.past);
    const std::int64_t frames = past.is_given ? past.shape[2] : 0;
    Index joined = sum_.shape;
    joined[2] += frames;
    const auto before =
        attributes_.pad_before.value();  // NOLINT(bugprone-unchecked-optional-access)
    y.for_each([&](Index at, double& value) {
      value = 0;
      for (std::size_t i = 2; i < at.size(); ++i) {
        at[i] -= before[i - 2];
        if (attributes_.pad_mode == "edge")
          at[i] = std::max<std::int64_t>(std::min(at[i], joined[i] - 1), 0);
      }
      for (std::size_t i = 1; i < at.size(); ++i) {
        if (at[i] < 0 || at[i] >= joined[i]) return;
      }
      value = at[2] < frames ? past[at] : sum_[{at[0], at[1], at[2] - frames, at[3], at[4]}];
    });
    y.write();
  }

  const Tensors& tensors_;
  const Attributes& attributes_;
  // S, and later the result before it is placed.
  Array sum_;
  std::vector<Moments> moments_;
};

}  // namespace

void reference_outputs(const Tensors& tensors, const Attributes& attributes) {
  Reference(tensors, attributes).write();
}

}  // namespace fused_norm_op
