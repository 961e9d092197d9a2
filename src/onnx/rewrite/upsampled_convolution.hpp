// Nearest upsampling by 2 and a 3 x 3 convolution are one transposed 4 x 4 convolution of stride 2,
// which takes 4/9 of the products and never writes the upsampled image.
#pragma once

#include "onnx/rewrite/graph_editor.hpp"

namespace opwright::onnx {

/// The image that was doubled for this 2D convolution alone, if the two can be one. Else empty.
std::string before_doubling(const GraphEditor& editor, const Node& convolution);

/// Adds the ConvTranspose of that image, with no bias. A runtime computes its weights as it loads.
Node& add_transposed_convolution(GraphEditor& editor, const Node& convolution,
                                 const std::string& image);

}  // namespace opwright::onnx
