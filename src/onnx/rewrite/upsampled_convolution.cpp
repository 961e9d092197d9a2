#include "onnx/rewrite/upsampled_convolution.hpp"

#include "onnx/io/standard.hpp"

namespace opwright::onnx {
namespace {

// Whether pixels 2i and 2i + 1 both come from pixel i, when the factor is 2.
bool repeats_pixels(const Node& resize) {
  const std::string origin = resize.string("coordinate_transformation_mode", "half_pixel");
  const std::string rounding = resize.string("nearest_mode", "round_prefer_floor");
  if (resize.string("mode", "nearest") != "nearest" || resize.find("axes") != nullptr) return false;
  if (origin == "asymmetric") return is_listed(rounding, "floor round_prefer_floor");
  return is_listed(origin, "half_pixel pytorch_half_pixel") && rounding.starts_with("round");
}

bool doubles(const GraphEditor& editor, const Node& resize) {
  if (resize.input(3).empty())
    return editor.value(resize.input(2)).reals == std::vector<double>{1, 1, 2, 2};
  const TensorFacts& x = editor.value(resize.input(0));
  const TensorFacts& y = editor.value(resize.output());
  if (!x.has_rank(4) || y.rests_on_declarations) return false;
  const SymbolicSizes& small = *x.shape;
  return resize.string("keep_aspect_ratio_policy", "stretch") == "stretch" &&
         y.shape == SymbolicSizes{small[0], small[1], small[2] * 2, small[3] * 2};
}

}  // namespace

std::string before_doubling(const GraphEditor& editor, const Node& convolution) {
  const Ints ones = {1, 1};
  const std::optional<SymbolicSizes>& weights = editor.value(convolution.input(1)).shape;
  const bool is_plain = weights && (*weights)[2] == 3 && (*weights)[3] == 3 &&
                        convolution.integers("pads") == Ints{1, 1, 1, 1} &&
                        convolution.integers("strides", ones) == ones &&
                        convolution.integers("dilations", ones) == ones &&
                        convolution.integer("group", 1) == 1;
  const Node* resize = editor.producer(convolution.input(0), "Resize");
  if (!is_plain || resize == nullptr || editor.readers(resize->output()).size() != 1) return "";
  return repeats_pixels(*resize) && doubles(editor, *resize) ? resize->input(0) : "";
}

Node& add_transposed_convolution(GraphEditor& editor, const Node& convolution,
                                 const std::string& image) {
  // Along each axis, the taps (a, b, c) become (c, b + c, a + b, a).
  Tensor sums = tensor_of(Type::float32, {0, 0, 1, 0, 1, 1, 1, 1, 0, 1, 0, 0});
  sums.dims = {4, 3};
  const std::string matrix = editor.add_constant(std::move(sums));
  const auto along_rows = [&](const std::string& weights, Ints order) {
    const std::string product = editor.add("MatMul", {matrix, weights}).output();
    return editor.add("Transpose", {product}).set_integers("perm", std::move(order)).output();
  };
  const std::string& narrow = convolution.input(1);
  const std::string wide = editor.add_cast(narrow, Type::float32);
  const std::string summed = along_rows(along_rows(wide, {0, 1, 3, 2}), {1, 0, 3, 2});
  const std::string weights = editor.add_cast(summed, editor.value(narrow).type);
  return editor.add("ConvTranspose", {image, weights})
      .set_integers("strides", {2, 2})
      .set_integers("pads", {1, 1, 1, 1});
}

}  // namespace opwright::onnx
