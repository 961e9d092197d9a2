#include "testing/runner.hpp"

#include <chrono>
#include <set>

#include "core/fail.hpp"
#include "testing/rig.hpp"

namespace opwright {
namespace {

std::string judge_error(const Case& test, const Error& error) {
  const std::string_view message = error.what();
  if (error.kind() != ErrorKind::refused) return std::string(message);
  if (!test.error) return fmt::format("the call was refused: {}", message);
  if (message.find(*test.error) != std::string_view::npos) return {};
  return fmt::format("the refusal should mention '{}', but it is: {}", *test.error, message);
}

std::string run_plan(Trial& trial, const Plan& plan) {
  const Case& test = trial.test();
  Rig rig(trial, plan);
  try {
    rig.run(plan);
  } catch (const Error& error) {
    const std::string failure = judge_error(test, error);
    return failure.empty() ? rig.damage() : failure;
  }
  if (!test.error) return rig.verdict();
  return fmt::format("the call should be refused because of '{}', but it ran", *test.error);
}

}  // namespace

Outcome attempt_case(const Case& test, const std::function<void(Outcome&)>& attempt) {
  const auto start = std::chrono::steady_clock::now();
  Outcome outcome{.name = test.name, .failure = test.obstacle};
  if (!outcome.passed()) return outcome;
  try {
    attempt(outcome);
  } catch (const Error& error) {
    outcome.failure = judge_error(test, error);
  } catch (const std::exception& error) {
    outcome.failure = fmt::format("an exception escaped: {}", error.what());
  }
  outcome.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return outcome;
}

Outcome run_case(const Operator& op, const Case& test, Device device, const Host& host) {
  return attempt_case(test, [&](Outcome& outcome) {
    Trial trial(op, test);
    const Plan plan = host(trial.op(), trial.call(), {.device = device, .tunables = test.tunables});
    outcome.policy = plan.policy();
    outcome.failure = run_plan(trial, plan);
  });
}

Outcome run_case(const Operator& op, const Case& test, Device device) {
  return attempt_case(test, [&](Outcome& outcome) {
    Trial trial(op, test);
    const Instance instance = trial.instance(device);
    std::set<std::string> policies;
    for (const Tunables& tunables :
         test.tunables.empty() ? instance.candidates(trial.call()) : std::vector{test.tunables}) {
      const Plan plan = instance.plan(trial.call(), tunables);
      if (!plan.policy().empty() && !policies.insert(plan.policy()).second) continue;
      outcome.policy = plan.policy();
      outcome.failure = run_plan(trial, plan);
      if (!outcome.failure.empty()) return;
    }
  });
}

}  // namespace opwright
