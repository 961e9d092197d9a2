name: Take
doc: Rows of a table, scaled, with a bias if there is one.
types: {T: [float32, float16]}
inputs:
  table: {type: T, shape: [N, C]}
  rows: {type: int32, shape: [K]}
  bias: {type: T, shape: [C], optional: true}
outputs:
  y: {type: T, shape: [_, C]}
attributes:
  scale: {type: float32, default: 1.5}
  offsets: {type: int32, shape: [2], default: [1, 2]}
  sign: {type: string, values: [plus, minus], default: minus}
require: [N > 0]
tests:
  reference_script: reference.py
