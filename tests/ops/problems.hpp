// Seeded random problems. Each is a line of a workload file, which `opwright bench` takes too.
#pragma once

#include <cstdint>
#include <string>

namespace opwright {

using ProblemMaker = std::string (*)(std::uint64_t seed);

std::int64_t number_from_environment(const char* name, std::int64_t otherwise);

/// With and without a skip.
std::string group_norm_problem(std::uint64_t seed);
/// Over groups and over channels, and the moments alone.
std::string fused_norm_problem(std::uint64_t seed);
std::string crop_and_resize_problem(std::uint64_t seed);
std::string scatter_elements_problem(std::uint64_t seed);
std::string gather_scatter_problem(std::uint64_t seed);
std::string nms_problem(std::uint64_t seed);
std::string deformable_attention_problem(std::uint64_t seed);
std::string deformable_convolution_problem(std::uint64_t seed);
std::string roi_align_problem(std::uint64_t seed);

}  // namespace opwright
