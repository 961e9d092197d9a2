#pragma once

#include "core/diagnostics.hpp"
#include "spec/spec.hpp"

namespace opwright {

/// Reports what is wrong with a spec's meaning. Only a spec with no errors may be bound.
void lint(const OpSpec& spec, Diagnostics& diagnostics);

/// The part of `lint` for variadic inputs, shape inputs, sizes and chosen types.
void lint_roles(const OpSpec& spec, Diagnostics& diagnostics);

}  // namespace opwright
