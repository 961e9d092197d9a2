// The extent that a spec names as `batch`.
#pragma once

#include <optional>

#include "spec/spec.hpp"

namespace opwright {

/// Where the tensor has the batch, in those of its forms that have it.
std::optional<std::size_t> batch_axis(const OpSpec& spec, const TensorSpec& tensor);

/// Reports a batch along which a call could not be cut.
void lint_batch(const OpSpec& spec, Diagnostics& diagnostics);

}  // namespace opwright
