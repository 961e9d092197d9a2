// Message passing: a scatter of whole rows, whose updates are rows that a gather has picked.
#pragma once

#include <string>

#include "onnx/rewrite/rewrite.hpp"

namespace opwright::onnx {

/// Replaces a ScatterElements, or a ScatterND of rows, and what makes its updates with
/// GatherScatter. False, with nothing changed, if they are not proved to be message passing.
bool fuse_messages(const Rewrite& rewrite, const Node& scatter, Type type);

}  // namespace opwright::onnx
