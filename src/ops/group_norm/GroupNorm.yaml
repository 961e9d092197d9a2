name: GroupNorm
doc: Normalises groups of channels, scales and shifts each channel, and may apply SiLU.
types:
  T: [float32, float16, bfloat16]
inputs:
  X:
    type: T
    one_of:
      - {when: channels_last == 1, shape: [N, ...spatial, C]}
      - {when: channels_last == 0, shape: [N, C, ...spatial], formats: [linear, channels_last]}
  gamma: {type: [float32, float16, bfloat16], shape: [C]}
  beta: {type: [float32, float16, bfloat16], shape: [C]}
outputs:
  Y: {like: X}
attributes:
  groups: {type: int32, min: 1}
  epsilon: {type: float32, min: 0, default: 1e-5}
  activation: {type: int32, values: [0, 1], default: 0, doc: 1 applies SiLU.}
  channels_last: {type: int32, values: [0, 1], default: 1}
require:
  - rank(X) <= 5
  - C % groups == 0
