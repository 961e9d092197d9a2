#include "instances.hpp"

opwright::sdk::Tuning gather_scatter_op::tuning() {
  return {.names = {"STRATEGY", "WORKERS", "TILE_SIZE", "STREAM", "SPAN", "COMPUTE_CAPABILITY",
                    "WORKGROUP_SIZE", "CAPACITY", "MERGE", "SLICE_BYTES", "IN_FLIGHT"},
          .depends_on_values = true};
}
