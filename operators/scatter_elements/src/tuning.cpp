#include "instances.hpp"

opwright::sdk::Tuning scatter_elements_op::tuning() {
  return {.names = {"STRATEGY", "WORKERS", "TILE_SIZE", "STREAM", "COMPUTE_CAPABILITY",
                    "WORKGROUP_SIZE", "SHARES", "SPARSE", "UNIT_ROUNDS", "KEY_ROUNDS", "CAPACITY",
                    "COLUMNS", "TARGET_RANGES", "POSITION_RANGES", "OUTERS"},
          .depends_on_values = true};
}
