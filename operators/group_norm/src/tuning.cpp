#include "instances.hpp"

opwright::sdk::Tuning group_norm_op::tuning() {
  return {.names = {"STRATEGY", "WORKERS", "TILE_SIZE", "STREAM", "COMPUTE_CAPABILITY",
                    "WORKGROUP_SIZE", "SLAB_GROUPS", "TEAM_SIZE", "STASH", "VECTOR_BYTES",
                    "SPLIT_MIN_ELEMENTS", "EXCHANGE"}};
}

opwright::sdk::Tuning fused_norm_op::tuning() {
  opwright::sdk::Tuning tuning = group_norm_op::tuning();
  tuning.names.insert(tuning.names.end(), {"PIXEL_THREADS", "PIXEL_WORKGROUP_SIZE"});
  return tuning;
}
