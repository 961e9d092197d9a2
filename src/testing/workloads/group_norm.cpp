// The `group_norm` and `skip_group_norm` lines of bench/README.md.

#include "testing/workload.hpp"

namespace opwright::group_norm_op {
namespace {

// X as the operator takes it: channels move to the end unless a pitch asks for strides.
TensorDesc x_of(const WorkloadFields& fields, Dims nchw, bool moves_channels) {
  const DType dtype = fields.dtype("dtype", DType::float32);
  if (moves_channels) {
    std::rotate(nchw.begin() + 1, nchw.begin() + 2, nchw.end());
  } else if (fields.flag("channels_last")) {
    return {dtype, nchw, channels_last_strides(nchw, 1, fields.integer("pitch", 0))};
  }
  return {dtype, nchw};
}

Case group_norm_case(const WorkloadFields& fields, Random random,
                     std::vector<std::string> other_keys) {
  other_keys.insert(other_keys.end(), {"nchw", "dtype", "channels_last", "pitch", "groups", "silu",
                                       "gamma_dtype", "beta_dtype", "mean"});
  fields.allow_keys(other_keys);
  const Dims nchw = fields.extents("nchw");
  if (nchw.size() < 2) fields.line().reject("nchw needs at least two extents");
  const bool moves_channels = fields.flag("channels_last") && !fields.line().find("pitch");
  const TensorDesc x = x_of(fields, nchw, moves_channels);
  const auto per_channel = [&](const char* key) {
    return TensorDesc(fields.dtype(key, x.dtype), {nchw[1]});
  };
  return {
      .attributes = {{"groups", fields.line().at("groups").as_int()},
                     {"activation", fields.flag("silu")},
                     {"channels_last", moves_channels}},
      .inputs = {normal_input("X", x, random.fork(0), fields.integer("mean", 0)),
                 normal_input("gamma", per_channel("gamma_dtype"), random.fork(1)),
                 normal_input("beta", per_channel("beta_dtype"), random.fork(2))},
  };
}

Workload group_norm(const WorkloadFields& fields, Random random) {
  return {"group_norm", find_operator("GroupNorm"), group_norm_case(fields, random, {})};
}

Workload skip_group_norm(const WorkloadFields& fields, Random random) {
  Case test = group_norm_case(fields, random, {"skip", "bias", "sum_output"});
  const Dims nchw = fields.extents("nchw");
  TensorDesc skip = test.inputs[0].desc;
  const std::string form = fields.choice("skip", {"full", "per_channel", "per_channel_4d"});
  if (form == "per_channel") skip = {skip.dtype, {nchw[0], nchw[1]}};
  if (form == "per_channel_4d") skip = {skip.dtype, {nchw[0], 1, 1, nchw[1]}};
  test.inputs.push_back(normal_input("skip", skip, random.fork(3)));
  if (fields.flag("bias")) {
    test.inputs.push_back(normal_input("bias", {skip.dtype, {nchw[1]}}, random.fork(4)));
  }
  if (fields.flag("sum_output")) test.outputs.push_back({.name = "S", .tolerance = Tolerance()});
  return {"group_norm", find_operator("SkipGroupNorm"), test};
}

const WorkloadRegistration kGroupNorm("group_norm", group_norm);
const WorkloadRegistration kSkipGroupNorm("skip_group_norm", skip_group_norm);

}  // namespace
}  // namespace opwright::group_norm_op
