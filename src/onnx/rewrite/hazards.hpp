#pragma once

#include "onnx/infer/graph_facts.hpp"
#include "onnx/rewrite/names.hpp"

namespace opwright::onnx {

/// Mends the flaws that a runtime overlooks only by luck, which a rewritten model may not have:
/// names that hide others, and declared extents that `model_facts` does not bear out. A runtime
/// folds Shape nodes and shares buffers by those. `main` is the model's own graph.
void remove_hazards(Model& model, Graph& main, const ModelFacts& model_facts, NameSource& names);

}  // namespace opwright::onnx
