name: RmsNorm
doc: Divides each row by its root mean square, and scales each column.
inputs:
  x: {type: [float32, float16, bfloat16], shape: [...rows, C]}
  weight: {type: [float32, float16, bfloat16], shape: [C]}
outputs:
  y: {like: x}
attributes:
  epsilon: {type: float32, min: 0, default: 1e-6}
tests:
  reference_script: rms_norm_reference.py
