// Stands in for launch_check.cpp in a build without CUDA, which launches nothing.

#include "opwright/plugin_glue.hpp"

namespace opwright {

void glue::check_launch() {}

}  // namespace opwright
