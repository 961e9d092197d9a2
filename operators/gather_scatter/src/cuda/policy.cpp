#include "cuda/policy.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include <opwright/sdk/tunables.hpp>

namespace gather_scatter_op {
namespace {

constexpr std::int64_t kLineBytes = 128;
constexpr std::int64_t kUsualSpan = 64;
constexpr std::int64_t kLongestSpan = 1 << 26;
constexpr std::int64_t kLargestCapacity = 1 << 16;

std::int64_t carry_bytes(const Problem& problem, std::int64_t span) {
  return problem.edges / span * problem.width * std::int64_t{sizeof(float)};
}

// Short spans share a hub among many threads, but each needs a carry.
int choose_span_bits(const Problem& problem, const Tunables& tunables) {
  std::int64_t span = kUsualSpan;
  while (carry_bytes(problem, span) > problem.workspace_limit / 8) span *= 2;
  span = tunable_within(tunables, "SPAN", span, kEntryGroup, kLongestSpan);
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(span))) - 1;
}

// Targets that are drawn evenly should all but never fill a bucket. One thread walks a whole
// bucket, so a dense graph's edges are better left to spans.
int choose_capacity(const Problem& problem, int span_bits, const Tunables& tunables) {
  const std::int64_t rows = std::max(problem.targets.count, 1);
  const double mean = static_cast<double>(problem.edges) / static_cast<double>(rows);
  const auto usual = static_cast<std::int64_t>(mean + 5 * std::sqrt(mean)) + 4;

  // The rest of the workspace is the ranks, the spills, the counts, the starts and the carries.
  const std::int64_t entry_bytes = std::int64_t{4} * entry_words(problem);
  const std::int64_t taken = problem.edges * (4 + entry_bytes) + 8 * rows +
                             2 * carry_bytes(problem, std::int64_t{1} << span_bits);
  const std::int64_t room = (problem.workspace_limit - taken) * 7 / 8 / (rows * entry_bytes);
  const std::int64_t preferred = std::min({round_up(usual, 2 * kEntryGroup), 2 * kUsualSpan, room});
  const std::int64_t capacity =
      tunable_within(tunables, "CAPACITY", preferred, 0, kLargestCapacity);
  return static_cast<int>(capacity / kEntryGroup * kEntryGroup);
}

// As many lines of every row of x as half of L2 holds. Each slice reads the lists again, so there
// is only one if even a line of each row would be far too much.
std::int64_t choose_slice_bytes(const Problem& problem, const gpu::Properties& gpu,
                                const Tunables& tunables) {
  const std::int64_t line_of_each = std::max(problem.sources.count, 1) * kLineBytes;
  const std::int64_t lines = std::max<std::int64_t>(gpu.l2_bytes / 2 / line_of_each, 1);
  const std::int64_t row_lines = ceil_div(problem.row_bytes(), kLineBytes);
  const std::int64_t slices = line_of_each > 2 * gpu.l2_bytes ? 1 : ceil_div(row_lines, lines);
  const std::int64_t bytes = tunable_within(
      tunables, "SLICE_BYTES", ceil_div(row_lines, slices) * kLineBytes, 1, problem.row_bytes());
  return std::min(round_up(bytes, gpu::kVectorBytes), problem.row_bytes());
}

}  // namespace

std::string to_string(const Policy& policy) {
  const std::string listing = policy.sorts ? policy_text({{"STRATEGY", "sort"}})
                                           : policy_text({{"STRATEGY", "buckets"},
                                                          {"CAPACITY", policy.capacity},
                                                          {"MERGE", policy.merges_counts}});
  return listing + " " +
         policy_text({{"SPAN", 1 << policy.span_bits},
                      {"SLICE_BYTES", policy.slice_bytes},
                      {"WORKGROUP_SIZE", policy.threads},
                      {"IN_FLIGHT", policy.in_flight},
                      {"STREAM", policy.streams_output}});
}

Policy choose_policy(const Problem& problem, const gpu::Properties& gpu, const Tunables& tunables) {
  const bool sorts = problem.deterministic || forced_strategy(tunables) == "sort";
  const int span_bits = choose_span_bits(problem, tunables);
  const std::int64_t slice_bytes = choose_slice_bytes(problem, gpu, tunables);
  // An output that fits in L2 beside x is better left there for the next kernel.
  const std::int64_t rows = std::int64_t{problem.sources.count} + problem.targets.count;
  const bool is_large = rows * problem.row_bytes() > gpu.l2_bytes;
  return {.sorts = sorts,
          .capacity = sorts ? 0 : choose_capacity(problem, span_bits, tunables),
          .merges_counts = int_tunable(tunables, "MERGE").value_or(1) != 0,
          .span_bits = span_bits,
          .slice_bytes = slice_bytes,
          .threads = gpu::block_threads(tunables, kThreads, kThreads),
          .in_flight = int_tunable(tunables, "IN_FLIGHT").value_or(4) > 4 ? 8 : 4,
          .streams_output = int_tunable(tunables, "STREAM").value_or(is_large) != 0};
}

std::vector<Tunables> candidate_tunables(const Problem& problem) {
  std::vector<Tunables> candidates = {{},
                                      {{"SLICE_BYTES", 64}},
                                      {{"SLICE_BYTES", 128}},
                                      {{"SLICE_BYTES", 256}},
                                      {{"SLICE_BYTES", problem.row_bytes()}},
                                      {{"IN_FLIGHT", 8}},
                                      {{"WORKGROUP_SIZE", 64}},
                                      {{"WORKGROUP_SIZE", 128}},
                                      {{"STREAM", 0}},
                                      {{"STREAM", 1}},
                                      {{"SPAN", 32}},
                                      {{"SPAN", 128}}};
  if (problem.deterministic) return candidates;
  candidates.insert(
      candidates.end(),
      {{{"STRATEGY", "sort"}}, {{"MERGE", 0}}, {{"CAPACITY", 0}}, {{"CAPACITY", 32}}});
  return candidates;
}

}  // namespace gather_scatter_op
