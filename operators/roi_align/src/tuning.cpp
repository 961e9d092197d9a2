#include "problem.hpp"

std::vector<opwright::Tunables> roi_align_op::strategies() {
  return {{}, {{"STRATEGY", "direct"}}, {{"STRATEGY", "staged"}}};
}

opwright::sdk::Tuning roi_align_op::tuning() {
  return {.names = {"STRATEGY", "WORKERS", "TILE_SIZE", "TAPS", "COMPUTE_CAPABILITY",
                    "WORKGROUP_SIZE", "LANES"},
          .depends_on_values = true};
}
