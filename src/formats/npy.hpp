// NumPy's .npy format. bfloat16, which NumPy lacks, is two raw bytes, as ml_dtypes saves it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "opwright/tensor.hpp"

namespace opwright {

/// A linear CPU tensor, whatever the file's element and byte order. An `unreadable` error starts
/// with `origin`.
Tensor parse_npy(std::string_view bytes, std::string_view origin);
Tensor read_npy(const std::filesystem::path& path);

/// The bytes of a file that holds a CPU tensor, in row-major order.
std::string format_npy(const TensorView& tensor);

}  // namespace opwright
