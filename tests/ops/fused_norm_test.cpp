#include "ops/checks.hpp"

namespace opwright {
namespace {

class FusedNorm : public DeviceTest {};

TEST_P(FusedNorm, RandomProblemsAreRight) {
  for_each_problem(fused_norm_problem, [](const std::string& line, std::uint64_t /*seed*/) {
    expect_right(workload_of(line), device(), Bits::repeat);
  });
}

TEST_P(FusedNorm, ALargeMeanLosesNoPrecision) {
  for (const char* statistic :
       {R"("mode": "layer")", R"("groups": 2)", R"("groups": 2, "parts": 3)"}) {
    for (const char* layout : {"true", "false"}) {
      const std::string fields = fmt::format(
          R"("nchw": [2, 96, 9, 40], "mean": 10000, "pad_before": [1], {}, "channels_last": {})",
          statistic, layout);
      expect_right(workload_of("fused_norm", fields), device(), Bits::repeat);
    }
  }
}

TEST_P(FusedNorm, WhatIsNotFiniteSpoilsOnlyItsOwnPixel) {
  for (const char* mode : {"rms", "l2", "layer"}) {
    for (const char* layout : {"true", "false"}) {
      Workload workload = workload_of(
          "fused_norm",
          fmt::format(R"("nchw": [1, 24, 5, 16], "dtype": "bfloat16", "activation": "relu", )"
                      R"("pad_channels": 8, "mode": "{}", "channels_last": {})",
                      mode, layout));
      edit_input(workload.test, "X", [](const Tensor& x) {
        set_element(x, 3, NAN);
        set_element(x, 700, HUGE_VAL);
        set_element(x, 1501, 1e30);
      });
      expect_right(workload, device(), Bits::repeat);
    }
  }
}

TEST_P(FusedNorm, ActivationsHoldFarFromZero) {
  for (const char* activation : {"silu", "relu", "leaky_relu", "gelu", "gelu_tanh"}) {
    for (const char* statistic : {R"("mode": "rms")", R"("groups": 1)"}) {
      Workload workload = workload_of(
          "fused_norm", fmt::format(R"("nchw": [1, 4096, 2], "beta": true, "activation": "{}", {})",
                                    activation, statistic));
      edit_input(workload.test, "beta", [](const Tensor& beta) {
        for (int i = 0; i < 4096; ++i) set_element(beta, i, std::sinh((i - 2048) / 128.0));
      });
      expect_right(workload, device(), Bits::repeat);
    }
  }
}

OPWRIGHT_ON_EVERY_DEVICE(FusedNorm);

}  // namespace
}  // namespace opwright
