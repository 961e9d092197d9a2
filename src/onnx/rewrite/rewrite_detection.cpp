// The nodes that are one of the detection operators under another name or domain.

#include "onnx/rewrite/rewrite.hpp"

#include "opwright/operator.hpp"
#include "spec/spec.hpp"

namespace opwright::onnx {
namespace {

constexpr const char* kNms = "EfficientNMS_TRT";
constexpr const char* kConvolution = "ModulatedDeformConv2d";
constexpr const char* kRoiAlign = "ROIAlign_TRT";

// A runtime has no other way to run a plugin's node, so a type that is not shown is no obstacle.
Type plugin_type(const Rewrite& rewrite, const Node& node) {
  const bool is_shown = rewrite.editor.value(node.input(0)).type != Type::unknown;
  return is_shown || is_standard(node) ? rewrite.require_type(node.input(0)) : Type::unknown;
}

// TensorRT cannot pass an input named "" before another.
bool lacks_needed_mask(const Rewrite& rewrite, const Names& inputs) {
  return rewrite.needs_every_input && inputs[2].empty();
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
  const Ints int32_outputs = node.op_type == kNms ? Ints{0, 3, 4} : Ints();
  rewrite.add_operator(node.op_type, inputs, node.outputs, type, node.op_type, int32_outputs)
      .attributes = std::move(fields.attributes);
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
  require(pads.size() == 4 && pads[0] == pads[2] && pads[1] == pads[3],
          "its padding differs between the ends of an axis");
  add_convolution(rewrite, node,
                  {{node.input(0), node.input(2), node.input(4), node.input(1), node.input(3)},
                   node.integers("strides", {1, 1}),
                   {pads[0], pads[1]},
                   node.integers("dilations", {1, 1}),
                   node.integer("group", 1),
                   node.integer("offset_group", 1)});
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

// ONNX's node and mmcv's differ only in their boxes, and in how they name `is_half_pixel`.
void rewrite_roi_align(const Rewrite& rewrite, const Node& node) {
  constexpr std::int64_t kFirstWithHalfPixel = 16;
  const bool is_mmcvs = !node.is("RoiAlign");
  rewrite.require_plain(node, is_mmcvs ? 2 : 3);
  const Type type = plugin_type(rewrite, node);
  const std::string mode = node.string("mode", "avg");
  require(is_listed(mode, "avg max"), "its mode is neither avg nor max");
  require(mode == "avg" || !is_mmcvs, "mmcv's max is of whole samples, and ours of their corners");
  require(!is_mmcvs || rewrite.opset >= 10, "the model does not import ONNX's opset 10 or later");
  const std::int64_t ratio = std::max<std::int64_t>(node.integer("sampling_ratio", 0), 0);
  require(ratio <= 1024, "its sampling ratio is over 1024");
  require(node.real("spatial_scale", 1) > 0, "its spatial scale is not positive");
  const bool is_half_pixel =
      is_mmcvs ? node.integer("aligned", 1) != 0
               : rewrite.opset >= kFirstWithHalfPixel &&
                     node.string("coordinate_transformation_mode", "half_pixel") == "half_pixel";

  GraphEditor& editor = rewrite.editor;
  editor.replace(node);
  Names inputs = node.inputs;
  if (is_mmcvs) {
    const auto columns = [&](std::int64_t first, std::int64_t end) {
      return editor
          .add("Slice", {node.input(1), editor.add_list({first}), editor.add_list({end}),
                         editor.add_list({1})})
          .output();
    };
    inputs = {node.input(0), columns(1, 5),
              editor.add("Cast", {editor.add_reshape(columns(0, 1), {-1})})
                  .set_integer("to", static_cast<std::int64_t>(Type::int32))
                  .output()};
  }
  rewrite.add_operator(kRoiAlign, inputs, {node.output()}, type, node.op_type)
      .set_integer("coordinate_transformation_mode", is_half_pixel ? 1 : 0)
      .set_integer("mode", mode == "avg" ? 1 : 0)
      .set_integer("output_height", node.integer("output_height", 1))
      .set_integer("output_width", node.integer("output_width", 1))
      .set_integer("sampling_ratio", ratio)
      .set_real("spatial_scale", node.real("spatial_scale", 1));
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
  return node.op_type == kNms || node.op_type == kDeformableAttention ||
         node.op_type == kConvolution || node.op_type == kRoiAlign;
}

void add_attention(const Rewrite& rewrite, Names inputs, const std::string& output, Type type,
                   std::string description) {
  GraphEditor& editor = rewrite.editor;
  const std::string heads = editor.fresh_name(output + "_heads");
  rewrite.add_operator(kDeformableAttention, std::move(inputs), {heads}, type,
                       std::move(description));
  editor.add("Reshape", {heads, editor.add_list({0, 0, -1})}, {output});
}

void rewrite_detection(const Rewrite& rewrite, const Node& node) {
  if (has_nvidias_name(node)) return rewrite_nvidias(rewrite, node);
  if (node.is("DeformConv")) return rewrite_deform_conv(rewrite, node);
  if (node.is("RoiAlign") || node.op_type == "MMCVRoiAlign")
    return rewrite_roi_align(rewrite, node);
  if (is_listed(node.op_type, "MMCVModulatedDeformConv2d MMCVDeformConv2d"))
    return rewrite_mmcv_convolution(rewrite, node);
  if (node.op_type == "MMCVMultiScaleDeformableAttention")
    return rewrite_mmcv_attention(rewrite, node);
  require(!is_listed(node.op_type, "TRTBatchedNMS BatchedNMS_TRT BatchedNMSDynamic_TRT"),
          "it limits each class's candidates, which EfficientNMS_TRT does not");
}

}  // namespace opwright::onnx
