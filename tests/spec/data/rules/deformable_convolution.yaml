name: DeformableConvolution
inputs:
  x: {type: float32, shape: [_, _, _, _]}
  offset: {type: float32, shape: [_, _, _, _]}
  mask: {type: float32, shape: [_, _, _, _]}
  weight: {type: float32, shape: [_, _, _, _]}
  bias: {type: float32, shape: [_]}
outputs:
  output: {type: float32, shape: ["mask[0]", "weight[0]", "mask[2]", "mask[3]"]}
attributes:
  stride: {type: int32, shape: [2], min: 1, default: [1, 1]}
  padding: {type: int32, shape: [2], min: 0, default: [1, 1]}
  dilation: {type: int32, shape: [2], min: 1, default: [1, 1]}
  group: {type: int32, min: 1, default: 1}
  deformable_group: {type: int32, min: 1, default: 1}
require:
  - offset[0] == x[0] and mask[0] == x[0] and bias[0] == weight[0]
  - mask[2] == offset[2] and mask[3] == offset[3]
  - x[1] == weight[1] * group and weight[0] % group == 0 and x[1] % deformable_group == 0
  - mask[1] == deformable_group * weight[2] * weight[3] and offset[1] == 2 * mask[1]
  - mask[2] == (x[2] + 2 * padding[0] - dilation[0] * (weight[2] - 1) - 1) / stride[0] + 1
  - mask[3] == (x[3] + 2 * padding[1] - dilation[1] * (weight[3] - 1) - 1) / stride[1] + 1
