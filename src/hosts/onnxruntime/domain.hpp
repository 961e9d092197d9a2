#pragma once

#include <string>

#include "spec/spec.hpp"

namespace opwright::onnxruntime {

/// The domain of opwright's own operators.
inline constexpr const char* kOwnDomain = "ai.opwright";

/// As a node spells it, so empty for ONNX's own.
inline std::string domain_of(const OpSpec& spec) {
  if (spec.domain.empty()) return kOwnDomain;
  return spec.domain == "ai.onnx" ? "" : spec.domain;
}

}  // namespace opwright::onnxruntime
