#pragma once

#include <vector>

#include "doctor/catalogue.hpp"

namespace opwright::onnx {

/// Finds a node's operator as the runtime would. Where that fails it says why, and gives the
/// operator that was most likely meant, or null.
const Offer* look_up(const Catalogue& libraries, const Use& use, const Model& model,
                     Findings& findings);

}  // namespace opwright::onnx
