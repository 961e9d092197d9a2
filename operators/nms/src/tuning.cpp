#include "instances.hpp"

opwright::sdk::Tuning nms_op::tuning() {
  return {.names = {"WORKERS", "TILE_SIZE", "BATCH", "COMPUTE_CAPABILITY", "SHARED_BOXES"},
          .depends_on_values = true};
}
