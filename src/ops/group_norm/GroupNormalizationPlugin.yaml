name: GroupNormalizationPlugin
doc: GroupNorm under the names of NVIDIA's TensorRT plugin, with channels first.
types:
  T: [float32, float16, bfloat16]
inputs:
  input: {type: T, shape: [N, C, ...spatial], formats: [linear, channels_last]}
  scale: &per_channel
    type: [float32, float16, bfloat16]
    one_of: [{shape: [C]}, {shape: [C, 1, 1]}, {shape: [1, C, 1, 1]}]
  bias: *per_channel
outputs:
  output: {like: input}
attributes:
  num_groups: {type: int32, min: 1, default: 1}
  eps: {type: float32, min: 0, default: 1e-5}
require:
  - rank(input) <= 5
  - C % num_groups == 0
