// The golden files of NVIDIA's plugins: JSON, with tensors as Polygraphy encodes them.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "opwright/attributes.hpp"
#include "opwright/tensor.hpp"

namespace opwright {

using GoldenTensors = std::map<std::string, std::shared_ptr<const Tensor>>;

/// It need not hold every tensor of the spec.
struct GoldenCase {
  GoldenTensors inputs;
  Attributes attributes;
  GoldenTensors outputs;
};

/// The cases of each config, by its name.
using GoldenFile = std::map<std::string, std::vector<GoldenCase>>;

/// An `unreadable` error starts with `origin`.
GoldenFile parse_golden_file(std::string_view text, const std::string& origin);

}  // namespace opwright
