name: Conv2d
doc: ONNX's Conv in two dimensions.
types:
  T: [float32, float16]
inputs:
  x: {type: T, shape: [N, C, H, W]}
  weight: {type: float32, shape: [M, K, KH, KW]}
  bias: {type: float32, shape: [M], optional: true}
outputs:
  # The last two extents come from infer_shapes in src/conv2d.cpp.
  y: {type: T, shape: [N, M, _, _]}
attributes:
  dilations: {type: int32, shape: [2], min: 1, default: [1, 1]}
  group: {type: int32, min: 1, default: 1}
  pads: {type: int32, shape: [4], min: 0, default: [0, 0, 0, 0], doc: "Top, left, bottom, right."}
  strides: {type: int32, shape: [2], min: 1, default: [1, 1]}
require:
  - C == K * group
  - M % group == 0
  - KH > 0 and KW > 0
  - dilations[0] * (KH - 1) < H + pads[0] + pads[2]
  - dilations[1] * (KW - 1) < W + pads[1] + pads[3]
tests:
  reference_script: conv2d_reference.py
  tolerances:
    float32: {absolute: 1e-4, relative: 1e-4}
  configs:
    plain:
      types: {x: float32}
    everything:
      types: {x: float16, bias: float32}
      attributes: {dilations: [1, 2], group: 2, pads: [1, 0, 2, 3], strides: [2, 3]}
