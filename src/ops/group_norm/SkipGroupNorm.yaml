name: SkipGroupNorm
doc: GroupNorm of S = X + skip + bias, summed in float32 and rounded once to X's type.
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
  skip:
    type: T
    one_of:
      - {like: X}
      - {shape: [N, C]}
      - {shape: [N, 1, 1, C]}
  bias: {type: T, shape: [C], optional: true}
outputs:
  Y: {like: X}
  S: {like: X, optional: true}
attributes:
  groups: {type: int32, min: 1}
  epsilon: {type: float32, min: 0, default: 1e-5}
  activation: {type: int32, values: [0, 1], default: 0, doc: 1 applies SiLU.}
  channels_last: {type: int32, values: [0, 1], default: 1}
require:
  - rank(X) <= 5
  - C % groups == 0
