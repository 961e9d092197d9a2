// Deformable convolution with float32 coordinates and float64 sums. It shares no code with the
// kernels, so that it can judge them.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include <opwright/sdk/cpu/parallel.hpp>
#include <opwright/sdk/elements.hpp>

#include "operators.hpp"

namespace deformable_convolution_op {

using namespace opwright;

namespace {

class Convolution {
 public:
  Convolution(const Tensors& tensors, const Attributes& attributes)
      : attributes_(attributes),
        x_(widened(&tensors.x)),
        offset_(widened(&tensors.offset)),
        mask_(widened(tensors.mask)),
        weight_(widened(&tensors.weight)),
        bias_(widened(tensors.bias)),
        output_(tensors.output) {}

  void make_row(std::int64_t image, std::int64_t row) const {
    const std::int64_t taps = weight_.shape[2] * weight_.shape[3];
    const std::int64_t depth = weight_.shape[1] * taps;
    const std::int64_t group_outputs = weight_.shape[0] / attributes_.group;
    std::vector<double> samples(x_.shape[1] * taps);
    for (std::int64_t column = 0; column < output_.shape[3]; ++column) {
      for (std::int64_t i = 0; i < std::ssize(samples); ++i)
        samples[i] = sample(image, i / taps, i % taps, row, column);
      for (std::int64_t out = 0; out < weight_.shape[0]; ++out) {
        const double* weights = weight_.as<double>() + out * depth;
        at(output_, image, out, row, column) =
            std::transform_reduce(weights, weights + depth, &samples[out / group_outputs * depth],
                                  bias_.data != nullptr ? bias_.as<double>()[out] : 0.0);
      }
    }
  }

 private:
  static Tensor widened(const TensorView* tensor) {
    return tensor != nullptr ? convert_elements(*tensor, DType::float64) : Tensor();
  }

  static double& at(const TensorView& tensor, std::int64_t image, std::int64_t channel,
                    std::int64_t row, std::int64_t column) {
    const Dims& strides = tensor.strides;
    return tensor
        .as<double>()[image * strides[0] + channel * strides[1] + row * strides[2] + column];
  }

  double sample(std::int64_t image, std::int64_t channel, std::int64_t tap, std::int64_t row,
                std::int64_t column) const {
    const std::int64_t offset_group = channel / (x_.shape[1] / attributes_.deformable_group);
    const std::int64_t mask_channel = offset_group * weight_.shape[2] * weight_.shape[3] + tap;
    const auto position = [&](int axis, std::int64_t output, std::int64_t along) -> double {
      const std::int64_t regular = output * attributes_.stride[1 - axis] -
                                   attributes_.padding[1 - axis] +
                                   along * attributes_.dilation[1 - axis];
      return static_cast<float>(regular) +
             static_cast<float>(at(offset_, image, 2 * mask_channel + axis, row, column));
    };
    const double y = position(0, row, tap / weight_.shape[3]);
    const double x = position(1, column, tap % weight_.shape[3]);
    if (!(y > -1 && x > -1)) return 0;
    const double scale = mask_.data != nullptr ? at(mask_, image, mask_channel, row, column) : 1;
    double sum = 0;
    for (const double i : {std::floor(y), std::floor(y) + 1}) {
      for (const double j : {std::floor(x), std::floor(x) + 1}) {
        if (i < 0 || i >= static_cast<double>(x_.shape[2])) continue;
        if (j < 0 || j >= static_cast<double>(x_.shape[3])) continue;
        sum += scale * (1 - std::abs(y - i)) * (1 - std::abs(x - j)) *
               at(x_, image, channel, static_cast<std::int64_t>(i), static_cast<std::int64_t>(j));
      }
    }
    return sum;
  }

  const Attributes& attributes_;
  Tensor x_;
  Tensor offset_;
  Tensor mask_;
  Tensor weight_;
  Tensor bias_;
  const TensorView& output_;
};

}  // namespace

void reference_outputs(const Tensors& tensors, const Attributes& attributes) {
  if (tensors.output.element_count() == 0) return;
  const Convolution convolution(tensors, attributes);
  const std::int64_t rows = tensors.output.shape[2];
  cpu::parallel_for(default_thread_pool(), tensors.output.shape[0] * rows,
                    [&](std::int64_t i) { convolution.make_row(i / rows, i % rows); });
}

std::optional<ValueRange> input_range(const Call& call, std::size_t input) {
  if (input == 1) return ValueRange{-2, 2};
  if (input != 3) return std::nullopt;
  // As in a trained network, the outputs are about as large as the inputs.
  const Dims shape = call.inputs[input].value_or(TensorDesc()).shape;
  const double bound = std::sqrt(3.0 / static_cast<double>(shape[1] * shape[2] * shape[3]));
  return ValueRange{-bound, bound};
}

}  // namespace deformable_convolution_op
