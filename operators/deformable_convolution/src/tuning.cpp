#include "instances.hpp"

opwright::sdk::Tuning deformable_convolution_op::tuning() {
  return {.names = {"STRATEGY", "WORKERS", "TILE_SIZE", "COMPUTE_CAPABILITY", "OUTPUTS", "SPLITS",
                    "TABLE"},
          .depends_on_values = true};
}
