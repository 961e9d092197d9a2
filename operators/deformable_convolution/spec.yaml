name: ModulatedDeformConv2d
doc: A convolution whose taps are moved by offsets and scaled by a mask, as in DCNv2.
kernel: deformable_convolution
batch: N
types:
  T: [float32, float16, bfloat16]
inputs:
  x: {type: T, shape: [N, C, H, W], formats: [linear, channels_last]}
  offset:
    type: T
    shape: [N, offset_channels, out_height, out_width]
    formats: [strided]
    doc: For each deformable group and each tap, y and then x.
  mask:
    type: T
    shape: [N, mask_channels, out_height, out_width]
    formats: [strided]
    optional: true
  weight: {type: T, shape: [O, group_channels, kernel_height, kernel_width], formats: [strided]}
  bias: {type: T, shape: [O], optional: true}
outputs:
  output: {type: T, shape: [N, O, out_height, out_width], formats: [linear, channels_last]}
attributes:
  # As in NVIDIA's plugin, each pair has the width first.
  stride: {type: int32, shape: [2], min: 1, default: [1, 1], doc: "Along x, and then y."}
  padding: {type: int32, shape: [2], min: 0, default: [0, 0], doc: "Along x, and then y."}
  dilation: {type: int32, shape: [2], min: 1, default: [1, 1], doc: "Along x, and then y."}
  group: {type: int32, min: 1, default: 1}
  deformable_group: {type: int32, min: 1, default: 1}
require:
  - min(C, min(H, W)) > 0 and min(kernel_height, kernel_width) > 0
  - C == group * group_channels
  - O % group == 0
  - C % deformable_group == 0
  - offset_channels == 2 * deformable_group * kernel_height * kernel_width
  - mask_channels == deformable_group * kernel_height * kernel_width
  - out_height == (H + 2 * padding[1] - dilation[1] * (kernel_height - 1) - 1) / stride[1] + 1
  - out_width == (W + 2 * padding[0] - dilation[0] * (kernel_width - 1) - 1) / stride[0] + 1
  # Coordinates are float32, which cannot tell more pixels apart.
  - H + 2 * padding[1] <= 16777216 and W + 2 * padding[0] <= 16777216
  # Kernels count these in 32 bits.
  - max(H * W, out_height * out_width) <= 2147483647
  - max(O, C * kernel_height * kernel_width) <= 16777216
tests:
  configs:
    modulated:
      types: {mask: float32, bias: float32}
      attributes: {padding: [1, 1]}
    half:
      types: {mask: float16}
      attributes: {padding: [0, 2]}
    grouped:
      attributes: {stride: [2, 1], dilation: [1, 2], group: 2, deformable_group: 2}
