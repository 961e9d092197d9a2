// Makes operators into ONNX Runtime's custom operators. Using it needs none of that runtime's
// headers.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "hosts/onnxruntime/domain.hpp"
#include "opwright/operator.hpp"

struct OrtApiBase;
struct OrtSessionOptions;
struct OrtStatus;

namespace opwright::onnxruntime {

/// Operators at opset 1 of an ONNX domain. Two libraries in one session cannot share a domain.
struct Domain {
  std::vector<Operator> operators;
  /// If it is not empty, only a session whose entry of this name is 1 gets the domain.
  std::string enabled_by;
};

using Domains = std::map<std::string, Domain>;

/// All that a library's `RegisterCustomOps` has to do. It calls `list_domains` only once.
OrtStatus* register_domains(OrtSessionOptions* options, const OrtApiBase* runtime,
                            Domains (*list_domains)()) noexcept;

}  // namespace opwright::onnxruntime
