#include "instances.hpp"

opwright::sdk::Tuning deformable_attention_op::tuning() {
  return {.names = {"WORKERS", "TILE_SIZE", "COMPUTE_CAPABILITY", "WORKGROUP_SIZE", "VECTOR_BYTES",
                    "HEADS", "IN_FLIGHT"},
          .depends_on_values = true};
}
