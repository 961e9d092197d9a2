name: EfficientNMS_TRT
doc: Keeps the best-scoring boxes of each image that no better box of their class overlaps.
kernel: nms
batch: N
types:
  T: [float32, float16, bfloat16]
inputs:
  boxes:
    type: T
    one_of:
      - {shape: [N, B, 4]}
      - {shape: [N, B, box_classes, 4]}
  scores:
    type: T
    one_of:
      - {shape: [N, B, C]}
      - {shape: [N, B, C, 1]}
  anchors:
    type: T
    one_of:
      - {shape: [N, B, 4]}
      - {shape: [1, B, 4]}
    optional: true
    doc: With anchors, the boxes are relative to them.
outputs:
  num_detections: {type: int32, shape: [N, 1], doc: "Past this many, the other outputs are zeros."}
  detection_boxes: {type: T, shape: [N, max_output_boxes, 4], doc: As corners.}
  detection_scores: {type: T, shape: [N, max_output_boxes]}
  detection_classes: {type: int32, shape: [N, max_output_boxes]}
  detection_indices:
    type: int32
    shape: [N, max_output_boxes]
    optional: true
    doc: Which of the B boxes each detection is.
attributes:
  score_threshold: {type: float32, min: 0, default: 0.5, doc: A lower score is dropped.}
  iou_threshold: {type: float32, above: 0, default: 0.5, doc: This much overlap suppresses a box.}
  max_output_boxes: {type: int32, min: 1, default: 100}
  background_class: {type: int32, default: -1, doc: A class to leave out.}
  score_activation: {type: int32, values: [0, 1], default: 0, doc: 1 applies a sigmoid.}
  class_agnostic: {type: int32, values: [0, 1], default: 0}
  box_coding: {type: int32, values: [0, 1], default: 0, doc: 0 is corners and 1 is centre and size.}
require:
  - rank(boxes) == 3 or boxes[2] == 1 or boxes[2] == C
  # Kernels count an image's scores in 32 bits.
  - B * C <= 1073741824
tests:
  configs:
    corners:
      attributes:
        {score_threshold: 0.25, iou_threshold: 0.3, max_output_boxes: 9, class_agnostic: {one_of: [0, 1]}}
    anchored:
      types: {anchors: float32}
      attributes: {score_activation: 1, background_class: 0, box_coding: {one_of: [0, 1]}}
