// The `deformable_convolution` lines of bench/README.md.

#include "testing/workloads/images.hpp"

namespace opwright::deformable_convolution_op {
namespace {

// The operator has the width first.
Attribute attribute_of(const Dims& sides) { return std::vector{sides[1], sides[0]}; }

Workload deformable_convolution(const WorkloadFields& fields, Random random) {
  fields.allow_keys({"nchw", "dtype", "channels_last", "pitch", "out_channels", "kernel", "stride",
                     "padding", "dilation", "group", "deformable_group", "no_mask", "no_bias",
                     "wild"});
  const TensorDesc x = fields.images();
  const Dims kernel = fields.sides("kernel", Dims{3, 3});
  const Dims stride = fields.sides("stride", Dims{1, 1});
  const Dims dilation = fields.sides("dilation", Dims{1, 1});
  const Dims padding = fields.sides("padding", Dims{kernel[0] / 2, kernel[1] / 2});
  const std::int64_t group = fields.integer("group", 1);
  const std::int64_t deformable_group = fields.integer("deformable_group", 1);
  // These are divided by, and multiplied, before the operator can check them.
  for (const std::int64_t factor : {kernel[0], kernel[1], stride[0], stride[1], dilation[0],
                                    dilation[1], group, deformable_group}) {
    if (factor < 1 || factor > 1 << 16)
      fields.line().reject("kernel, stride, dilation and the groups must be from 1 to 65536");
  }
  const auto outputs_along = [&](std::size_t axis) {
    const std::int64_t room =
        x.shape[2 + axis] + 2 * padding[axis] - dilation[axis] * (kernel[axis] - 1);
    if (room < 1) fields.line().reject("the kernel is larger than the padded image");
    return ceil_div(room, stride[axis]);
  };
  // A model whose images have their channels last has its other tensors so too.
  const auto laid_out = [&](const Dims& shape) {
    return TensorDesc(
        x.dtype, shape,
        fields.flag("channels_last") ? channels_last_strides(shape) : linear_strides(shape));
  };
  const auto for_each_tap = [&](std::int64_t values) {
    return laid_out({x.shape[0], values * deformable_group * product(kernel), outputs_along(0),
                     outputs_along(1)});
  };
  const TensorDesc weight =
      laid_out({fields.count("out_channels"), x.shape[1] / group, kernel[0], kernel[1]});
  const double spread = 1 / std::sqrt(weight.shape[1] * product(kernel));

  Case test{.attributes = {{"stride", attribute_of(stride)},
                           {"padding", attribute_of(padding)},
                           {"dilation", attribute_of(dilation)},
                           {"group", group},
                           {"deformable_group", deformable_group}}};
  test.inputs = {
      normal_input("x", x, random.fork(0)),
      computed_input("offset", for_each_tap(2),
                     [dice = random.fork(1), is_wild = fields.flag("wild")](std::int64_t i) {
                       return maybe_wild(1.5 * dice.normal(i), is_wild, dice, i);
                     }),
      computed_input("weight", weight, [dice = random.fork(2), spread](std::int64_t i) {
        return spread * dice.normal(i);
      })};
  if (!fields.flag("no_mask")) {
    test.inputs.push_back(
        computed_input("mask", for_each_tap(1),
                       [dice = random.fork(3)](std::int64_t i) { return dice.uniform(i); }));
  }
  if (!fields.flag("no_bias"))
    test.inputs.push_back(normal_input("bias", {x.dtype, {weight.shape[0]}}, random.fork(4)));
  return {"deformable_convolution", find_operator("ModulatedDeformConv2d"), std::move(test)};
}

const WorkloadRegistration kConvolution("deformable_convolution", deformable_convolution);

}  // namespace
}  // namespace opwright::deformable_convolution_op
