#include <gmock/gmock.h>

#include "ops/checks.hpp"

namespace opwright {
namespace {

constexpr std::size_t kSources = 2;
constexpr std::size_t kTargets = 3;

class GatherScatter : public DeviceTest {
 protected:
  /// The reference's output for a call without its last `edges`, which has no weights.
  static Oracle reference_without(std::int64_t edges) {
    return [=](const Call& call, Views given) {
      std::vector<TensorView> inputs(given.begin(), given.end());
      for (const std::size_t indices : {kSources, kTargets}) inputs[indices].shape[0] -= edges;
      std::map<std::string, Tensor> outputs;
      const TensorView output = outputs["output"] =
          Tensor({DType::float64, call.outputs[0].value().shape});
      find_operator("GatherScatter").implementation().reference(call, inputs, {&output, 1});
      return outputs;
    };
  }

  static void expect_last_edge_refused(Workload workload, std::string_view input, double index) {
    SCOPED_TRACE(fmt::format("{} ends in {}", input, index));
    edit_input(workload.test, input,
               [=](const Tensor& all) { set_element(all, all.element_count() - 1, index); });
    workload.test.oracle = reference_without(1);
    expect_bad_index_reported(workload, device(), input);
  }
};

TEST_P(GatherScatter, RandomProblemsAreRightAndRepeatWherePromised) {
  for_each_problem(gather_scatter_problem, [](const std::string& line, std::uint64_t seed) {
    Workload workload = workload_of(line);
    const auto& inputs = workload.test.inputs;
    workload.test.in_place = seed % 3 == 0 && inputs[0].desc.rank() == inputs[1].desc.rank();
    const bool repeats = !device().is_cuda() || workload.test.attributes["deterministic"] == 1;
    expect_right(workload, device(), repeats ? Bits::repeat : Bits::may_vary);
  });
}

// These sums are exact in float32, in any order, and far from exact in 16 bits. So an edge that is
// lost or taken twice shows.
TEST_P(GatherScatter, SumsOfIntegersAreExactWhateverTheDegrees) {
  for (const char* targets : {"uniform", "skewed", "sorted", "hub", "single"}) {
    for (const char* dtype : {"float32", "float16", "bfloat16"}) {
      const std::string fields =
          fmt::format(R"("x": [900, 3, 8], "rows": 700, "edges": 70001, "weight_axes": 2, )"
                      R"("values": "integers", "targets": "{}", "dtype": "{}")",
                      targets, dtype);
      expect_right(workload_of("gather_scatter", fields), device(), Bits::repeat);
    }
  }
}

TEST_P(GatherScatter, AHubOfAMillionEdgesTakesEveryReduction) {
  for (const char* reduction : {"none", "add", "min", "max", "mean"}) {
    const std::string fields =
        fmt::format(R"("x": [50000, 4], "edges": 2000000, "targets": "hub", "weight_axes": 1, )"
                    R"("values": "integers", "exclude_self": true, "reduction": "{}")",
                    reduction);
    expect_right(workload_of("gather_scatter", fields), device(), Bits::repeat);
  }
}

constexpr const char* kGraphs[] = {
    R"("x": [3000, 24], "edges": 700)",
    R"("x": [3000, 64], "edges": 30000, "targets": "hub", "reduction": "mean")",
    R"("x": [3000], "edges": 5000, "reduction": "none", "exclude_self": true)",
};

TEST_P(GatherScatter, AnEdgeWithABadIndexIsSkippedAndReportedOnce) {
  for (const char* graph : kGraphs) {
    for (const char* input : {"sources", "targets"}) {
      // The third is a valid index if it is cut to 32 bits.
      for (const double bad : {3000.0, -3001.0, 0x1p32, -0x1p63})
        expect_last_edge_refused(workload_of("gather_scatter", graph), input, bad);
    }
  }
}

TEST_P(GatherScatter, ANegativeIndexIsBadUnlessItsInputWraps) {
  for (const auto& [strict, other] : {std::pair{"sources", "targets"}, {"targets", "sources"}}) {
    Workload workload = workload_of("gather_scatter", kGraphs[0]);
    workload.test.attributes[fmt::format("wrap_{}", strict)] = 0;
    edit_input(workload.test, other, [](const Tensor& all) { set_element(all, 0, -1); });
    expect_right(workload, device(), Bits::may_vary);
    expect_last_edge_refused(workload, strict, -1);
  }
}

TEST_P(GatherScatter, EveryIndexIntoNoRowsIsBad) {
  for (const auto& [input, rows] : {std::pair{"sources", R"("x": [0, 4], "rows": 5)"},
                                    {"targets", R"("x": [5, 4], "rows": 0)"}}) {
    Workload workload = workload_of("gather_scatter", fmt::format(R"({}, "edges": 3)", rows));
    workload.test.oracle = reference_without(3);
    expect_bad_index_reported(workload, device(), input);
  }
}

OPWRIGHT_ON_EVERY_DEVICE(GatherScatter);

}  // namespace
}  // namespace opwright
