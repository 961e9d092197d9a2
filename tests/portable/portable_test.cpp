// Holds portable kernels to float64, on a GPU and in each of the CPU's instruction sets.

#include <gmock/gmock.h>
#include <hwy/detect_targets.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "kernels.hpp"
#include "opwright/error.hpp"
#include "opwright/sdk/cpu/dispatch.hpp"
#include "opwright/sdk/elements.hpp"

namespace opwright::kernels {
namespace {

using Values = std::vector<double>;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr int kSeeds = 150;
constexpr double kUntouched = 77;

// A view into a larger tensor, whose other elements show a stray store.
class Placed {
 public:
  Placed(const TensorDesc& desc, std::int64_t offset, const Values& values, Device device)
      : desc_(desc), offset_bytes_(offset * size_of(desc.dtype)) {
    const auto count = static_cast<std::int64_t>(desc.storage_bytes() / size_of(desc.dtype));
    const Tensor host(TensorDesc(desc.dtype, {count + offset + 40}));
    write_elements(host, 0, Values(host.element_count(), kUntouched));
    write_elements(within(host), 0, values);
    storage_ = copy_to(device, host);
    view = within(storage_);
  }

  /// Fails the test if an element outside the view has changed.
  Values values() const {
    const Tensor host = copy_to(Device::cpu(), storage_);
    Values inside(desc_.element_count());
    read_elements(within(host), 0, inside);
    write_elements(within(host), 0, Values(inside.size(), kUntouched));
    Values all(host.element_count());
    read_elements(host, 0, all);
    EXPECT_EQ(std::ranges::count(all, kUntouched), std::ssize(all));
    return inside;
  }

  TensorView view;

 private:
  TensorView within(const TensorView& whole) const {
    return {whole.as<std::byte>() + offset_bytes_, desc_, whole.device};
  }

  TensorDesc desc_;
  std::size_t offset_bytes_;
  Tensor storage_;
};

// The row-major position in `part` of each element of `whole`, with `part` from `first_axis` on.
std::int64_t broadcast_index(std::int64_t index, const Dims& whole, const Dims& part,
                             std::size_t first_axis) {
  Dims strides;
  for (std::size_t axis = 0; axis < whole.size(); ++axis) strides.push_back(0);
  const Dims own = linear_strides(part);
  for (std::size_t axis = 0; axis < part.size(); ++axis)
    strides[first_axis + axis] = part[axis] == 1 ? 0 : own[axis];
  return TensorDesc(DType::float32, whole, strides).offset_of(index);
}

testing::AssertionResult agree(const Values& got, const Values& want, DType dtype, double absolute,
                               double relative) {
  relative += dtype == DType::float16 ? 0x1p-11 : dtype == DType::bfloat16 ? 0x1p-8 : 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const bool is_same =
        got[i] == round_to(dtype, want[i]) || (std::isnan(got[i]) && std::isnan(want[i]));
    const bool is_near = std::isfinite(want[i]) &&
                         std::abs(got[i] - want[i]) <= absolute + relative * std::abs(want[i]);
    if (!is_same && !is_near)
      return testing::AssertionFailure() << "[" << i << "] is " << got[i] << ", not " << want[i];
  }
  return testing::AssertionSuccess();
}

class Portable : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "Cuda") {
      if (cuda_device_count() == 0) GTEST_SKIP() << "there is no usable GPU";
      device_ = Device::cuda();
      kernels_ = &on_cuda;
      return;
    }
    const std::int64_t wanted = GetParam() == "Avx512" ? HWY_AVX3
                                : GetParam() == "Avx2" ? HWY_AVX2
                                                       : 0;
    if ((all_targets_ & wanted) != wanted) GTEST_SKIP() << "this CPU lacks " << GetParam();
    cpu::wide_targets() = wanted;
  }

  void TearDown() override { cpu::wide_targets() = all_targets_; }

  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  // Each seed has a usual type and layout, from which only some seeds let a tensor stray.
  void start(int seed) {
    random_.seed(seed);
    usual_type_ = one_of({DType::float32, DType::float16, DType::bfloat16});
    is_ragged_ = seed % 2 == 1;
  }

  Dims random_shape(int least_rank) {
    const std::int64_t most = (device_.is_cuda() ? 100 : 1) * one_of({300, 300, 6'000, 20'000});
    while (true) {
      Dims shape;
      for (auto rank = least_rank + random_() % 4; rank > 0; --rank)
        shape.push_back(one_of({1, 1, 2, 3, 8, 8, 13, 32, 40, 64, 257, 1024, 4099, 18'000}));
      if (product(shape) <= most) return shape;
    }
  }

  Placed random_tensor(const Dims& shape) {
    const auto strays = [&] { return is_ragged_ && random_() % 3 == 0; };
    const DType dtype =
        strays() ? one_of({DType::float32, DType::float16, DType::bfloat16}) : usual_type_;
    std::vector<int> axes(shape.size());
    std::iota(axes.rbegin(), axes.rend(), 0);
    if (strays()) std::ranges::shuffle(axes, random_);
    Dims strides = shape;
    std::int64_t stride = 1;
    for (const int axis : axes) {
      strides[axis] = stride;
      stride = stride * shape[axis] + (strays() ? one_of({1, 8}) : 0);
    }
    Values values(product(shape));
    for (double& value : values) value = static_cast<double>(random_() % 8000) / 1000 - 4;
    return {{dtype, shape, strides}, strays() ? 1 : 0, values, device_};
  }

  Dims broadcast_part(const Dims& shape, std::size_t first, std::size_t end) {
    Dims part;
    for (std::size_t axis = first; axis < end; ++axis)
      part.push_back(random_() % 3 == 0 ? 1 : shape[axis]);
    return part;
  }

  Placed dense(DType dtype, const Dims& shape, const Values& values = {}) {
    return {{dtype, shape}, 0, values, device_};
  }

  const std::int64_t all_targets_ = cpu::wide_targets();
  const Kernels* kernels_ = &on_cpu;
  Device device_;
  std::mt19937 random_;
  DType usual_type_ = DType::float32;
  bool is_ragged_ = false;
};

INSTANTIATE_TEST_SUITE_P(On, Portable, testing::Values("Baseline", "Avx2", "Avx512", "Cuda"),
                         [](const auto& info) { return info.param; });

TEST_P(Portable, FunctionsHoldOverAllFloats) {
  using Exact = double (*)(double, double);
  const std::pair<Function, Exact> functions[] = {
      {Function::sin, [](double a, double) { return std::sin(a); }},
      {Function::cos, [](double a, double) { return std::cos(a); }},
      {Function::exp, [](double a, double) { return std::exp(a); }},
      {Function::log, [](double a, double) { return std::log(a); }},
      {Function::tanh, [](double a, double) { return std::tanh(a); }},
      {Function::erf, [](double a, double) { return std::erf(a); }},
      {Function::sigmoid, [](double a, double) { return 1 / (1 + std::exp(-a)); }},
      {Function::sqrt, [](double a, double) { return std::sqrt(a); }},
      {Function::rsqrt, [](double a, double) { return 1 / std::sqrt(a); }},
      {Function::floor, [](double a, double) { return std::floor(a); }},
      {Function::abs, [](double a, double) { return std::abs(a); }},
      {Function::pow, [](double a, double b) { return std::pow(a, b); }},
      {Function::divide, [](double a, double b) { return a / b; }},
      {Function::min, [](double a, double b) { return std::isnan(a) || a < b ? a : b; }},
      {Function::max, [](double a, double b) { return std::isnan(a) || a > b ? a : b; }},
      {Function::compare, [](double a, double b) {
         return a < b && b > 0 ? 1 : !(a >= b) || a == 2 ? 2 : a != b ? 3 : a <= 0 ? 4 : -a;
       }}};
  Values first, second;
  const Values specials = {0, -0.0, 1, -1, 2, 88.5, -100, 1e-42, 3e38, INFINITY, -INFINITY, NAN};
  for (const double a : specials) {
    first.insert(first.end(), specials.size(), a);
    second.insert(second.end(), specials.begin(), specials.end());
  }
  std::uniform_real_distribution<double> unit(-1, 1);
  for (const double exponents : {0, 4, 16, 127}) {
    for (int i = 0; i < 3000; ++i) {
      first.push_back(4 * unit(random_) * std::exp2(exponents * unit(random_)));
      second.push_back(4 * unit(random_));
    }
  }
  const Placed a = dense(DType::float32, {std::ssize(first)}, first);
  const Placed b = dense(DType::float32, a.view.shape, second);
  const Placed y = dense(DType::float32, a.view.shape);
  first = a.values();
  second = b.values();
  for (const auto& [function, exact] : functions) {
    kernels_->apply(function, a.view, b.view, y.view);
    Values want(first.size());
    std::ranges::transform(first, second, want.begin(), exact);
    // Near a root of a sine, only the absolute error is small.
    const double absolute = function <= Function::cos ? 1e-7 : 0x1p-126;
    EXPECT_TRUE(agree(y.values(), want, DType::float32, absolute, 5 * 0x1p-23))
        << "function " << int(function);
  }
}

TEST_P(Portable, MapBroadcastsAnyTypesAndStrides) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    start(seed);
    const Dims shape = random_shape(0);
    const std::size_t rank = shape.size();
    const std::size_t b_axis = random_() % (rank + 1), c_axis = random_() % (rank + 1);
    const Placed a = random_tensor(shape), y = random_tensor(shape);
    const Placed b = random_tensor(broadcast_part(shape, b_axis, std::min(b_axis + 2, rank)));
    const Placed c = random_tensor(broadcast_part(shape, c_axis, rank));
    const bool has_c = seed % 5 != 0;
    kernels_->multiply_add(a.view, b.view, b_axis, has_c ? &c.view : nullptr, y.view);

    Values want = a.values();
    const Values factors = b.values(), terms = c.values();
    for (std::int64_t i = 0; i < std::ssize(want); ++i) {
      want[i] *= factors[broadcast_index(i, shape, b.view.shape, b_axis)];
      want[i] += has_c ? terms[broadcast_index(i, shape, c.view.shape, c_axis)] : 3;
    }
    ASSERT_TRUE(agree(y.values(), want, y.view.dtype, 2e-6, 2e-7)) << "seed " << seed;
  }
}

TEST_P(Portable, ReducesAlongAnyAxis) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    start(seed);
    const Dims shape = random_shape(1);
    const int rank = static_cast<int>(shape.size());
    const int axis = seed % 3 == 0 ? static_cast<int>(random_() % rank) : rank - 1;
    const std::size_t weight_axis = random_() % rank;
    const Placed x = random_tensor(shape), y = random_tensor(shape);
    const Placed weight = random_tensor(broadcast_part(shape, weight_axis, rank));
    kernels_->softmax(x.view, weight.view, axis - seed % 2 * rank, y.view);

    Values want = x.values();
    const Values weights = weight.values();
    const std::int64_t step = linear_strides(shape)[axis];
    const auto row_of = [&](std::int64_t i) { return i / step / shape[axis] * step + i % step; };
    Values sums(want.size());
    for (std::int64_t i = 0; i < std::ssize(want); ++i)
      sums[row_of(i)] += want[i] = std::exp(want[i]);
    for (std::int64_t i = 0; i < std::ssize(want); ++i)
      want[i] *=
          weights[broadcast_index(i, shape, weight.view.shape, weight_axis)] / sums[row_of(i)];
    ASSERT_TRUE(agree(y.values(), want, y.view.dtype, 0x1p-24, 1e-5)) << "seed " << seed;
  }
}

TEST_P(Portable, ANanSpoilsOnlyItsOwnRow) {
  for (const DType dtype : {DType::float32, DType::float16, DType::bfloat16}) {
    Values logits(2 * 100, -INFINITY), want(100, NAN);
    logits[70] = NAN;
    logits[100] = 5;
    want.resize(logits.size());
    want[100] = 1;
    const Placed x = dense(dtype, {2, 100}, logits), one = dense(dtype, {}, {1});
    kernels_->softmax(x.view, one.view, 1, x.view);
    EXPECT_TRUE(agree(x.values(), want, dtype, 0, 0));
  }
}

TEST_P(Portable, StreamsALargeOutput) {
  for (const std::int64_t offset : {0, 1}) {
    const Dims shape = {3, 400'000};
    const Placed a = dense(DType::float16, {}, {2}), b = dense(DType::float16, {3}, {1, 2, 3});
    const Placed y({DType::float32, shape}, offset, {}, device_);
    kernels_->multiply_add(a.view, b.view, 0, nullptr, y.view);
    Values want;
    for (const double value : {5, 7, 9}) want.insert(want.end(), shape[1], value);
    EXPECT_TRUE(y.values() == want);
  }
}

TEST_P(Portable, GathersAnyTypesAndStrides) {
  for (int seed = 0; seed < kSeeds / 5; ++seed) {
    start(seed);
    const std::int64_t height = one_of({0, 1, 7, device_.is_cuda() ? 3000 : 90});
    const std::int64_t width = one_of({1, 5, 203, 256});
    Values chosen(height);
    for (double& row : chosen) row = static_cast<double>(random_() % 9);
    const Placed rows = dense(DType::int64, {height}, chosen);
    const Placed x = random_tensor({width, 9}), bias = random_tensor({width});
    const Placed y = random_tensor({height, width});
    kernels_->take(x.view, rows.view, seed % 3 == 0 ? nullptr : &bias.view, y.view);

    const Values table = x.values(), biases = seed % 3 == 0 ? Values(width, 3) : bias.values();
    Values want;
    for (const double row : chosen) {
      for (std::int64_t j = 0; j < width; ++j) want.push_back(table[j * 9 + int(row)] + biases[j]);
    }
    ASSERT_TRUE(agree(y.values(), want, y.view.dtype, 1e-6, 0)) << "seed " << seed;
  }
}

TEST_P(Portable, AtomicAddsLoseNothing) {
  constexpr std::int64_t kBins = 101, kEach = 250;  // bfloat16 counts exactly up to 256.
  Values targets(kBins * kEach);
  for (std::size_t i = 0; i < targets.size(); ++i) targets[i] = static_cast<double>(i % kBins);
  const Placed bins = dense(DType::int32, {kBins * kEach}, targets);
  for (const DType dtype : {DType::float32, DType::float16, DType::bfloat16}) {
    const Placed sums = dense(dtype, {kBins}, Values(kBins));
    const Placed counts = dense(DType::int64, {kBins}, Values(kBins));
    kernels_->count(bins.view, sums.view, counts.view);
    EXPECT_EQ(sums.values(), Values(kBins, kEach));
    EXPECT_EQ(counts.values(), Values(kBins, kEach));
  }
}

TEST_P(Portable, TakesEmptyTensorsAndRefusesWrongOnes) {
  const auto view = [&](DType dtype, const Dims& shape) {
    return TensorView(nullptr, {dtype, shape}, device_);
  };
  const TensorView empty = view(DType::float32, {3, 0}), one = view(DType::float32, {1});
  for (const int axis : {0, 1}) kernels_->softmax(empty, one, axis, empty);
  kernels_->multiply_add(empty, one, 0, nullptr, empty);

  const TensorView x = view(DType::float32, {2, 3}), integers = view(DType::int32, {2});
  const auto refuses = [](const char* cause) { return ThrowsMessage<Error>(HasSubstr(cause)); };
  EXPECT_THAT([&] { kernels_->softmax(x, one, 2, x); }, refuses("no axis 2"));
  EXPECT_THAT([&] { kernels_->softmax(x, empty, 0, x); }, refuses("3x0 does not broadcast"));
  EXPECT_THAT([&] { kernels_->multiply_add(x, x, 1, nullptr, x); }, refuses("does not broadcast"));
  EXPECT_THAT([&] { kernels_->softmax(x, integers, 0, x); }, refuses("not 2:int32"));
  EXPECT_THAT([&] { kernels_->take(x, integers, nullptr, x); }, refuses("as int64"));
  EXPECT_THAT([&] { kernels_->take(x, view(DType::int64, {1}), nullptr, one); },
              refuses("for 2 axes"));
}

}  // namespace
}  // namespace opwright::kernels
