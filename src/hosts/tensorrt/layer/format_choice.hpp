#pragma once

#include <vector>

#include "hosts/tensorrt/layer/port.hpp"
#include "hosts/tensorrt/layer/settings.hpp"

namespace opwright::tensorrt {

struct Choice {
  DType dtype;
  Format format;
  bool operator==(const Choice&) const = default;
};

/// The spec's tensor at a position among a layer's inputs and outputs.
const TensorSpec& tensor_at(const OpSpec& spec, const Settings& settings, std::size_t position);

/// The types and formats that a tensor of `shape` may have if it follows `earlier`. Each holds for
/// every value of the extents that vary, except those at which a later, more special form applies.
std::vector<Choice> choices_after(const OpSpec& spec, const Settings& settings, Ports earlier,
                                  const Dims& shape);

}  // namespace opwright::tensorrt
