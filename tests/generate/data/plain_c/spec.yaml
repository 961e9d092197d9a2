name: Repeat
inputs:
  x: {type: float32, shape: [N]}
outputs:
  y: {type: float32, shape: [_]}
attributes:
  scales: {type: float32, shape: [2], default: [2, -1]}
tests:
  reference_script: reference.py
