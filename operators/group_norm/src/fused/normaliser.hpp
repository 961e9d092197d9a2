// From statistics to the three numbers that normalise an element. Both devices use these.
#pragma once

#include <cfloat>
#include <cmath>

#include <opwright/sdk/workspace.hpp>

#include "fused/fused_problem.hpp"
#include "moments.hpp"

namespace fused_norm_op {

using group_norm_op::StoredMoments;

/// The result is (x - centre) * scale + shift. What the centre misses of the mean is in the shift.
struct Normaliser {
  float centre;
  float scale;
  float shift;
};

/// The Normalisers of each sample's channels, as three arrays. For a norm over channels they have
/// only gamma and beta, which all samples share.
struct Table {
  static std::int64_t entries(const Problem& problem) {
    return (problem.statistic == Statistic::group ? problem.norm.samples : 1) *
           problem.norm.channels;
  }

  OPWRIGHT_HOST_DEVICE static std::int64_t first_of(const Problem& problem, std::int64_t sample) {
    return problem.statistic == Statistic::group ? sample * problem.norm.channels : 0;
  }

  float* centres;
  float* scales;
  float* shifts;
};

/// A Table in a workspace that does not exist yet.
class TableSpace {
 public:
  TableSpace(const Problem& problem, WorkspaceLayout& workspace) {
    for (auto& array : arrays_)
      array = workspace.add<float>(problem.y.is_given ? Table::entries(problem) : 0);
  }

  Table in(std::span<std::byte> workspace) const {
    return {arrays_[0].in(workspace), arrays_[1].in(workspace), arrays_[2].in(workspace)};
  }

 private:
  std::array<WorkspaceArray<float>, 3> arrays_;
};

/// From the sums of a pixel's distances from `centre`, and of their squares. Only a layer norm has
/// a centre other than 0, or reads `distances`.
OPWRIGHT_HOST_DEVICE inline Normaliser normaliser_of_pixel(const Problem& problem, float centre,
                                                           float distances, float squares) {
  const float epsilon = problem.norm.epsilon;
  // An infinite sum would make every result a plausible beta.
  if (!(squares <= FLT_MAX)) return {centre, NAN, NAN};
  if (problem.statistic == Statistic::l2) return {0, 1 / fmaxf(sqrtf(squares), epsilon), 0};
  const float share = 1 / static_cast<float>(problem.norm.channels);
  const float offset = problem.statistic == Statistic::layer ? distances * share : 0;
  const float scale = 1 / sqrtf(fmaxf(squares * share - offset * offset, 0) + epsilon);
  return {centre, scale, -offset * scale};
}

/// `moments` is (parts, samples, groups), and `group` counts those of every sample. A norm over
/// channels has none, and gets the identity.
OPWRIGHT_HOST_DEVICE inline Normaliser normaliser_of_group(const Problem& problem,
                                                           const StoredMoments* moments,
                                                           std::int64_t group) {
  if (problem.statistic != Statistic::group) return {0, 1, 0};
  group_norm_op::Moments whole{};
  for (std::int64_t part = 0; part < (problem.parts < 0 ? 1 : problem.parts); ++part) {
    const StoredMoments one = moments[part * problem.norm.samples * problem.norm.groups + group];
    const double count = one.count;
    if (count != 0) whole.merge({count, double{one.mean} + one.rest_of_mean, one.variance * count});
  }
  const double variance = whole.squared_deviations / whole.count;
  const double scale =
      fabs(variance) <= FLT_MAX ? 1 / sqrt(fmax(variance, 0.0) + problem.norm.epsilon) : NAN;
  const auto centre = static_cast<float>(whole.mean);
  return {centre, static_cast<float>(scale), static_cast<float>((centre - whole.mean) * scale)};
}

OPWRIGHT_HOST_DEVICE inline float read_float(const void* tensor, DType dtype, std::int64_t index,
                                             float otherwise) {
  if (tensor == nullptr) return otherwise;
  if (dtype == DType::float32) return static_cast<const float*>(tensor)[index];
  if (dtype == DType::float16) return static_cast<float>(static_cast<const Half*>(tensor)[index]);
  return static_cast<float>(static_cast<const BFloat16*>(tensor)[index]);
}

/// Follows `group` with the channel's gamma and beta.
OPWRIGHT_HOST_DEVICE inline void set_entry(const Table& table, std::int64_t entry,
                                           std::int64_t channel, const Normaliser& group,
                                           const Problem& problem, const Pointers& pointers) {
  const float gamma = read_float(pointers.gamma, problem.norm.gamma_dtype, channel, 1);
  const float beta = read_float(pointers.beta, problem.norm.beta_dtype, channel, 0);
  // The CPU's rounding to bfloat16 cannot take a NaN that has a payload.
  const auto plain = [](float value) { return std::isnan(value) ? NAN : value; };
  table.centres[entry] = plain(group.centre);
  table.scales[entry] = plain(group.scale * gamma);
  table.shifts[entry] = plain(group.shift * gamma + beta);
}

}  // namespace fused_norm_op
