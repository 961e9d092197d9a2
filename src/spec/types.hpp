#pragma once

#include <optional>
#include <vector>

#include "spec/spec.hpp"

namespace opwright {

/// In the spec's order; nothing for an optional input that is left out.
using InputTypes = std::vector<std::optional<DType>>;

struct OutputType {
  DType dtype;
  /// The spec has no rule, so this is what a config with these inputs says, or the first input's.
  bool is_assumed = false;
};

/// Those that the tensor or its type variable lists. Empty if it has no type of its own.
const std::vector<DType>& type_choices(const OpSpec& spec, const TensorSpec& tensor);

/// Checks the types of the inputs and gives those of the outputs, or refuses. The type that an
/// attribute chooses is assumed unless `attributes` has it.
std::vector<OutputType> infer_types(const OpSpec& spec, const InputTypes& inputs,
                                    const Attributes& attributes = {});

/// The number that ONNX gives a type, as in the attribute `to` of its Cast.
std::int64_t onnx_type_code(DType dtype);

/// Whether `infer_types` would take these.
bool accepts_types(const OpSpec& spec, const InputTypes& inputs);

}  // namespace opwright
