// The one computation behind FusedGroupNorm, ChannelNorm and GroupMoments.
//
// Both devices go by the pixels of Y, and ask of each where it comes from. So one pass writes the
// result, the past frames and the padding, and an edge that is repeated is computed again.
#pragma once

#include <array>

#include "activation.hpp"
#include "problem.hpp"

namespace fused_norm_op {

using namespace opwright;
using group_norm_op::Activation;

inline constexpr int kAxes = 3;
/// Along the spatial axes. Those that a call lacks are first, and have an extent of 1.
using Coordinates = std::array<std::int64_t, kAxes>;

enum class Statistic : std::uint8_t { group, rms, l2, layer };

/// One tensor's strides, which are 0 where it is broadcast.
struct Layout {
  OPWRIGHT_HOST_DEVICE std::int64_t offset_of(std::int64_t index, const Coordinates& at) const {
    return index * sample + at[0] * axes[0] + at[1] * axes[1] + at[2] * axes[2];
  }

  bool operator==(const Layout&) const = default;

  bool is_given;
  std::int64_t sample;
  std::int64_t channel;
  Coordinates axes;
};

/// Along an axis, Y has padding, then the past, then what comes from X, and padding again.
struct Axis {
  OPWRIGHT_HOST_DEVICE bool is_plain() const { return output == extent; }

  std::int64_t before = 0;
  std::int64_t past = 0;
  std::int64_t extent = 1;
  std::int64_t output = 1;
  /// How many pixels of X share one of the scale and the shift.
  std::int64_t factor = 1;
};

/// Where a pixel of Y comes from.
struct Source {
  enum class Kind : std::uint8_t { zeros, past, x };
  Kind kind;
  /// It repeats an edge, so it must not write S again.
  bool is_padding;
  Coordinates at;
};

struct Problem {
  OPWRIGHT_HOST_DEVICE Source source_of(const Coordinates& output) const {
    Source source{Source::Kind::x, false, {}};
    for (int i = 0; i < kAxes; ++i) {
      const std::int64_t wanted = output[i] - axes[i].before;
      const std::int64_t last = axes[i].past + axes[i].extent - 1;
      const std::int64_t nearest = wanted < 0 ? 0 : wanted > last ? last : wanted;
      source.is_padding |= nearest != wanted;
      if (nearest < axes[i].past) source.kind = Source::Kind::past;
      source.at[i] = nearest < axes[i].past ? nearest : nearest - axes[i].past;
    }
    if (!has_pixels || (source.is_padding && !repeats_edges)) source.kind = Source::Kind::zeros;
    return source;
  }

  std::int64_t output_pixels() const { return axes[0].output * axes[1].output * axes[2].output; }
  std::int64_t output_elements() const { return norm.samples * output_channels * output_pixels(); }
  bool measures_groups() const { return statistic == Statistic::group && parts < 0; }
  /// Whether it is only a group norm and an activation.
  bool is_plain() const;
  /// The pointers without those of the inputs that are empty, and so count as left out.
  Pointers given(Pointers pointers) const;

  /// X and its groups, as the first pass of a group norm sees them.
  group_norm_op::Problem norm;
  Statistic statistic;
  Activation activation;
  std::int64_t output_channels;
  /// How many parts the given moments have, or -1.
  std::int64_t parts;
  /// Neighbours that every tensor steps through evenly are merged.
  std::array<Axis, kAxes> axes;
  /// S has that of X.
  Layout x;
  Layout skip;
  Layout scale;
  Layout shift;
  Layout past;
  Layout y;
  /// Whether channels are adjacent in X and Y. Otherwise pixels along the innermost axis are.
  bool channels_last;
  bool has_gamma;
  bool has_beta;
  bool repeats_edges;
  /// Whether X and the past have any between them.
  bool has_pixels;
};

Problem problem_of(const Tensors& tensors, const Attributes& attributes);

/// For group norm's own passes, which write to `y`.
inline group_norm_op::Pointers norm_pointers(const Pointers& pointers, void* y) {
  return {pointers.x, pointers.gamma, pointers.beta, pointers.skip, pointers.bias, y, pointers.sum};
}

/// Runs a plain problem as the group norm that it is.
class PlainPlan final : public Plan {
 public:
  PlainPlan(const Problem& problem, std::unique_ptr<group_norm_op::Plan> plan)
      : problem_(problem), plan_(std::move(plan)) {}

  std::string policy() const override { return plan_->policy(); }
  std::size_t workspace_size() const override { return plan_->workspace_size(); }
  bool checks_its_launches() const override { return true; }

  void run(const Pointers& pointers, const Context& context) const override {
    plan_->run(norm_pointers(problem_.given(pointers), pointers.y), context);
  }

 private:
  Problem problem_;
  std::unique_ptr<group_norm_op::Plan> plan_;
};

}  // namespace fused_norm_op
