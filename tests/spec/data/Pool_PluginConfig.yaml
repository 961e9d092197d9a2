# A made-up plugin that uses every key of the PluginConfig dialect, with no slips.
---
name: Pool
interface: "IPluginV3"
versions:
  "3":
    inputs:
      - image_in
      - gate
    outputs:
      - pooled
    input_dims:
      image_in: 3
      gate: 1
    input_dim_constraints:
      - "image_in_1 MULTIPLE_OF window_0"
      - "image_in_2 == mix_0"
      - "gate_0 == 3*image_in_0"
    input_dim_range:
      image_in:
        min: "=1, 1, =1"
        max: "=8, =pinf, =pinf"
    supported_input_types:
      - combination1: {image_in: float32, gate: int32}
      - combination2: {image_in: float16, gate: int32}
    output_dims:
      pooled: "image_in_0, window_0, width_0, 1"
    attributes: [window, width, mix, margins, mode]
    attribute_types: {window: int32, width: int32, mix: float32, margins: int32, mode: char}
    attribute_length: {window: 1, margins: 2, mode: -1}
    attribute_dims: {width: 1, mix: 2}
    attribute_dim_range:
      mix:
        - min: "=1, =1"
        - max: "=pinf, =16"
    attribute_options:
      window: {min: "0", max: "=pinf"}
      width: {from_shape: "mix_1"}
      margins: {min: "=0, =2", max: "=pinf, =pinf"}
      mode: ["mean", "peak"]
    attribute_constraints:
      - "width MULTIPLE_OF 2"
    attributes_required: [window, mix]
    abs_tol: 1e-5
    rel_tol: 1e-4
    fp16_atol: 1e-2
    fp16_rtol: 2e-2
    bf16_atol: 3e-2
    bf16_rtol: 4e-2
    golden_io_path: "plugin/Pool_PluginGoldenIO.json"
    configs:
      small:
        input_types: {image_in: float16, gate: int32}
        output_types: {pooled: float32}
        attribute_options:
          window: [2, 96]
          mix: {shape: "20, 4"}
          margins: {value: [0, 2], shape: "2"}
          mode: {value: peak}
...
