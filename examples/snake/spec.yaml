name: Snake
doc: The activation x + sin(alpha * x)^2 / alpha.
inputs:
  x: {type: [float32, float16, bfloat16]}
outputs:
  y: {like: x}
attributes:
  alpha: {type: float32, above: 0, default: 1.5}
tests:
  reference_script: reference.py
