name: Linear
doc: Multiplies by a matrix that the node holds, as torch.nn.Linear without a bias does.
inputs:
  x: {type: float32, shape: [...batch, K]}
outputs:
  y: {type: float32, shape: [...batch, C]}
attributes:
  weights: {type: float32, shape: [C, K]}
require:
  - K > 0 and K < 2147483648 and C < 2147483648 and prod(batch) < 2147483648
tests:
  reference_script: linear_reference.py
  configs:
    small: {attributes: {weights: {shape: [5, 7]}}}
    wide: {attributes: {weights: {shape: [40, 64]}}}
