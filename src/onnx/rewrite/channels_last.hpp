#pragma once

#include "onnx/rewrite/graph_editor.hpp"
#include "onnx/rewrite/optimize.hpp"

namespace opwright::onnx {

/// For ONNX Runtime's CUDA provider: makes 2D convolutions channels last, with the norms and the
/// arithmetic between them, and gives their biases to those norms. Says whether it changed any.
bool keep_channels_last(Graph& graph, GraphEditor& editor, Report& report);

}  // namespace opwright::onnx
