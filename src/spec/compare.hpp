#pragma once

#include "core/diagnostics.hpp"
#include "spec/spec.hpp"

namespace opwright {

/// Warns where `spec` contradicts the built-in operator of its name. Saying less is no
/// contradiction. Tensors are paired by position, as hosts pass them.
void compare_with_builtin(const OpSpec& spec, const OpSpec& builtin, Diagnostics& diagnostics);

}  // namespace opwright
