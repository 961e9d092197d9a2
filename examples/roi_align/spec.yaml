# With the name, version and attributes of NVIDIA's plugin, so one spec tests both.
name: ROIAlign_TRT
version: "2"
doc: ONNX's RoiAlign.
types:
  T: [float32, float16]
inputs:
  X: {type: T, shape: [N, C, H, W]}
  rois: {type: T, shape: [R, 4], doc: "Each is x1, y1, x2, y2."}
  batch_indices: {type: int32, shape: [R], doc: A box of an image that is not there gives zeros.}
outputs:
  Y: {type: T, shape: [R, C, output_height, output_width]}
attributes:
  coordinate_transformation_mode: {type: int32, values: [0, 1], default: 1, doc: 1 is half_pixel.}
  mode: {type: int32, values: [0, 1], default: 1, doc: 0 is max and 1 is avg.}
  output_height: {type: int32, min: 1, default: 1}
  output_width: {type: int32, min: 1, default: 1}
  sampling_ratio: {type: int32, min: 0, max: 256, default: 0, doc: 0 is about one a pixel.}
  spatial_scale: {type: float32, above: 0, default: 1}
require:
  - H > 0 and W > 0
tests:
  reference_script: roi_align_reference.py
  tolerances:
    float32: {absolute: 1e-4, relative: 1e-4}
    float16: {absolute: 1e-2, relative: 1e-2}  # NVIDIA's plugin needs more than the default.
  # Made-up boxes may be inside out. With half_pixel and a sampling_ratio of 0 such a box has no
  # samples, and NVIDIA's plugin gives NaN where this gives 0.
  configs:
    fixed_samples:
      types: {X: float32}
      attributes:
        {mode: {one_of: [0, 1]}, output_height: 3, output_width: 2, sampling_ratio: 2, spatial_scale: 0.5}
    adaptive_half:
      types: {X: float16}
      attributes: {coordinate_transformation_mode: 0, output_height: 2, output_width: 3}
