// The `fused_norm` and `group_moments` lines of bench/README.md.

#include "testing/compare.hpp"
#include "testing/workloads/images.hpp"

namespace opwright::fused_norm_op {
namespace {

// Describes tensors from their shapes with channels first, in the layout of the line.
class Layout {
 public:
  explicit Layout(const WorkloadFields& fields)
      : dtype_(fields.dtype("dtype", DType::float32)),
        is_last_(fields.flag("channels_last")),
        moves_channels_(is_last_ && !fields.line().find("pitch")) {}

  bool moves_channels() const { return moves_channels_; }

  TensorDesc describe(Dims nchw, std::int64_t pitch = 0, bool is_opposite = false) const {
    Dims strides =
        is_last_ != is_opposite ? channels_last_strides(nchw, 1, pitch) : linear_strides(nchw);
    if (moves_channels_) {
      for (Dims* dims : {&nchw, &strides})
        std::rotate(dims->begin() + 1, dims->begin() + 2, dims->end());
    }
    return {dtype_, nchw, strides};
  }

 private:
  DType dtype_;
  bool is_last_;
  bool moves_channels_;
};

Case sum_case(const WorkloadFields& fields, Random random, std::vector<std::string> keys) {
  keys.insert(keys.end(), {"nchw", "dtype", "channels_last", "pitch", "groups", "mean", "skip",
                           "bias", "sum_output"});
  fields.allow_keys(keys);
  const Dims nchw = fields.extents("nchw");
  if (nchw.size() < 2) fields.line().reject("nchw needs at least two extents");
  const Layout layout(fields);
  const TensorDesc x = layout.describe(nchw, fields.integer("pitch", 0));
  Case test{.attributes = {{"channels_last", layout.moves_channels()}},
            .inputs = {normal_input("X", x, random.fork(0), fields.number("mean", 0))}};
  if (fields.line().find("groups")) test.attributes["groups"] = fields.count("groups");
  if (const std::string skip = fields.choice("skip", {"none", "full", "per_channel"});
      skip != "none") {
    const TensorDesc desc = skip == "full" ? x : TensorDesc(x.dtype, {nchw[0], nchw[1]});
    test.inputs.push_back(normal_input("skip", desc, random.fork(1)));
  }
  if (fields.flag("bias"))
    test.inputs.push_back(normal_input("bias", {x.dtype, {nchw[1]}}, random.fork(2)));
  if (fields.flag("sum_output")) test.outputs.push_back({.name = "S", .tolerance = Tolerance()});
  return test;
}

// A quarter of the parts are empty.
CaseInput moments_input(const Dims& shape, double mean, Random random) {
  return computed_input("moments", {DType::float32, shape}, [=](std::int64_t i) {
    const bool is_empty = i >= product(shape) / shape[0] && random.below(i, 4) == 0;
    const double count = is_empty ? 0 : static_cast<double>(1 + random.below(i, 1000));
    return std::array{count, mean + random.normal(i) / 4, random.normal(i) / 1e4,
                      0.5 + random.uniform(i)}[i % 4];
  });
}

void add_placement(Case& test, const WorkloadFields& fields) {
  for (const char* key : {"pad_before", "pad_after"}) {
    if (!fields.line().find(key)) continue;
    const Dims given = fields.extents(key);
    std::vector<std::int64_t> pads(given.begin(), given.end());
    pads.resize(std::max<std::size_t>(pads.size(), 3));
    test.attributes[key] = pads;
  }
  test.attributes["pad_mode"] = fields.choice("pad_mode", {"zeros", "edge"});
  test.attributes["pad_channels"] = fields.integer("pad_channels", 0);
}

Workload fused_norm(const WorkloadFields& fields, Random random) {
  Case test = sum_case(
      fields, random,
      {"mode", "gamma", "gamma_dtype", "beta", "activation", "scale", "shift", "coarse", "past",
       "other_layout", "parts", "pad_before", "pad_after", "pad_mode", "pad_channels"});
  const Dims nchw = fields.extents("nchw");
  const Layout layout(fields);
  const bool has_groups = test.attributes.contains("groups");
  if (!has_groups) test.attributes["mode"] = fields.choice("mode", {"rms", "l2", "layer"});
  test.attributes["activation"] =
      fields.choice("activation", {"none", "silu", "relu", "leaky_relu", "gelu", "gelu_tanh"});
  add_placement(test, fields);

  const auto add = [&](const char* name, const TensorDesc& desc) {
    test.inputs.push_back(normal_input(name, desc, random.fork(test.inputs.size() + 3)));
  };
  for (const char* name : {"gamma", "beta"}) {
    if (fields.flag(name))
      add(name, {fields.dtype("gamma_dtype", test.inputs[0].desc.dtype), {nchw[1]}});
  }
  const bool is_opposite = fields.flag("other_layout");
  for (const char* name : {"scale", "shift"}) {
    if (fields.flag(name)) add(name, layout.describe(fields.extents("coarse"), 0, is_opposite));
  }
  if (fields.line().find("past") && nchw.size() > 2) {
    Dims shape = nchw;
    shape[2] = fields.count("past");
    add("past", layout.describe(shape, 0, is_opposite));
  }
  if (const std::int64_t parts = fields.integer("parts", 0); parts > 0) {
    test.inputs.push_back(moments_input({parts, nchw[0], fields.count("groups"), 4},
                                        fields.number("mean", 0), random.fork(20)));
  }
  return {"fused_norm", find_operator(has_groups ? "FusedGroupNorm" : "ChannelNorm"), test};
}

Workload group_moments(const WorkloadFields& fields, Random random) {
  Case test = sum_case(fields, random, {});
  // They are float32, but only as precise as the type of X needs.
  test.outputs.push_back(
      {.name = "moments", .tolerance = contract_tolerance(test.inputs[0].desc.dtype)});
  return {"fused_norm", find_operator("GroupMoments"), test};
}

const WorkloadRegistration kFusedNorm("fused_norm", fused_norm);
const WorkloadRegistration kGroupMoments("group_moments", group_moments);

}  // namespace
}  // namespace opwright::fused_norm_op
