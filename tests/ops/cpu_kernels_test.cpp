// What the CPU kernels promise beyond the contract, in each instruction set that they are built
// for.

// clang-format off
#include "opwright/sdk/cpu/simd_targets.hpp"
#include <hwy/targets.h>
// clang-format on

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "ops/checks.hpp"
#include "opwright/sdk/cpu/dispatch.hpp"
#include "opwright/sdk/workspace.hpp"
#include "sdk/cpu/worker_pool.hpp"

namespace opwright {
namespace {

constexpr ProblemMaker kMakers[] = {group_norm_problem,
                                    fused_norm_problem,
                                    crop_and_resize_problem,
                                    scatter_elements_problem,
                                    nms_problem,
                                    deformable_attention_problem,
                                    deformable_convolution_problem,
                                    roi_align_problem,
                                    gather_scatter_problem};

// Memory that ends at a page which faults, so that even a read past the end is caught.
class FencedMemory {
 public:
  FencedMemory() = default;
  FencedMemory(const FencedMemory&) = delete;
  ~FencedMemory() {
    for (const auto mapping : mappings_) munmap(mapping.data(), mapping.size());
  }

  std::span<std::byte> bytes(std::size_t size) {
    const std::size_t page = sysconf(_SC_PAGESIZE);
    const std::size_t usable = round_up(size, page);
    auto* start = static_cast<std::byte*>(mmap(nullptr, usable + page, PROT_READ | PROT_WRITE,
                                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    mappings_.emplace_back(start, usable + page);
    EXPECT_EQ(mprotect(start + usable, page, PROT_NONE), 0);
    return {start + usable - size, size};
  }

  TensorView zeros(const TensorDesc& desc) {
    return {desc.element_count() > 0 ? bytes(desc.storage_bytes()).data() : nullptr, desc};
  }

  TensorView copy(const TensorView& source) {
    TensorView view = zeros(source);
    copy_bytes(view.data, {}, source.data, {}, source.storage_bytes());
    return view;
  }

 private:
  std::vector<std::span<std::byte>> mappings_;
};

class CpuKernels : public testing::TestWithParam<std::int64_t> {
 protected:
  void SetUp() override {
    if (((supported_ | HWY_STATIC_TARGET) & GetParam()) == 0) GTEST_SKIP() << "this CPU lacks it";
    cpu::wide_targets() &= GetParam();
  }
  void TearDown() override { cpu::wide_targets() = supported_; }

  const std::int64_t supported_ = cpu::wide_targets();

  /// Inputs that the call leaves out are ignored.
  std::vector<TensorView> run(const Plan& plan, Views inputs, ThreadPool* pool = nullptr) {
    std::vector<TensorView> outputs;
    for (const auto& desc : plan.call().outputs) {
      if (desc) outputs.push_back(memory_.zeros(*desc));
    }
    plan.run(inputs, outputs, {.workspace = memory_.bytes(plan.workspace_size()), .threads = pool});
    return outputs;
  }

  std::vector<TensorView> run(std::string_view name, const std::vector<TensorView>& inputs,
                              const Attributes& attributes, const Tunables& tunables = {}) {
    const Operator& op = find_operator(name);
    return run(op.plan(op.bind({inputs.begin(), inputs.end()}, attributes), {.tunables = tunables}),
               inputs);
  }

  template <typename T = double>
  TensorView tensor(DType dtype, const Dims& shape, const std::vector<T>& cycle) {
    TensorView view = memory_.zeros({dtype, shape});
    for (std::int64_t i = 0; i < view.element_count(); ++i) {
      write_elements(view, i, std::array{cycle[i % cycle.size()]});
    }
    return view;
  }

  template <typename T = double>
  static std::vector<T> values_of(const TensorView& view) {
    std::vector<T> values(view.element_count());
    read_elements(view, 0, values);
    return values;
  }

  FencedMemory memory_;
};

TEST_P(CpuKernels, RandomProblemsAreRight) {
  for (const ProblemMaker make : kMakers) {
    for (std::uint64_t seed = 1000; seed < 1040; ++seed) {
      expect_right(workload_of(make(seed)), Device::cpu(), Bits::may_vary);
    }
  }
}

TEST_P(CpuKernels, StayInBoundsAndGiveTheSameBitsForAnyThreadCount) {
  cpu::WorkerPool pool(3);  // Of another size than any plan expects.
  for (const ProblemMaker make : kMakers) {
    for (std::uint64_t seed = 2000; seed < 2040; ++seed) {
      const Workload workload = workload_of(make(seed));
      const Trial trial(workload.op, workload.test);
      std::vector<TensorView> inputs;
      for (std::size_t i = 0; i < trial.inputs().size(); ++i) {
        inputs.push_back(trial.call().inputs[i] ? memory_.copy(trial.inputs()[i]) : TensorView());
      }
      const auto alone = run(trial.op().plan(trial.call(), {.threads = 1}), inputs);
      for (const int workers : {2, 7, 200}) {
        const Plan plan = trial.op().plan(
            trial.call(), {.tunables = {{"WORKERS", workers}, {"STREAM", workers % 2}}});
        EXPECT_LE(plan.workspace_size(), workspace_limit_of(trial, Device::cpu()))
            << describe(trial, plan);
        EXPECT_TRUE(std::ranges::equal(alone, run(plan, inputs, &pool), have_same_bits))
            << describe(trial, plan);
      }
    }
  }
}

// On a busy machine, each time that the threads meet can cost a time slice.
TEST_P(CpuKernels, ASplitGroupNormCallsOnItsThreadsOnceAndNeedsNoneAtTheSameTime) {
  struct OneByOne final : ThreadPool {
    int size() const override { return 1; }
    void run(std::int64_t count, Task task, void* state) override {
      ++calls;
      for (std::int64_t index = 0; index < count; ++index) task(state, index);
    }

    int calls = 0;
  } pool;
  const Tensor x = normal_tensor({DType::float32, {3, 5000, 4}}, Random(0));
  const std::vector<TensorView> inputs = {x};
  const Operator& op = find_operator("GroupNorm");
  const Call call = op.bind({x}, {{"groups", 2}});
  const auto plan = [&](const char* strategy) {
    return op.plan(call,
                   {.tunables = {{"STRATEGY", strategy}, {"WORKERS", 4}, {"TILE_SIZE", 999}}});
  };
  ASSERT_TRUE(plan("split").policy().starts_with("STRATEGY=split"));
  const auto split = run(plan("split"), inputs, &pool);
  EXPECT_EQ(pool.calls, 1);
  EXPECT_TRUE(std::ranges::equal(split, run(plan("fused"), inputs), have_same_bits));
}

TEST_P(CpuKernels, AFlatGroupGivesExactlyBeta) {
  for (const bool channels_last : {false, true}) {
    const TensorView x =
        tensor(DType::float32, channels_last ? Dims{1, 999, 6} : Dims{1, 6, 999}, {1000.1});
    const TensorView parameter = tensor(DType::float32, {6}, {0.3});
    const TensorView y =
        run("GroupNorm", {x, parameter, parameter},
            {{"groups", 2}, {"channels_last", channels_last}}, {{"TILE_SIZE", 200}})[0];
    EXPECT_EQ(values_of(y), std::vector<double>(y.element_count(), 0.3F));
  }
}

// A group of one gives beta, so beta chooses what SiLU sees.
TEST_P(CpuKernels, SiluIsWithinARoundingOrTwoOverItsWholeRange) {
  std::vector<double> betas = {-1e30, -1e4, 1e4};
  for (int step = -1600; step <= 1600; ++step) betas.push_back(step / 16.0);
  const std::int64_t channels = std::ssize(betas);
  const TensorView beta = tensor(DType::float32, {channels}, betas);
  for (const auto& [dtype, relative, absolute] : {std::tuple{DType::float32, 2e-6, 1e-35},
                                                  {DType::float16, 6e-4, 6e-8},
                                                  {DType::bfloat16, 4.1e-3, 1e-35}}) {
    const TensorView x = tensor(dtype, {1, channels}, {1});
    const auto y =
        values_of(run("GroupNorm", {x, beta, beta}, {{"groups", channels}, {"activation", 1}})[0]);
    for (std::int64_t i = 0; i < channels; ++i) {
      const double want = betas[i] / (1 + std::exp(-betas[i]));
      // An error in the exponent grows with it.
      const double spread = dtype == DType::float32 ? 1 + std::abs(betas[i]) / 30 : 1;
      ASSERT_NEAR(y[i], want, std::abs(want) * relative * spread + absolute)
          << to_string(dtype) << " at " << betas[i];
    }
  }
}

TEST_P(CpuKernels, ANanInGammaWithAnyPayloadStaysNanInBfloat16) {
  const TensorView gamma = memory_.zeros({DType::float32, {2}});
  std::memset(gamma.data, 0xFF, gamma.storage_bytes());
  const TensorView x = tensor(DType::bfloat16, {1, 2}, {1, 2});
  for (const double y : values_of(run("GroupNorm", {x, gamma, gamma}, {{"groups", 1}})[0])) {
    EXPECT_TRUE(std::isnan(y));
  }
}

TEST_P(CpuKernels, ScatterKeepsEveryUntouchedBitPattern) {
  constexpr std::int64_t kPatterns = 1 << 16;
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    const TensorView data = memory_.zeros({dtype, {kPatterns}});
    std::iota(data.as<std::uint16_t>(), data.as<std::uint16_t>() + kPatterns, 0);
    for (const char* reduction : {"none", "add", "mul", "min", "max", "mean"}) {
      // Element 0 is zero, and so is its one update.
      const TensorView output =
          run("ScatterElements", {data, tensor(DType::int32, {1}, {0}), tensor(dtype, {1}, {0})},
              {{"reduction", reduction}})[0];
      EXPECT_TRUE(have_same_bits(output, data)) << to_string(dtype) << " " << reduction;
    }
  }
}

TEST_P(CpuKernels, SixteenBitSumsRoundToEvenAndKeepInfinity) {
  for (const auto& [dtype, big] : {std::pair{DType::float16, 2048.0}, {DType::bfloat16, 256.0}}) {
    const TensorView output =
        run("ScatterElements",
            {tensor(dtype, {5}, {big, big, -big, HUGE_VAL, -HUGE_VAL}),
             tensor(DType::int32, {5}, {0, 1, 2, 3, 4}), tensor(dtype, {5}, {1, 3, -3, -6e4, 6e4})},
            {{"reduction", "add"}})[0];
    EXPECT_EQ(values_of(output), (std::vector{big, big + 4, -big - 4, HUGE_VAL, -HUGE_VAL}));
  }
}

TEST_P(CpuKernels, IntegerMeansRoundDownAtAnyMagnitude) {
  for (const std::int64_t base : {0LL, 1LL << 50, 1LL << 52, -(1LL << 60)}) {
    const TensorView output =
        run("ScatterElements",
            {tensor<std::int64_t>(DType::int64, {3}, {base - 1, base + 2, base + 3}),
             tensor(DType::int32, {6}, {0, 1, 2}), tensor<std::int64_t>(DType::int64, {6}, {base})},
            {{"reduction", "mean"}})[0];
    EXPECT_EQ(values_of<std::int64_t>(output), (std::vector{base - 1, base, base + 1}));
  }
}

// In place, so that hardly a page of the data is ever touched.
TEST_P(CpuKernels, ScatterReachesTargetsPastTwoToThe31) {
  constexpr std::int64_t kTargets = (std::int64_t{1} << 31) + 100;
  const TensorView data = memory_.zeros({DType::float16, {kTargets}});
  const std::vector<TensorView> inputs = {data, tensor(DType::int64, {3}, {5, kTargets - 2, -1}),
                                          tensor(DType::float16, {3}, {1, 2, 3})};
  const Operator& op = find_operator("ScatterElements");
  op.plan(op.bind({inputs.begin(), inputs.end()})).run(inputs, {&data, 1});
  const auto at = [&](std::int64_t target) { return static_cast<double>(data.as<Half>()[target]); };
  EXPECT_EQ((std::vector{at(5), at(kTargets - 2), at(kTargets - 1)}), (std::vector{1.0, 2.0, 3.0}));
}

TEST_P(CpuKernels, SamplesOutsideAreZeroBesideNanPixels) {
  const TensorView maps = tensor(DType::float32, {1, 9, 3, 3}, {NAN});
  const TensorView rois = tensor(DType::float32, {1, 1, 4}, {-1, -1, 2, 2});
  for (const char* strategy : {"direct", "staged"}) {
    const auto crops =
        values_of(run("CropAndResizeDynamic", {maps, rois}, {{"crop_height", 3}, {"crop_width", 3}},
                      {{"STRATEGY", strategy}})[0]);
    for (std::size_t i = 0; i < crops.size(); ++i) {
      EXPECT_TRUE(i % 9 == 4 ? std::isnan(crops[i]) : crops[i] == 0) << strategy << " at " << i;
    }
  }
}

std::vector<std::int64_t> compiled_targets() {
  std::vector<std::int64_t> targets;
  for (const std::int64_t target : {HWY_AVX3, HWY_AVX2, HWY_STATIC_TARGET})
    if (HWY_TARGETS & target) targets.push_back(target);
  return targets;
}

INSTANTIATE_TEST_SUITE_P(, CpuKernels, testing::ValuesIn(compiled_targets()),
                         [](const auto& info) { return hwy::TargetName(info.param); });

}  // namespace
}  // namespace opwright
