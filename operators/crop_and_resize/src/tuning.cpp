#include "problem.hpp"

std::vector<opwright::Tunables> crop_and_resize_op::strategies() {
  return {{}, {{"STRATEGY", "direct"}}, {{"STRATEGY", "staged"}}};
}

opwright::sdk::Tuning crop_and_resize_op::tuning() {
  return {.names = {"STRATEGY", "WORKERS", "TILE_SIZE", "STREAM", "COMPUTE_CAPABILITY",
                    "WORKGROUP_SIZE", "ROWS", "CHANNELS", "VECTOR_BYTES", "BAND_KB", "BOX_RANGES",
                    "ALONE", "PAIRS"},
          .depends_on_values = true};
}
