operators:
  - name: GroupNorm
    doc: Normalises groups of channels, scales and shifts each channel, and may apply SiLU.
    kernel: group_norm
    batch: N
    types: &types
      T: [float32, float16, bfloat16]
    inputs:
      X: &x
        type: T
        one_of:
          - {when: channels_last == 1, shape: [N, ...spatial, C]}
          - {when: channels_last == 0, shape: [N, C, ...spatial], formats: [linear, channels_last]}
      gamma: &parameter {type: [float32, float16, bfloat16], shape: [C], optional: true}
      beta: *parameter
    outputs:
      Y: {like: X}
    attributes: &attributes
      groups: {type: int32, min: 1}
      epsilon: {type: float32, min: 0, default: 1e-5}
      activation: {type: int32, values: [0, 1], default: 0, doc: 1 applies SiLU.}
      channels_last: {type: int32, values: [0, 1], default: 1}
    require: &rules
      - rank(X) <= 5
      - C % groups == 0
    tests: &tests
      configs:
        affine:
          types: {gamma: float32, beta: float16}
          attributes: {groups: 2, channels_last: {one_of: [0, 1]}}
        plain:
          attributes: {groups: 3, activation: 1}

  - name: SkipGroupNorm
    doc: GroupNorm of S = X + skip + bias, summed in float32 and rounded once to X's type.
    kernel: group_norm
    batch: N
    types: *types
    inputs:
      X: *x
      gamma: *parameter
      beta: *parameter
      skip:
        type: T
        one_of:
          - {like: X}
          - {shape: [N, C]}
          - {shape: [N, 1, 1, C]}
          - {when: channels_last == 0, shape: [N, C, 1]}
          - {when: channels_last == 0, shape: [N, C, 1, 1]}
          - {when: channels_last == 0, shape: [N, C, 1, 1, 1]}
      bias: {type: T, shape: [C], optional: true}
    outputs:
      Y: {like: X}
      S: {like: X, optional: true, as: sum}
    attributes: *attributes
    require: *rules
    tests: *tests

  - name: GroupNormalizationPlugin
    doc: GroupNorm under the names of NVIDIA's TensorRT plugin, with channels first.
    kernel: group_norm
    batch: N
    types: *types
    inputs:
      input: {type: T, shape: [N, C, ...spatial], formats: [linear, channels_last], as: x}
      scale:
        type: [float32, float16, bfloat16]
        one_of: &per_channel [{shape: [C]}, {shape: [C, 1, 1]}, {shape: [1, C, 1, 1]}]
        as: gamma
      bias: {type: [float32, float16, bfloat16], one_of: *per_channel, as: beta}
    outputs:
      output: {like: input, as: y}
    attributes:
      num_groups: {type: int32, min: 1, default: 1, as: groups}
      eps: {type: float32, min: 0, default: 1e-5, as: epsilon}
    require:
      - rank(input) <= 5
      - C % num_groups == 0
    tests:
      configs:
        groups:
          attributes: {num_groups: 2}
