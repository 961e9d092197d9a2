// The nodes that are one of the detection operators under another name or domain.

#include <algorithm>

#include "onnx/rewrite/rewrite.hpp"
#include "opwright/operator.hpp"
#include "spec/spec.hpp"

namespace opwright::onnx {
namespace {

constexpr const char* kNms = "EfficientNMS_TRT";
constexpr const char* kAttention = "MultiscaleDeformableAttnPlugin_TRT";
constexpr const char* kConvolution = "ModulatedDeformConv2d";
constexpr const char* kRoiAlign = "ROIAlign_TRT";

// A runtime has no other way to run a plugin's node, so a type that is not shown is no obstacle.
Type plugin_type(const Rewrite& rewrite, const Node& node) {
  const bool is_shown = rewrite.editor.value(node.input(0)).type != Type::unknown;
  return is_shown || is_standard(node) ? rewrite.require_type(node.input(0)) : Type::unknown;
}

// TensorRT cannot pass an input named "" before another.
bool lacks_needed_mask(const Rewrite& rewrite, const Names& inputs) {
  return rewrite.runtime == Runtime::tensorrt && inputs[2].empty();
}

std::string mask_of_ones(GraphEditor& editor, const std::string& offset, Type type) {
  const Names halved = {editor.add("Shape", {offset}).output(), editor.add_list({1, 2, 1, 1})};
  return editor.add("ConstantOfShape", {editor.add("Div", halved).output()})
      .set_tensor("value", tensor_of(type, {1}))
      .output();
}

// TensorRT's parser lets a list of one stand for a number, and converters write whole floats as
// ints.
void copy_field(const Node& from, const AttributeSpec& field, Node& to) {
  const Attribute* given = from.find(field.name);
  if (given == nullptr) return;
  Ints integers = given->integer ? Ints{*given->integer} : given->integers;
  const std::vector<float> reals = given->real ? std::vector{*given->real} : given->reals;
  if (field.shape) {
    to.set_integers(field.name, std::move(integers));
  } else if (field.is_integer()) {
    require(integers.size() == 1, "its attribute '" + field.name + "' is not one integer");
    to.set_integer(field.name, integers[0]);
  } else {
    require(integers.size() + reals.size() == 1,
            "its attribute '" + field.name + "' is not one number");
    to.set_real(field.name, reals.empty() ? static_cast<float>(integers[0]) : reals[0]);
  }
}

void rewrite_nvidias(const Rewrite& rewrite, const Node& node) {
  const OpSpec& spec = find_operator(node.op_type).spec();
  Names inputs = node.inputs;
  while (!inputs.empty() && inputs.back().empty()) inputs.pop_back();
  require(std::ssize(inputs) >= required_count(spec.inputs) && inputs.size() <= spec.inputs.size(),
          "it does not have the inputs of NVIDIA's plugin");
  require(std::ssize(node.outputs) >= required_count(spec.outputs) &&
              node.outputs.size() <= spec.outputs.size(),
          "it does not have the outputs of NVIDIA's plugin");
  const bool adds_mask = node.op_type == kConvolution && lacks_needed_mask(rewrite, inputs);
  if (node.domain == kOwnDomain && !adds_mask) return;
  rewrite.require_plain(node, 2);
  require(is_listed(node.string(kPluginVersion, "1"), "1 2"), "NVIDIA has no such version of it");
  const Type type = adds_mask ? rewrite.require_type(inputs[0]) : plugin_type(rewrite, node);
  Node fields;
  for (const AttributeSpec& field : spec.attributes) copy_field(node, field, fields);

  rewrite.editor.replace(node);
  if (adds_mask) inputs[2] = mask_of_ones(rewrite.editor, inputs[1], type);
  Node& added = node.op_type == kNms
                    ? add_nms(rewrite, inputs, node.outputs, type, kNms)
                    : rewrite.add_operator(node.op_type, inputs, node.outputs, type, node.op_type);
  added.attributes = std::move(fields.attributes);
}

struct Convolution {
  /// In our order: x, offset, mask, weight and bias.
  Names inputs;
  /// With the height first.
  Ints stride;
  Ints padding;
  Ints dilation;
  std::int64_t groups;
  std::int64_t offset_groups;
  /// Zeros to put around `x` first, as Pad lists them.
  Ints extra_padding = Ints(8);
};

void add_convolution(const Rewrite& rewrite, const Node& node, Convolution found) {
  const bool adds_mask = lacks_needed_mask(rewrite, found.inputs);
  const Type type = adds_mask ? rewrite.require_type(node.input(0)) : plugin_type(rewrite, node);
  const auto width_first = [](const Ints& pair) {
    require(pair.size() == 1 || pair.size() == 2, "it is not two-dimensional");
    return Ints{pair.back(), pair.front()};
  };
  Node fields;
  fields.set_integers("stride", width_first(found.stride))
      .set_integers("padding", width_first(found.padding))
      .set_integers("dilation", width_first(found.dilation))
      .set_integer("group", found.groups)
      .set_integer("deformable_group", found.offset_groups);

  rewrite.editor.replace(node);
  if (adds_mask) found.inputs[2] = mask_of_ones(rewrite.editor, found.inputs[1], type);
  if (found.extra_padding != Ints(8)) {
    const Names inputs = {found.inputs[0], rewrite.editor.add_list(found.extra_padding)};
    found.inputs[0] = rewrite.editor.add("Pad", inputs).output();
  }
  if (found.inputs.back().empty()) found.inputs.pop_back();
  rewrite.add_operator(kConvolution, found.inputs, {node.output()}, type, node.op_type).attributes =
      std::move(fields.attributes);
}

void rewrite_deform_conv(const Rewrite& rewrite, const Node& node) {
  rewrite.require_plain(node, 3);
  const bool has_kernel_shape = node.integers("kernel_shape").size() == 2;
  require(has_kernel_shape || rewrite.require_shape(node.input(1)).size() == 4,
          "it is not two-dimensional");
  const Ints pads = node.integers("pads", {0, 0, 0, 0});
  require(pads.size() == 4 && std::ranges::min(pads) >= 0, "its pads are not four extents");
  // The operator pads both ends of an axis alike.
  const std::int64_t rows = std::min(pads[0], pads[2]);
  const std::int64_t columns = std::min(pads[1], pads[3]);
  add_convolution(
      rewrite, node,
      {{node.input(0), node.input(2), node.input(4), node.input(1), node.input(3)},
       node.integers("strides", {1, 1}),
       {rows, columns},
       node.integers("dilations", {1, 1}),
       node.integer("group", 1),
       node.integer("offset_group", 1),
       {0, 0, pads[0] - rows, pads[1] - columns, 0, 0, pads[2] - rows, pads[3] - columns}});
}

void rewrite_mmcv_convolution(const Rewrite& rewrite, const Node& node) {
  const bool is_modulated = node.op_type == "MMCVModulatedDeformConv2d";
  rewrite.require_plain(node, is_modulated ? 4 : 3);
  const auto sides = [&](const char* name, std::int64_t otherwise) {
    return node.integers(name).empty() ? Ints{node.integer(name, otherwise)} : node.integers(name);
  };
  Ints padding = sides("padding", 0);
  // mmdeploy writes each side's padding twice.
  if (padding.size() == 4 && padding[0] == padding[1] && padding[2] == padding[3])
    padding = {padding[0], padding[2]};
  const Names inputs = is_modulated ? Names{node.input(0), node.input(1), node.input(2),
                                            node.input(3), node.input(4)}
                                    : Names{node.input(0), node.input(1), "", node.input(2), ""};
  add_convolution(rewrite, node,
                  {inputs, sides("stride", 1), padding, sides("dilation", 1),
                   node.integer("groups", 1), node.integer("deform_groups", 1)});
}

// The fields of ROIAlign_TRT.
struct Pooling {
  bool is_half_pixel;
  bool takes_max;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t ratio;
  float scale;

  void check() const {
    require(std::min(rows, columns) > 0 && std::max(rows, columns) <= 32768,
            "it does not have from 1 to 32768 bins along each axis");
    require(ratio <= 1024, "its sampling ratio is over 1024");
    require(scale > 0, "its spatial scale is not positive");
  }

  void set_on(Node& node) const {
    node.set_integer("coordinate_transformation_mode", is_half_pixel ? 1 : 0)
        .set_integer("mode", takes_max ? 0 : 1)
        .set_integer("output_height", rows)
        .set_integer("output_width", columns)
        .set_integer("sampling_ratio", ratio)
        .set_real("spatial_scale", scale);
  }
};

// ONNX's node and mmcv's name all but the first alike.
Pooling pooling_of(const Node& node, bool is_half_pixel) {
  const std::string mode = node.string("mode", "avg");
  require(is_listed(mode, "avg max"), "its mode is neither avg nor max");
  const Pooling pooling{is_half_pixel,
                        mode == "max",
                        node.integer("output_height", 1),
                        node.integer("output_width", 1),
                        std::max<std::int64_t>(node.integer("sampling_ratio", 0), 0),
                        node.real("spatial_scale", 1)};
  pooling.check();
  return pooling;
}

void rewrite_roi_align(const Rewrite& rewrite, const Node& node) {
  constexpr std::int64_t kFirstWithHalfPixel = 16;
  rewrite.require_plain(node, 3);
  const Type type = rewrite.require_type(node.input(0));
  const std::string coordinates = node.string("coordinate_transformation_mode", "half_pixel");
  const Pooling pooling =
      pooling_of(node, rewrite.opset >= kFirstWithHalfPixel && coordinates == "half_pixel");
  rewrite.editor.replace(node);
  pooling.set_on(rewrite.add_operator(kRoiAlign, node.inputs, {node.output()}, type, node.op_type));
}

void rewrite_mmcv_roi_align(const Rewrite& rewrite, const Node& node) {
  rewrite.require_plain(node, 2);
  const Type type = plugin_type(rewrite, node);
  require(rewrite.opset >= 10, "the model does not import ONNX's opset 10 or later");
  Pooling pooling = pooling_of(node, node.integer("aligned", 1) != 0);
  // mmcv's maximum is of whole samples, and ours of their corners. So each sample gets a bin of its
  // own, and MaxPool takes the maximum.
  const Ints window(2, pooling.takes_max ? pooling.ratio : 1);
  if (pooling.takes_max) {
    require(pooling.ratio > 0, "its maximum is of a number of samples that depends on the box");
    require(type != Type::bfloat16, "its maximum needs a MaxPool of bfloat16");
    pooling = {pooling.is_half_pixel,           false, pooling.rows * pooling.ratio,
               pooling.columns * pooling.ratio, 1,     pooling.scale};
    pooling.check();
  }

  GraphEditor& editor = rewrite.editor;
  editor.replace(node);
  const std::string images = editor.add_reshape(editor.add_slice(node.input(1), 1, 0, 1), {-1});
  const Names inputs = {node.input(0), editor.add_slice(node.input(1), 1, 1, 5),
                        editor.add_cast(images, Type::int32)};
  const std::string bins =
      window[0] > 1 ? editor.fresh_name(node.output() + "_samples") : node.output();
  pooling.set_on(rewrite.add_operator(kRoiAlign, inputs, {bins}, type, node.op_type));
  if (window[0] > 1)
    editor.add("MaxPool", {bins}, {node.output()})
        .set_integers("kernel_shape", window)
        .set_integers("strides", window);
}

void rewrite_mmcv_attention(const Rewrite& rewrite, const Node& node) {
  rewrite.require_plain(node, 5);
  const Type type = plugin_type(rewrite, node);
  rewrite.editor.replace(node);
  add_attention(rewrite, {node.inputs.begin(), node.inputs.begin() + 5}, node.output(), type,
                node.op_type);
}

}  // namespace

bool has_nvidias_name(const Node& node) {
  return node.op_type == kNms || node.op_type == kAttention || node.op_type == kConvolution ||
         node.op_type == kRoiAlign;
}

Node& add_nms(const Rewrite& rewrite, Names inputs, Names outputs, Type type,
              std::string description) {
  return rewrite.add_operator(kNms, std::move(inputs), std::move(outputs), type,
                              std::move(description), {0, 3, 4});
}

void add_attention(const Rewrite& rewrite, Names inputs, const std::string& output, Type type,
                   std::string description) {
  GraphEditor& editor = rewrite.editor;
  const std::string heads = editor.fresh_name(output + "_heads");
  rewrite.add_operator(kAttention, std::move(inputs), {heads}, type, std::move(description));
  editor.add("Reshape", {heads, editor.add_list({0, 0, -1})}, {output});
}

void rewrite_detection(const Rewrite& rewrite, const Node& node) {
  if (has_nvidias_name(node)) return rewrite_nvidias(rewrite, node);
  if (node.is("DeformConv")) return rewrite_deform_conv(rewrite, node);
  if (node.is("RoiAlign")) return rewrite_roi_align(rewrite, node);
  if (node.op_type == "MMCVRoiAlign") return rewrite_mmcv_roi_align(rewrite, node);
  if (is_listed(node.op_type, "MMCVModulatedDeformConv2d MMCVDeformConv2d"))
    return rewrite_mmcv_convolution(rewrite, node);
  if (node.op_type == "MMCVMultiScaleDeformableAttention") rewrite_mmcv_attention(rewrite, node);
}

}  // namespace opwright::onnx
