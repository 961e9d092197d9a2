#pragma once

#include <string>

#include "opwright/call.hpp"
#include "spec/spec.hpp"

namespace opwright::onnxruntime {

/// The bytes of a model that makes `call`, with the spec's names for its tensors.
std::string one_node_model(const OpSpec& spec, Call call);

}  // namespace opwright::onnxruntime
