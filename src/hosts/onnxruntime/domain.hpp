#pragma once

#include <string>

#include "spec/own_names.hpp"
#include "spec/spec.hpp"

namespace opwright::onnxruntime {

/// As a node spells it, so empty for ONNX's own.
inline std::string domain_of(const OpSpec& spec) {
  if (spec.domain.empty()) return kOwnDomain;
  return spec.domain == "ai.onnx" ? "" : spec.domain;
}

}  // namespace opwright::onnxruntime
