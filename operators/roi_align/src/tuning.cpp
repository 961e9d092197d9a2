#include "instances.hpp"

opwright::sdk::Tuning roi_align_op::tuning() {
  return {.names = {"STRATEGY", "WORKERS", "TILE_SIZE", "TAPS", "COMPUTE_CAPABILITY",
                    "WORKGROUP_SIZE", "LANES"},
          .depends_on_values = true};
}
