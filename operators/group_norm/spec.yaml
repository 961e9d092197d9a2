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

  - name: FusedGroupNorm
    doc: >-
      Group norm of S = X + skip + bias, times scale, plus shift, and then an activation. The result
      is written after past, and padded. An optional input of shape [0] counts as left out.
    kernel: fused_norm
    batch: N
    types: *types
    inputs:
      <<: &fused_inputs
        X: *x
        gamma: &weight
          {type: [float32, float16, bfloat16], one_of: [{shape: [C]}, &none {shape: [0]}], optional: true}
        beta: *weight
        skip: &skip {type: T, one_of: [{like: X}, {shape: [N, C]}, *none], optional: true}
        bias: &bias {type: T, one_of: [{shape: [C]}, *none], optional: true}
        scale: &modulation
          type: T
          doc: Each pixel stands for a whole number of those of X along each axis.
          formats: [strided]
          one_of:
            - {when: channels_last == 1, shape: [N, ...coarse, C]}
            - {when: channels_last == 1, shape: [1, ...coarse, C]}
            - {when: channels_last == 0, shape: [N, C, ...coarse]}
            - {when: channels_last == 0, shape: [1, C, ...coarse]}
            - *none
          optional: true
        shift: *modulation
        past:
          type: T
          doc: Frames that go before the result, along the first spatial axis.
          formats: [strided]
          one_of:
            - {when: channels_last == 1, shape: [N, frames, ...frame, C]}
            - {when: channels_last == 0, shape: [N, C, frames, ...frame]}
            - *none
          optional: true
      moments:
        type: float32
        doc: What GroupMoments gave for each part of a larger tensor. X is then not measured.
        shape: [parts, N, groups, 4]
        optional: true
    outputs: &fused_outputs
      Y:
        type: T
        one_of:
          - {when: rank(X) == 2, shape: [N, &width C + pad_channels]}
          - when: channels_last == 1 and rank(X) == 3
            shape:
              - N
              - &first "(frames if has(past) and rank(past) > 1 else 0) + spatial[0] + pad_before[0] + pad_after[0]"
              - *width
          - when: channels_last == 1 and rank(X) == 4
            shape: [N, *first, &second "spatial[1] + pad_before[1] + pad_after[1]", *width]
          - when: channels_last == 1
            shape: [N, *first, *second, &third "spatial[2] + pad_before[2] + pad_after[2]", *width]
          - {when: rank(X) == 3, shape: [N, *width, *first], formats: &either [linear, channels_last]}
          - {when: rank(X) == 4, shape: [N, *width, *first, *second], formats: *either}
          - {shape: [N, *width, *first, *second, *third], formats: *either}
      S: &sum {like: X, optional: true, as: sum, doc: It needs a skip.}
    attributes:
      groups: {type: int32, min: 1}
      <<: &fused_attributes
        epsilon: {type: float32, min: 0, default: 1e-5}
        activation: {type: string, values: [none, silu, relu, leaky_relu, gelu, gelu_tanh], default: none}
        negative_slope: {type: float32, default: 0.01, doc: Of leaky_relu.}
        channels_last: {type: int32, values: [0, 1], default: 1}
        pad_before: &pads {type: int32, shape: [3], min: 0, default: [0, 0, 0], doc: For each spatial axis.}
        pad_after: *pads
        pad_mode: {type: string, values: [zeros, edge], default: zeros}
        pad_channels: {type: int32, min: 0, default: 0, doc: Channels of zeros after the others.}
    require:
      - &rank rank(X) <= 5
      - &width_fits C + pad_channels <= 1073741824
      - C % groups == 0
      - &bias_needs_skip not has(bias) or bias[0] < C or C == 0 or (has(skip) and rank(skip) > 1)
      - not has(moments) or not has(skip) or rank(skip) == 1
      - &coarse_rank len(coarse) == len(spatial)
      - &coarse all(coarse[i] > 0 and spatial[i] % coarse[i] == 0 for i in range(len(spatial)))
      - &frame_rank len(frame) + 1 == len(spatial)
      - &frame all(frame[i] == spatial[i + 1] for i in range(len(frame)))
      - &pads_have_axes all(i < len(spatial) or pad_before[i] + pad_after[i] == 0 for i in range(3))
    tests:
      configs:
        leaky:
          types: {gamma: float32, beta: float16, skip: float32}
          attributes: {groups: 2, activation: leaky_relu, channels_last: {one_of: [0, 1]}}

  - name: ChannelNorm
    doc: FusedGroupNorm, but with the statistics of each pixel's channels.
    kernel: fused_norm
    batch: N
    types: *types
    inputs: *fused_inputs
    outputs: *fused_outputs
    attributes:
      mode:
        type: string
        values: [rms, l2, layer]
        default: rms
        doc: As RMSNormalization, as PyTorch's normalize, or as LayerNormalization.
      <<: *fused_attributes
    require:
      [*rank, *width_fits, C <= 65536, *bias_needs_skip, *coarse_rank, *coarse, *frame_rank, *frame, *pads_have_axes]
    tests:
      configs:
        modes:
          types: {gamma: float32, skip: float16}
          attributes: {mode: {one_of: [rms, l2, layer]}, activation: silu, channels_last: {one_of: [0, 1]}}

  - name: GroupMoments
    doc: The statistics of each group of S = X + skip + bias, in a form that can be merged.
    kernel: fused_norm
    batch: N
    types: *types
    inputs: {X: *x, skip: *skip, bias: *bias}
    outputs:
      moments:
        type: float32
        shape: [N, groups, 4]
        doc: The count, the mean, what float32 misses of the mean, and the population variance.
        as: measured
      S: *sum
    attributes:
      groups: {type: int32, min: 1}
      channels_last: {type: int32, values: [0, 1], default: 1}
    require: [*rank, C % groups == 0, *bias_needs_skip]
    tests:
      configs:
        groups:
          types: {skip: float32}
          attributes: {groups: 2, channels_last: {one_of: [0, 1]}}
