#include "ops/policies.hpp"

#include <map>

#include "spec/spec.hpp"

namespace opwright {
namespace {

struct Policies {
  std::vector<Tunables> cpu;
  std::vector<Tunables> cuda;
};

Policies group_norm() {
  return {.cpu = {{{"STRATEGY", "fused"}, {"WORKERS", 3}, {"TILE_SIZE", 200}},
                  {{"STRATEGY", "split"}, {"WORKERS", 3}, {"TILE_SIZE", 200}},
                  {{"STRATEGY", "split"}, {"WORKERS", 2}, {"TILE_SIZE", 5}},
                  {{"STREAM", 1}}},
          .cuda = {
              {{"STRATEGY", "general"}},
              {{"VECTOR_BYTES", 4}},
              {{"TEAM_SIZE", 1}, {"WORKGROUP_SIZE", 32}, {"SLAB_GROUPS", 1}, {"STASH", 5}},
              {{"TEAM_SIZE", 1}, {"WORKGROUP_SIZE", 64}, {"SLAB_GROUPS", 8}},
              {{"TEAM_SIZE", 3}, {"WORKGROUP_SIZE", 96}, {"SLAB_GROUPS", 3}, {"STASH", 0}},
              {{"TEAM_SIZE", 150}, {"WORKGROUP_SIZE", 64}, {"SLAB_GROUPS", 512}},
              {{"TEAM_SIZE", 7}, {"WORKGROUP_SIZE", 512}, {"EXCHANGE", "workspace"}},
              {{"COMPUTE_CAPABILITY", 75}},
          }};
}

Policies fused_norm() {
  Policies policies = group_norm();
  policies.cuda.push_back({{"PIXEL_THREADS", 1}, {"PIXEL_WORKGROUP_SIZE", 32}});
  policies.cuda.push_back({{"PIXEL_THREADS", 4}, {"PIXEL_WORKGROUP_SIZE", 96}});
  policies.cuda.push_back({{"PIXEL_THREADS", 32}, {"PIXEL_WORKGROUP_SIZE", 256}});
  return policies;
}

Policies crop_and_resize() {
  return {.cpu = {{{"STRATEGY", "direct"}, {"WORKERS", 1}, {"STREAM", 1}},
                  {{"STRATEGY", "staged"}, {"STREAM", 1}},
                  {{"STRATEGY", "direct"}, {"WORKERS", 3}, {"TILE_SIZE", 20}},
                  {{"STRATEGY", "staged"}, {"WORKERS", 3}, {"TILE_SIZE", 20}}},
          .cuda = {
              {{"STRATEGY", "direct"}, {"ROWS", 1}, {"CHANNELS", 8}, {"VECTOR_BYTES", 4}},
              {{"STRATEGY", "direct"}, {"ROWS", 3}, {"CHANNELS", 3}, {"VECTOR_BYTES", 4}},
              {{"STRATEGY", "direct"}, {"ROWS", 5}, {"CHANNELS", 2}},
              {{"STRATEGY", "staged"}},
              {{"STRATEGY", "staged"}, {"PAIRS", 1}, {"ALONE", 1}},
              {{"STRATEGY", "staged"}, {"BAND_KB", 4}, {"BOX_RANGES", 2}, {"WORKGROUP_SIZE", 32}},
              {{"COMPUTE_CAPABILITY", 75}},
          }};
}

Policies scatter_elements() {
  return {.cpu = {{{"STRATEGY", "rows"}, {"WORKERS", 3}, {"TILE_SIZE", 50}},
                  {{"STRATEGY", "elements"}, {"WORKERS", 3}, {"TILE_SIZE", 50}},
                  {{"STRATEGY", "rows"}, {"WORKERS", 2}, {"SHARES", 3}},
                  {{"STREAM", 1}}},
          .cuda = {
              {{"STRATEGY", "spread"}, {"SPARSE", 0}},
              {{"STRATEGY", "spread"}, {"SPARSE", 1}},
              {{"STRATEGY", "tile"}, {"POSITION_RANGES", 1}, {"OUTERS", 3}},
              {{"STRATEGY", "tile"}, {"WORKGROUP_SIZE", 96}, {"COLUMNS", 5}, {"TARGET_RANGES", 3}},
              {{"STRATEGY", "tile"}, {"POSITION_RANGES", 3}, {"COLUMNS", 64}},
              {{"STRATEGY", "rows"}},
              {{"STRATEGY", "rows"}, {"CAPACITY", 4}},
              {{"STRATEGY", "sort"}},
              {{"STRATEGY", "sort"}, {"UNIT_ROUNDS", 3}, {"KEY_ROUNDS", 2}},
              {{"COMPUTE_CAPABILITY", 75}},
          }};
}

Policies gather_scatter() {
  return {.cpu = {{{"STRATEGY", "direct"}, {"WORKERS", 3}},
                  {{"STRATEGY", "buckets"}, {"WORKERS", 3}, {"TILE_SIZE", 50}, {"SPAN", 7}},
                  {{"STRATEGY", "buckets"}, {"STREAM", 1}}},
          .cuda = {
              {{"MERGE", 0}, {"IN_FLIGHT", 8}, {"STREAM", 1}},
              {{"CAPACITY", 0}, {"SPAN", 4}, {"SLICE_BYTES", 128}},
              {{"CAPACITY", 4}, {"SPAN", 16}, {"SLICE_BYTES", 48}, {"IN_FLIGHT", 8}},
              {{"CAPACITY", 12}, {"SPAN", 1024}, {"WORKGROUP_SIZE", 96}},
              {{"STRATEGY", "sort"}, {"SPAN", 8}, {"SLICE_BYTES", 64}},
              {{"COMPUTE_CAPABILITY", 75}},
          }};
}

Policies nms() {
  return {
      .cpu = {{{"WORKERS", 3}, {"TILE_SIZE", 50}, {"BATCH", 1}}},
      .cuda = {{{"BATCH", 40}, {"SHARED_BOXES", 5}}, {{"BATCH", 3}}, {{"COMPUTE_CAPABILITY", 75}}}};
}

Policies deformable_attention() {
  return {.cpu = {{{"WORKERS", 3}, {"TILE_SIZE", 1}}},
          .cuda = {
              {{"WORKGROUP_SIZE", 32}, {"VECTOR_BYTES", 4}},
              {{"WORKGROUP_SIZE", 128}, {"VECTOR_BYTES", 2}, {"HEADS", 8}},
              {{"WORKGROUP_SIZE", 64}, {"HEADS", 1}, {"IN_FLIGHT", 2}},
              {{"IN_FLIGHT", 4}},
              {{"COMPUTE_CAPABILITY", 75}},
          }};
}

Policies deformable_convolution() {
  return {.cpu = {{{"STRATEGY", "across_outputs"}, {"WORKERS", 3}, {"TILE_SIZE", 7}},
                  {{"STRATEGY", "across_sites"}, {"WORKERS", 5}, {"TILE_SIZE", 20}}},
          .cuda = {
              {{"STRATEGY", "direct"}},
              {{"STRATEGY", "fused"}, {"OUTPUTS", 64}, {"SPLITS", 1}},
              {{"STRATEGY", "fused"}, {"OUTPUTS", 64}, {"SPLITS", 4}, {"TABLE", 0}},
              {{"STRATEGY", "fused"}, {"OUTPUTS", 128}, {"SPLITS", 3}},
              {{"STRATEGY", "fused"}, {"OUTPUTS", 128}, {"SPLITS", 1}, {"TABLE", 0}},
              {{"STRATEGY", "fused"}, {"OUTPUTS", 256}, {"SPLITS", 1}},
              {{"STRATEGY", "fused"}, {"OUTPUTS", 256}, {"SPLITS", 2}},
              {{"COMPUTE_CAPABILITY", 75}},
          }};
}

Policies roi_align() {
  return {.cpu = {{{"STRATEGY", "direct"}, {"WORKERS", 3}, {"TAPS", 3}},
                  {{"STRATEGY", "staged"}, {"WORKERS", 2}, {"TILE_SIZE", 16}}},
          .cuda = {
              {{"STRATEGY", "direct"}},
              {{"STRATEGY", "direct"}, {"LANES", 3}, {"TILE_SIZE", 5}, {"TAPS", 0}},
              {{"STRATEGY", "staged"}},
              {{"STRATEGY", "staged"}, {"LANES", 3}, {"WORKGROUP_SIZE", 32}, {"TAPS", 3}},
              {{"STRATEGY", "staged"}, {"LANES", 32}, {"TILE_SIZE", 5}},
              {{"COMPUTE_CAPABILITY", 75}},
          }};
}

}  // namespace

std::vector<Tunables> stress_policies(const Operator& op, Device device) {
  static const std::map<std::string, Policies> by_kernel = {
      {"group_norm", group_norm()},
      {"fused_norm", fused_norm()},
      {"crop_and_resize", crop_and_resize()},
      {"scatter_elements", scatter_elements()},
      {"gather_scatter", gather_scatter()},
      {"nms", nms()},
      {"deformable_attention", deformable_attention()},
      {"deformable_convolution", deformable_convolution()},
      {"roi_align", roi_align()}};
  const Policies& policies = by_kernel.at(op.spec().kernel);
  return device.is_cuda() ? policies.cuda : policies.cpu;
}

}  // namespace opwright
