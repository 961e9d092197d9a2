// Problems of every operator, for tests of what all of them promise.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "ops/checks.hpp"

namespace opwright {

struct Family {
  /// The typical problems, then some random ones.
  std::vector<Workload> workloads(int random_problems, int first_seed = 1000) const {
    std::vector<Workload> made;
    made.reserve(typical.size() + random_problems);
    for (const std::string& line : typical) made.push_back(workload_of(line));
    for (int i = 0; i < random_problems; ++i) made.push_back(workload_of(make(first_seed + i)));
    return made;
  }

  const char* name;
  ProblemMaker make;
  /// Problems such as models have, which reach the fastest paths.
  std::vector<std::string> typical;
};

inline const Family kFamilies[] = {
    {"GroupNorm",
     group_norm_problem,
     {R"({"name": "a", "op": "group_norm", "nchw": [2, 320, 48, 48], "groups": 32, )"
      R"("dtype": "float16", "channels_last": true, "silu": true})",
      R"({"name": "b", "op": "skip_group_norm", "nchw": [1, 64, 128, 96], "groups": 2, )"
      R"("bias": true, "sum_output": true})"}},
    {"FusedNorm",
     fused_norm_problem,
     {R"({"name": "a", "op": "fused_norm", "nchw": [1, 96, 2, 24, 40], "mode": "l2", "gamma": true, )"
      R"("dtype": "bfloat16", "channels_last": true, "activation": "silu", "past": 2})",
      R"({"name": "b", "op": "fused_norm", "nchw": [1, 64, 4, 48, 48], "groups": 32, "skip": "full", )"
      R"("channels_last": true, "scale": true, "shift": true, "coarse": [1, 64, 4, 12, 12], )"
      R"("pad_before": [2, 1, 1], "pad_after": [0, 1, 1], "pad_mode": "edge"})"}},
    {"CropAndResize",
     crop_and_resize_problem,
     {R"({"name": "a", "op": "crop_and_resize", "nchw": [1, 64, 38, 50], "crop": [7, 7], )"
      R"("boxes_per_image": 200, "box_side": [0.05, 0.6]})"}},
    {"ScatterElements",
     scatter_elements_problem,
     {R"({"name": "a", "op": "scatter_elements", "data": [3000, 64], "updates": [20000, 64], )"
      R"("dtype": "float16", "reduction": "add", "indices": "rows"})",
      R"({"name": "b", "op": "scatter_elements", "data": [256], "updates": [1000000], )"
      R"("dtype": "int32", "reduction": "add"})"}},
    {"GatherScatter",
     gather_scatter_problem,
     {R"({"name": "a", "op": "gather_scatter", "x": [3000, 64], "edges": 20000})",
      R"({"name": "b", "op": "gather_scatter", "x": [3000, 4, 8], "edges": 90000, )"
      R"("weight_axes": 2, "dtype": "float16", "targets": "skewed"})"}},
    {"Nms",
     nms_problem,
     {R"({"name": "a", "op": "nms", "batch": 2, "boxes": 2100, "classes": 20, "objects": 20, )"
      R"("hits_per_object": 10, "score_threshold": 0.001, "dtype": "float16"})"}},
    {"DeformableAttention",
     deformable_attention_problem,
     {R"({"name": "a", "op": "deformable_attention", "batch": 1, "levels": [[20, 27], [10, 14]], )"
      R"("heads": 8, "head_size": 32, "points": 4, "dtype": "float16"})"}},
    {"DeformableConvolution",
     deformable_convolution_problem,
     {R"({"name": "a", "op": "deformable_convolution", "nchw": [2, 64, 20, 24], )"
      R"("out_channels": 64, "dtype": "float16"})"}},
    {"RoiAlign",
     roi_align_problem,
     {R"({"name": "a", "op": "roi_align", "nchw": [2, 64, 38, 50], "rois": 100, "output": [7, 7], )"
      R"("box_pixels": [4, 20]})"}},
};

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest looks for this name.
inline void PrintTo(const Family& family, std::ostream* out) { *out << family.name; }

}  // namespace opwright
