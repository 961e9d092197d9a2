name: Resize
doc: Resizes images to a height and a width that an input gives, taking the nearest pixel below.
batch: N
inputs:
  x: {type: float32, shape: [N, C, H, W]}
shape_inputs:
  size: {type: int64, shape: [2], min: 1}
outputs:
  y: {type: float32, shape: [N, C, "size[0]", "size[1]"]}
require:
  - H > 0 and W > 0
tests:
  reference_script: resize_reference.py
  configs:
    sizes: {attributes: {size: {one_of: [[2, 3], [31, 17]]}}}
