#include "testing/tune.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/fail.hpp"
#include "runtime/deterministic.hpp"
#include "runtime/tuning.hpp"

namespace opwright {
namespace {

constexpr int kRepeats = 3;
constexpr int kRounds = 3;
// A smaller gain may be noise, and the default also suits the data that was not timed.
constexpr double kLeastGain = 1.03;

// Nothing if the bits differ from run to run.
std::optional<std::size_t> repeated_bits(Bench& bench, const Plan& plan) {
  const std::size_t first = bench.fingerprint(plan);
  for (int run = 1; run < kRepeats; ++run) {
    if (bench.fingerprint(plan) != first) return std::nullopt;
  }
  return first;
}

// A tuning holds for one number of threads, and the CPU's bits must not depend on that number.
bool must_keep_bits(const Plan& plan) {
  const Attributes& attributes = plan.call().attributes;
  const auto asked = attributes.find(kDeterministic);
  return !plan.device().is_cuda() || (asked != attributes.end() && asked->second == Attribute(1));
}

std::string objection(Bench& bench, const Plan& plan, const Plan& by_default,
                      std::optional<std::size_t> default_bits) {
  if (!keeps_workspace_bound(bench.instance(), plan, by_default))
    return "it takes more workspace than the operator's bound";
  if (std::string failure = bench.check(plan); !failure.empty()) return failure;
  if (!default_bits) return {};
  const std::optional<std::size_t> bits = repeated_bits(bench, plan);
  if (!bits) return "its bits differ from run to run, and the default's do not";
  return bits != default_bits && must_keep_bits(plan) ? "its bits are not the default's" : "";
}

}  // namespace

Field screen_candidates(Bench& bench) {
  const Instance& instance = bench.instance();
  const Plan by_default = instance.plan(bench.call());
  if (const std::string failure = bench.check(by_default); !failure.empty()) refuse("{}", failure);
  const std::optional<std::size_t> default_bits = repeated_bits(bench, by_default);

  Field field{.contenders = {{{}, by_default}}};
  std::set<std::string> seen = {by_default.policy()};
  for (const Tunables& tunables : instance.candidates(bench.call())) {
    const Plan plan = instance.plan(bench.call(), tunables);
    const std::string policy = policy_of(plan, tunables);
    if (!seen.insert(policy).second) continue;
    if (const std::string why = objection(bench, plan, by_default, default_bits); !why.empty()) {
      field.exclusions.push_back(fmt::format("{}: {}", policy, why));
    } else {
      field.contenders.push_back({tunables, plan});
    }
  }
  return field;
}

TunedChoice fastest_of(const std::vector<Contender>& contenders,
                       const std::function<double(const Plan&)>& time) {
  // Other processes only ever add time, so the least of each counts.
  std::vector<double> times(contenders.size(), INFINITY);
  for (int round = 0; round < (contenders.size() > 1 ? kRounds : 1); ++round) {
    for (std::size_t i = 0; i < times.size(); ++i)
      times[i] = std::min(times[i], time(contenders[i].plan));
  }
  auto best = std::ranges::min_element(times);
  if (*best * kLeastGain > times.front()) best = times.begin();
  const Contender& winner = contenders[best - times.begin()];
  return {.tunables = winner.tunables,
          .policy = winner.plan.policy(),
          .us = *best,
          .default_us = times.front()};
}

}  // namespace opwright
