name: ROIAlign_TRT
doc: Pools bilinear samples of each box into a grid of bins, as ONNX's RoiAlign does.
kernel: roi_align
types:
  T: [float32, float16, bfloat16]
inputs:
  X: {type: T, shape: [N, C, H, W], formats: [linear, channels_last]}
  rois: {type: [float32, float16, bfloat16], shape: [R, 4], doc: "Each is x1, y1, x2, y2."}
  batch_indices:
    type: [int32, int64]
    shape: [R]
    doc: A box of an image that is not there gives zeros.
outputs:
  Y: {type: T, shape: [R, C, output_height, output_width], formats: [linear, channels_last]}
attributes:
  coordinate_transformation_mode:
    {type: int32, values: [0, 1], default: 1, doc: 0 is output_half_pixel and 1 is half_pixel.}
  mode: {type: int32, values: [0, 1], default: 1, doc: 0 is max and 1 is avg.}
  output_height: {type: int32, min: 1, max: 32768, default: 1}
  output_width: {type: int32, min: 1, max: 32768, default: 1}
  sampling_ratio: {type: int32, min: 0, max: 1024, default: 0, doc: 0 is about one sample a pixel.}
  spatial_scale: {type: float32, above: 0, default: 1}
require:
  - H > 0 and W > 0
  # Coordinates are float32, which cannot tell more pixels apart.
  - H <= 16777216 and W <= 16777216
  - H * W <= 2147483647 and C <= 16777216
tests:
  configs:
    fixed_samples:
      types: {rois: float32, batch_indices: int32}
      attributes:
        {mode: {one_of: [0, 1]}, output_height: 3, output_width: 2, sampling_ratio: 2, spatial_scale: 0.5}
    adaptive:
      attributes: {coordinate_transformation_mode: 0, output_height: 2, output_width: 3}
