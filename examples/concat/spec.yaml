operators:
  - name: Concat
    doc: Joins any number of tensors along their second axis.
    types:
      T: [float32, float16, float8_e4m3fn, float8_e5m2, uint8, uint16, uint32, uint64]
    inputs:
      parts: {type: T, shape: [N, _, ...rest], variadic: true}
    outputs:
      joined: {type: T, shape: [N, "sum(part[1] for part in parts)", ...rest]}
    tests:
      reference_script: concat_reference.py

  - name: Chain
    doc: Applies the functions that `steps` names, in order, and rounds to the type that `to` names.
    inputs:
      x: {type: float32}
    outputs:
      y: {like: x, type: [float32, float16, float8_e4m3fn], type_from: to}
    attributes:
      steps: {type: string, shape: [_], values: [abs, negate, relu, tanh]}
      to: {type: string, default: float32}
    require:
      - len(steps) <= 8
    tests:
      reference_script: chain_reference.py
      configs:
        chains:
          attributes:
            steps: {one_of: [[relu], [tanh, abs, negate]]}
            to: {one_of: [float32, float16, float8_e4m3fn]}
