#include "testing/bench.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "core/files.hpp"
#include "opwright/sdk/tunables.hpp"
#include "planners.hpp"
#include "spec/spec.hpp"
#include "testing/floor.hpp"
#include "testing/peers.hpp"
#include "testing/rotation.hpp"

namespace opwright {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

WorkloadLine line_of(const std::string& fields) {
  return parse_workload_file(R"({"name": "w", )" + fields + "}", "f").at(0);
}

Trial trial_of(const std::string& fields) {
  const Workload workload = make_workload(line_of(fields));
  return {workload.op, workload.test};
}

TEST(Workloads, TunablesAreTheProductOfTheirLists) {
  EXPECT_THAT(
      line_of(R"("op": "", "tunables": [{"A": [1, 2], "B": ["x", "y"]}, {}])").tunables,
      ElementsAre(Tunables{{"A", 1}, {"B", "x"}}, Tunables{{"A", 1}, {"B", "y"}},
                  Tunables{{"A", 2}, {"B", "x"}}, Tunables{{"A", 2}, {"B", "y"}}, Tunables{}));
}

TEST(Workloads, AMisspeltKeyIsRefusedWithItsLine) {
  const auto lines = parse_workload_file(
      "# comment\r\n\r\n{\"name\": \"w\", \"op\": \"group_norm\", \"group\": 2}\r\n", "f");
  EXPECT_THAT(
      [&] { make_workload(lines.at(0)); },
      testing::ThrowsMessage<Error>("f:3: there is no key 'group'; did you mean 'groups'?"));
}

TEST(Workloads, ThoseInTheProjectBind) {
  for (const char* file : {"bench/workloads.jsonl", "bench/quick.jsonl"}) {
    for (const WorkloadLine& line : parse_workload_file(read_file(file, 1 << 20), file)) {
      const Workload workload = make_workload(line);
      std::vector<std::optional<TensorDesc>> inputs;
      for (const CaseInput& input : workload.test.inputs) inputs.emplace_back(input.desc);
      EXPECT_NO_THROW(workload.op.bind(inputs, workload.test.attributes)) << line.name;
    }
  }
}

TEST(Workloads, SortedRowsAreSortedAndHaveOneTargetEach) {
  const Trial trial = trial_of(
      R"("op": "scatter_elements", "data": [90, 2], "updates": [50, 2], "indices": "sorted_rows")");
  const std::span indices(trial.inputs()[1].as<std::int64_t>(), 100);
  EXPECT_TRUE(std::ranges::is_sorted(indices));
  for (int row = 0; row < 50; ++row) EXPECT_EQ(indices[2 * row], indices[2 * row + 1]);
  EXPECT_GT(std::set(indices.begin(), indices.end()).size(), 25);
}

TEST(Rotation, HoldsAtLeast200MegabytesInAtMost100Sets) {
  const auto rotation_of = [](const char* pixels) {
    return Rotation(
        trial_of(std::string(R"("op": "group_norm", "groups": 1, "nchw": [1, 1, )") + pixels + "]"),
        Device::cpu());
  };
  EXPECT_EQ(rotation_of("10").sets().size(), 100);
  const Rotation large = rotation_of("1000000");
  EXPECT_EQ(large.bytes(), 8'000'008);
  EXPECT_EQ(large.sets().size(), 25);
}

TEST(Floor, WritesEveryByteAndNoMore) {
  for (const std::size_t read : {0, 160, 400000}) {
    const std::vector from(read, std::byte{1});
    std::vector to(300016, std::byte{7});
    cpu::move_bytes(from, std::span(to).first(300000));
    EXPECT_EQ(std::ranges::count(to, std::byte{1}), std::min<std::size_t>(read, 300000));
    EXPECT_EQ(std::ranges::count(to, std::byte{7}), 16);
  }
}

// The real kernel, unless SKIP is odd.
class SkippingKernel final : public Kernel {
 public:
  SkippingKernel(const Call& call, const Target& target)
      : real_(find_operator("GroupNorm").plan(call)),
        skips_(int_tunable(target.tunables, "SKIP").value_or(0) % 2 == 1) {}
  std::string policy() const override { return skips_ ? "skips" : "works"; }
  std::size_t workspace_size() const override { return real_.workspace_size(); }
  void run(Views inputs, Views outputs, const Context& context) const override {
    if (!skips_) real_.run(inputs, outputs, context);
  }

 private:
  Plan real_;
  bool skips_;
};

TEST(Bench, EachPolicyIsCheckedOnceAndAWrongOneIsNotTimed) {
  const WorkloadLine line = line_of(
      R"("op": "group_norm", "nchw": [1, 4, 9], "groups": 2, "tunables": {"SKIP": [0, 1, 2, 3]})");
  Workload workload = make_workload(line);
  Implementation code = workload.op.implementation();
  code.cpu = planning_with([](const Call& call, const Target& target) -> std::unique_ptr<Kernel> {
    return std::make_unique<SkippingKernel>(call, target);
  });
  workload.op = Operator(std::make_shared<OpSpec>(workload.op.spec()), code);
  std::vector<Measurement> rows;
  measure(workload, line.tunables, Device::cpu(),
          [&](const Measurement& row) { rows.push_back(row); });
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0].failure, "");
  EXPECT_GT(rows[0].us, 0);
  EXPECT_THAT(rows[1].failure, HasSubstr("never written"));
  EXPECT_EQ(rows[1].us, 0);
}

TEST(Peers, EachWorkloadCountsOnceWithItsFastestPolicy) {
  const Peers peers =
      parse_peers("workload,x,best_peer_us\r\na,,8\r\nb,,2\r\nc,,4\r\nd,,1\r\n", "f");
  const std::vector<Measurement> rows = {
      {.name = "a", .family = "f", .us = 1}, {.name = "a", .family = "f", .us = 4},
      {.name = "b", .family = "f", .us = 1}, {.name = "c", .family = "g", .us = 8},
      {.name = "d", .failure = "wrong"},     {.name = "unknown", .family = "g", .us = 1}};
  EXPECT_THAT(summarise(rows, peers),
              ElementsAre(FieldsAre("f", 2, DoubleEq(4), 5), FieldsAre("g", 1, DoubleEq(0.5), 0.5),
                          FieldsAre("all", 3, DoubleEq(2), 2)));
}

}  // namespace
}  // namespace opwright
