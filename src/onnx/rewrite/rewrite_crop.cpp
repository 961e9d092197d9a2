#include "onnx/rewrite/crop_forms.hpp"

namespace opwright::onnx {
namespace {

// CropAndResizeDynamic takes the same number of boxes for each image, in order. This is how many
// images, from the first, the boxes are so shared among.
std::int64_t image_count(const TensorFacts& owners, const SymbolicSize& batch) {
  if (batch == 1 || owners.is_all(0)) return 1;
  const Ints indices = owners.integers().value_or(Ints());
  const std::int64_t count = std::ssize(indices);
  const std::int64_t images = indices.empty() || indices.back() >= count ? 0 : indices.back() + 1;
  bool is_even = images > 0 && count % images == 0;
  for (std::int64_t i = 0; is_even && i < count; ++i) is_even = indices[i] == i / (count / images);
  require(is_even, "its boxes are not known to come in equal runs, one for each image");
  return images;
}

std::string leading_rows(GraphEditor& editor, const std::string& name, const std::string& count) {
  return editor.add("Slice", {name, editor.add_list({0}), count}).output();
}

}  // namespace

void rewrite_crop(const Rewrite& rewrite, const Node& node) {
  const std::optional<CropMatch> found = match_crop(rewrite, node);
  if (!found) return;
  const CropMatch& match = *found;
  GraphEditor& editor = rewrite.editor;
  require(rewrite.opset >= 10, "the model does not import ONNX's opset 10 or later");
  require(match.is_bilinear, "it is not bilinear");
  require(match.outside == 0, "its value outside the image is not 0");
  require(match.size.has_value(), "its crop size is not constant");
  const Ints size = match.size.value_or(Ints());
  require(size.size() == 2 && size[0] > 0 && size[1] > 0,
          "its crop size is not two positive numbers");
  const Type type = rewrite.require_type(match.images);
  require(rewrite.require_type(match.boxes) == Type::float32, "its boxes are not float32");
  const SymbolicSizes shape = rewrite.require_shape(match.images);
  require(shape.size() == 4, "its rank is not 4");
  const SymbolicSize& channels = shape[match.images_channels_last ? 3 : 1];
  require(channels.number().has_value(), "its channel count is not known to be constant");
  require(channels != 0, "it has no channels");
  const TensorFacts& owners = editor.value(match.owners);
  const std::int64_t count = image_count(owners, shape[0]);
  const bool has_owner_for_each_box =
      owners.shape && editor.value(match.boxes).shape == SymbolicSizes{product(*owners.shape), 4};

  editor.replace(node);
  std::string images = match.images;
  if (shape[0] != count) images = leading_rows(editor, images, editor.add_list({count}));
  if (match.images_channels_last)
    images = editor.add("Transpose", {images}).set_integers("perm", {0, 3, 1, 2}).output();
  const std::string boxes =
      has_owner_for_each_box
          ? match.boxes
          : leading_rows(editor, match.boxes, editor.add("Shape", {match.owners}).output());
  const std::string crops = editor.fresh_name(node.output() + "_crops");
  rewrite
      .add_operator("CropAndResizeDynamic", {images, editor.add_reshape(boxes, {count, -1, 4})},
                    {crops}, type, "crop and resize")
      .set_integer("crop_height", size[0])
      .set_integer("crop_width", size[1]);
  const Names flat = {crops, editor.add_list({-1, channels.factor(), size[0], size[1]})};
  if (match.crops_channels_last) {
    editor.add("Transpose", {editor.add("Reshape", flat).output()}, node.outputs)
        .set_integers("perm", {0, 2, 3, 1});
  } else {
    editor.add("Reshape", flat, node.outputs);
  }
}

}  // namespace opwright::onnx
