opwright: 1
operators:
  - name: Everything
    doc: Has every key of revision 1.
    version: "2"
    namespace: lab
    domain: org.lab
    interface: IPluginV3
    types:
      T: [float32, float16]
    inputs:
      x: {type: T, shape: [N, C, ...rest], formats: [linear, channels_last], doc: The image.}
      size: {type: int64, shape: [R]}
      bias:
        type: T
        one_of:
          - {like: x}
          - {when: mode == 'wide', shape: [N, C]}
          - {shape: [C], formats: [strided]}
        optional: true
    outputs:
      y: {like: x, in_place: x}
      z: {type: int32, shape: ["size[0] * times", "ceil_div(C, 2)", K, ...rest]}
      open: {shape: [N, _], optional: true}
    combinations:
      - {x: float32, y: float32}
      - {x: "float16:hwc8", y: "float16:hwc8"}
    attributes:
      times: {type: int32, min: 1, below: 9, default: 2}
      batch: {type: int64, from_shape: "x[0]"}
      mode: {type: string, values: [wide, narrow], default: narrow}
      eps: {type: float32, above: 0.0, max: 1.0, optional: true}
      w: {type: float32, shape: [K, 2], default: {shape: [1, 2], value: [1.0, .inf]}}
    require:
      - all(e > 0 for e in x)
      - not has(bias) or C % 2 == 0
    tests:
      tolerances:
        default: {absolute: 1.0e-05}
        float16: {relative: 0.002}
      golden_file: golden.json
      reference_script: reference.py
      configs:
        c:
          types: {x: float32}
          attributes:
            times: {one_of: [1, 2]}
            w: {shape: [3, 2]}
  - name: Everything
    version: "1"
    inputs:
      x: {}
    outputs:
      y: {like: x}
