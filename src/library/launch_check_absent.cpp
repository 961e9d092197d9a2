// Stands in for launch_check.cpp in a build without CUDA, which launches nothing.

#include "library/library.hpp"

namespace opwright {

void check_launch() {}

}  // namespace opwright
