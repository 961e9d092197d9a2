operators:
- name: A
  version: "2"
  types: {T: [float32, int8]}
  inputs:
    x: &x {type: T, shape: [N, ...r, 2], formats: [linear, channels_last]}
    z: {<<: *x, optional: true}
  outputs: {y: {like: x, in_place: x}, s: {shape: [k * N, _, ...r]}}
  combinations: [{x: float32:chw32, y: float32}]
  attributes:
    k: {type: int32, min: 1, below: 9, from_shape: "x[0]"}
    m: {type: string, values: [a, b], default: a, doc: Text}
    w: {type: float32, shape: [K, 2], default: {shape: [1, 2], value: [1, .inf]}}
  require: ["all(e > 0 for e in x)"]
  tests:
    tolerances: {default: {absolute: 1e-5}}
    configs: {c: {types: {x: int8}, attributes: {k: {one_of: [1, 2]}, w: {shape: [3, 2]}}}}
