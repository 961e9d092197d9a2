#include "ops/draft.hpp"

namespace opwright {
namespace {

void set_modulation(Draft& draft, Dims nchw) {
  const int which = static_cast<int>(draft.between(0, 3));
  draft.set("scale", which != 0);
  draft.set("shift", which != 1);
  if (draft.one_in(3)) nchw[0] = 1;
  for (std::int64_t& extent : std::span(nchw).subspan(2)) {
    const auto factor = draft.pick<std::int64_t>({1, 1, 2, 2, 3, 8, extent});
    extent = extent == 0 ? 1 : extent % factor == 0 ? extent / factor : extent;
  }
  draft.set("coarse", nchw);
}

void set_placement(Draft& draft, const Dims& nchw) {
  if (nchw.size() > 2 && draft.one_in(3)) draft.set("past", draft.between(0, 2));
  if (draft.one_in(4)) draft.set("pad_channels", draft.pick({1, 8, 32}));
  if (draft.one_in(2)) return;
  for (const char* key : {"pad_before", "pad_after"}) {
    Dims pads;
    for (std::size_t axis = 2; axis < nchw.size(); ++axis) pads.push_back(draft.pick({0, 0, 1, 2}));
    draft.set(key, pads);
  }
  draft.set("pad_mode", draft.pick({"zeros", "edge"}));
}

}  // namespace

std::string fused_norm_problem(std::uint64_t seed) {
  const bool only_measures = seed % 5 == 4;
  const bool has_groups = only_measures || seed % 2 == 0;
  Draft draft(only_measures ? "group_moments" : "fused_norm", seed);
  const auto rank = draft.pick<std::size_t>({2, 3, 4, 4, 5, 5, 5});
  const std::int64_t groups = has_groups ? draft.pick({1, 2, 3, 8, 32}) : 1;
  const std::int64_t channels =
      groups * (has_groups ? draft.pick({1, 1, 3, 4, 8, 10, 40})
                           : draft.pick({3, 7, 16, 96, 96, 128, 200, 384, 1031, 2048}));
  Dims nchw = {draft.between(1, 3), channels};
  for (const std::int64_t extent : draft.shape(rank - 2, draft.size() / 4 / product(nchw)))
    nchw.push_back(extent);
  draft.maybe_empty(nchw[draft.between(0, rank - 1)]);

  draft.set("nchw", nchw);
  draft.set("dtype", draft.float_type());
  draft.set_layout(nchw[1]);
  draft.set("mean", draft.pick({0, 0, 0, 3, -30}));
  if (has_groups) draft.set("groups", groups);
  const bool adds = draft.one_in(2);
  if (adds) {
    draft.set("skip", draft.pick({"full", "full", "per_channel"}));
    draft.set("bias", draft.one_in(2));
    draft.set("sum_output", draft.one_in(2));
  }
  if (only_measures) return draft.line();

  if (!has_groups) draft.set("mode", draft.pick({"rms", "l2", "layer"}));
  if (has_groups && !adds && draft.one_in(3)) draft.set("parts", draft.between(1, 5));
  draft.set("gamma", !draft.one_in(4));
  draft.set("beta", draft.one_in(2));
  draft.set("gamma_dtype", draft.float_type());
  draft.set("activation",
            draft.pick({"none", "silu", "silu", "relu", "leaky_relu", "gelu", "gelu_tanh"}));
  draft.set("other_layout", draft.one_in(3));
  if (draft.one_in(2)) set_modulation(draft, nchw);
  if (!draft.one_in(3)) set_placement(draft, nchw);
  return draft.line();
}

}  // namespace opwright
