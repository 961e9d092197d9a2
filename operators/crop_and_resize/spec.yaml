name: CropAndResizeDynamic
doc: Samples each box (y1, x1, y2, x2) of an image on a grid, bilinearly, as TensorFlow does.
kernel: crop_and_resize
batch: N
types:
  T: [float32, float16, bfloat16]
inputs:
  feature_maps: {type: T, shape: [N, C, H, W], formats: [linear, channels_last]}
  rois:
    type: float32
    one_of:
      - {shape: [N, B, 4, 1]}
      - {shape: [N, B, 4]}
outputs:
  pfmap:
    type: T
    shape: [N, B, C, crop_height, crop_width]
    formats: [linear, channels_last]
    channel_axis: 2
attributes:
  crop_height: {type: int32, min: 1}
  crop_width: {type: int32, min: 1}
require:
  - H > 0
  - W > 0
  # Coordinates are float32, which cannot tell more pixels apart.
  - H <= 16777216 and W <= 16777216
tests:
  configs:
    crop:
      attributes: {crop_height: 3, crop_width: 5}
