#include "fit/fit.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "fit/least_squares.hpp"

namespace opwright::fit {
namespace {

// An error that all of a problem's policies share does not change their ranks, so most is forgiven.
// The rest fixes the scale.
constexpr double kForgiven = 0.75;
// Beyond this, in the logarithm, an error is more likely the data's doing, as with skewed indices.
constexpr double kOutlier = 0.15;
// The pull of each constant towards its start, beside the weight of 1 that a fastest sample has.
constexpr double kPull = 0.01;

Tunables tunables_of(std::string_view policy) {
  Tunables tunables;
  for (const std::string_view choice : split(policy, ' ')) {
    const std::size_t equals = choice.find('=');
    const std::string_view value = choice.substr(equals + 1);
    const std::optional<std::int64_t> number = parse_int(value);
    tunables[std::string(choice.substr(0, equals))] =
        number ? Attribute(*number) : Attribute(std::string(value));
  }
  return tunables;
}

double fastest_us(const Samples& samples) { return std::ranges::min(samples, {}, &Sample::us).us; }

// Its square grows only linearly past kOutlier.
double softened(double error) {
  return error * std::sqrt(2 / (1 + std::hypot(1, error / kOutlier)));
}

// Slow policies count for less, since all that matters of them is that they lose.
void add_residuals(const Samples& samples, double fastest, const Constants& constants,
                   Vector& residuals) {
  const std::size_t first = residuals.size();
  double shared = 0;
  double weights = 0;
  for (const Sample& sample : samples) {
    const double ratio = std::max(sample.estimate.us(constants) / sample.us, 1e-9);
    shared += fastest / sample.us * residuals.emplace_back(std::log(ratio));
    weights += fastest / sample.us;
  }
  for (std::size_t i = 0; i < samples.size(); ++i) {
    double& residual = residuals[first + i];
    residual =
        std::sqrt(fastest / samples[i].us) * softened(residual - kForgiven * shared / weights);
  }
}

}  // namespace

gpu::Card card_of(const MeasuredGpu& gpu) {
  return {gpu.properties.name, gpu.properties.compute_capability, gpu.properties.multiprocessors,
          gpu.bytes_per_second};
}

std::optional<Call> call_of(const Model& model, const WorkloadLine& line) {
  const Workload workload = make_workload(line);
  if (line.misaligned || std::ranges::count(model.operators, workload.op.name()) == 0)
    return std::nullopt;
  return bind_case(workload.op, workload.test);
}

std::vector<Samples> samples_of(const Model& model, const std::vector<WorkloadLine>& lines,
                                const Report& report) {
  if (!report.gpu) fail(ErrorKind::unreadable, "the measurements are not of a GPU");
  const gpu::Properties& gpu = report.gpu->properties;
  if (report.gpu->usable_multiprocessors != gpu.multiprocessors)
    fail(ErrorKind::unreadable, "the measurements are of a green context, and not of a whole GPU");
  std::map<std::string, std::pair<std::optional<Call>, Samples>> by_name;
  for (const WorkloadLine& line : lines) {
    if (!by_name.try_emplace(line.name, call_of(model, line), Samples()).second)
      line.fields.line().reject("an earlier workload has the same name");
  }
  const Constants constants = model.constants_for(card_of(*report.gpu));
  for (const Measurement& row : report.rows) {
    const auto found = by_name.find(row.name);
    if (found == by_name.end())
      fail(ErrorKind::unreadable, "'{}' was measured, but is not among the workloads", row.name);
    auto& [call, samples] = found->second;
    if (!call || !row.failure.empty()) continue;
    // A policy is spelt as the tunables that force it, whatever constants first led to it.
    auto estimate = model.estimate(*call, gpu, constants, tunables_of(row.policy));
    if (estimate && estimate->policy == row.policy)
      samples.push_back({*std::move(estimate), row.us});
  }
  std::vector<Samples> problems;
  for (auto& [name, problem] : by_name) {
    if (!problem.second.empty()) problems.push_back(std::move(problem.second));
  }
  return problems;
}

// The unknowns are the logarithms of the constants over their starts, so that they stay positive.
Fit fit_constants(const std::vector<Samples>& problems, const Constants& start) {
  const auto constants_at = [&](const Vector& point) {
    Constants constants = start;
    for (std::size_t i = 0; i < point.size(); ++i) constants[i] *= std::exp(point[i]);
    return constants;
  };
  Vector fastest(problems.size());
  std::ranges::transform(problems, fastest.begin(), fastest_us);
  const Residuals residuals = [&](const Vector& point) {
    const Constants constants = constants_at(point);
    Vector all;
    for (std::size_t i = 0; i < problems.size(); ++i)
      add_residuals(problems[i], fastest[i], constants, all);
    for (const double distance : point) all.push_back(kPull * distance);
    return all;
  };
  const Vector point = least_squares(residuals, Vector(start.size()));
  Fit fit{constants_at(point)};
  const std::vector<Vector> columns = jacobian(residuals, point);
  for (std::size_t i = 0; i < point.size(); ++i) {
    // One that the times have driven towards 0 no longer matters, but only because they fixed it.
    const bool has_moved = std::abs(point[i]) > 1;
    fit.is_determined.push_back(has_moved || std::sqrt(dot(columns[i], columns[i])) > 10 * kPull);
  }
  return fit;
}

Regret regret_of(const std::vector<Samples>& problems, const Constants& constants) {
  const auto estimate = [&](const Sample& sample) { return sample.estimate.us(constants); };
  Regret regret;
  for (const Samples& samples : problems) {
    if (samples.size() > 1)
      regret.add(std::ranges::min_element(samples, {}, estimate)->us, fastest_us(samples));
  }
  return regret;
}

std::string print_table(const Model& model, const gpu::Card& card, const Fit& fit) {
  std::string text =
      fmt::format("constexpr Table kSm{}{{\n    {{{}, {}, {}, {:.4g}}},\n    {{\n",
                  card.compute_capability, json_string(std::string(card.name)),
                  card.compute_capability, card.multiprocessors, card.bytes_per_second);
  for (std::size_t i = 0; i < model.names.size(); ++i) {
    text += fmt::format("        .{} = {:.4g},{}\n", model.names[i], fit.constants[i],
                        fit.is_determined[i] ? "" : "  // The measurements do not fix it.");
  }
  return text + "    },\n};\n";
}

}  // namespace opwright::fit
