#include "ops/checks.hpp"

namespace opwright {
namespace {

class ScatterElements : public DeviceTest {
 protected:
  /// The reference's output for inputs that `repair` has changed.
  static Oracle reference_after(
      const std::function<void(Tensor& indices, Tensor& updates)>& repair) {
    return [=](const Call& call, Views inputs) {
      Tensor indices = copy_to(Device::cpu(), inputs[1]);
      Tensor updates = copy_to(Device::cpu(), inputs[2]);
      repair(indices, updates);
      std::map<std::string, Tensor> outputs;
      const TensorView output = outputs["output"] = Tensor({DType::float64, inputs[0].shape});
      find_operator("ScatterElements")
          .implementation()
          .reference(call, std::array<TensorView, 3>{inputs[0], indices, updates}, {&output, 1});
      return outputs;
    };
  }
};

TEST_P(ScatterElements, RandomProblemsAreRightAndRepeatWherePromised) {
  for_each_problem(scatter_elements_problem, [](const std::string& line, std::uint64_t seed) {
    Workload workload = workload_of(line);
    workload.test.in_place = seed % 3 == 0;
    const bool repeats = !device().is_cuda() || workload.test.attributes["deterministic"] == 1;
    expect_right(workload, device(), repeats ? Bits::repeat : Bits::may_vary);
  });
}

constexpr const char* kShapes[] = {
    R"("data": [50, 64], "updates": [3000, 64], "indices": "rows")",
    R"("data": [3000, 24], "updates": [700, 24], "indices": "uniform")",
    R"("data": [40], "updates": [100000], "indices": "skewed")",
};

TEST_P(ScatterElements, TheLastDuplicateWinsWherePromised) {
  for (const char* shape : kShapes) {
    const std::string fields = fmt::format(R"({}, "duplicates_differ": true, "deterministic": {})",
                                           shape, device().is_cuda());
    expect_right(workload_of("scatter_elements", fields), device(), Bits::repeat);
  }
}

// The CUDA kernels mark a cell that has had no update with these bits.
TEST_P(ScatterElements, AnUpdateMayHaveAnyBits) {
  for (const char* shape : kShapes) {
    Workload workload =
        workload_of("scatter_elements", fmt::format(R"({}, "dtype": "int32")", shape));
    edit_input(workload.test, "updates", [](const Tensor& all) {
      write_elements(all, 0, std::vector<std::int64_t>(all.element_count(), 0x7FDB7FDB));
    });
    expect_right(workload, device(), Bits::repeat);
  }
}

// These sums are exact in float32, in any order, and far from exact in 16 bits.
TEST_P(ScatterElements, SixteenBitSumsAreRoundedOnce) {
  for (const char* shape : kShapes) {
    for (const char* dtype : {"float16", "bfloat16"}) {
      const std::string fields = fmt::format(
          R"({}, "dtype": "{}", "reduction": "add", "values": "integers")", shape, dtype);
      expect_right(workload_of("scatter_elements", fields), device(), Bits::may_vary);
    }
  }
}

TEST_P(ScatterElements, OneBadIndexIsReportedOnce) {
  for (const char* shape : kShapes) {
    // The third is a valid index if it is cut to 32 bits.
    for (const double bad : {3000.0, -3001.0, 0x1p32, -0x1p63}) {
      SCOPED_TRACE(fmt::format("the index is {}", bad));
      Workload workload =
          workload_of("scatter_elements", fmt::format(R"({}, "reduction": "add")", shape));
      constexpr std::int64_t kPlace = 1001;
      edit_input(workload.test, "indices",
                 [=](const Tensor& all) { set_element(all, kPlace, bad); });
      workload.test.oracle = reference_after([](Tensor& indices, Tensor& updates) {
        set_element(indices, kPlace, 0);
        set_element(updates, kPlace, 0);
      });
      expect_bad_index_reported(workload, device(), "indices");
    }
  }
}

TEST_P(ScatterElements, ARowOfBadIndicesIsReportedOnce) {
  for (const char* shape : kShapes) {
    for (const char* reduction : {"none", "add", "mul", "max", "mean"}) {
      for (const bool deterministic : {false, true}) {
        Workload workload = workload_of(
            "scatter_elements",
            fmt::format(R"({}, "dtype": "float16", "reduction": "{}", "deterministic": {})", shape,
                        reduction, deterministic));
        const std::int64_t targets = workload.test.inputs[0].desc.shape[0];
        edit_input(workload.test, "indices", [=](const Tensor& all) {
          const std::vector<std::int64_t> row(all.strides[0], targets);
          write_elements(all, all.element_count() - std::ssize(row), row);
        });
        workload.test.oracle = reference_after([](Tensor& indices, Tensor& updates) {
          --indices.shape[0];
          --updates.shape[0];
        });
        expect_bad_index_reported(workload, device(), "indices");
      }
    }
  }
}

TEST_P(ScatterElements, EveryIndexIntoAnEmptyAxisIsBad) {
  Workload workload = workload_of("scatter_elements", R"("data": [0, 4], "updates": [3, 4])");
  workload.test.oracle = reference_after(
      [](Tensor& indices, Tensor& updates) { indices.shape[0] = updates.shape[0] = 0; });
  expect_bad_index_reported(workload, device(), "indices");
}

OPWRIGHT_ON_EVERY_DEVICE(ScatterElements);

}  // namespace
}  // namespace opwright
