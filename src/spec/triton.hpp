// What the build and the library of a Triton kernel must agree on.
#pragma once

#include <string>
#include <vector>

#include "spec/types.hpp"

namespace opwright {

/// What a specialized build assumes of each pointer, in bytes, and of each specialized argument.
inline constexpr int kTritonDivisor = 16;

/// The type of each input and then of each output, with nothing for one that a call leaves out.
using TensorTypes = std::vector<std::optional<DType>>;

/// Every one that the spec accepts. A kernel is compiled for each, so it refuses very many.
std::vector<TensorTypes> all_tensor_types(const OpSpec& spec);

/// As "float16,-,float16".
std::string to_string(const TensorTypes& types);

/// Reports what a Triton kernel cannot be given. `lint` checks the names in its expressions.
void lint_triton(const OpSpec& spec, const TritonKernel& kernel, Diagnostics& diagnostics);

}  // namespace opwright
