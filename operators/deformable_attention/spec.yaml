name: MultiscaleDeformableAttnPlugin_TRT
doc: Sums weighted bilinear samples from the levels of a feature pyramid, as Deformable DETR does.
kernel: deformable_attention
batch: N
types:
  T: [float32, float16, bfloat16]
  Index: [int32, int64]
inputs:
  value: {type: T, shape: [N, S, M, D], doc: "The pixels of all levels, for M heads of size D."}
  spatial_shapes:
    type: Index
    shape: [L, 2]
    doc: The height and width of each level. A level that does not lie within value gives zeros.
  level_start_index: {type: Index, shape: [L]}
  sampling_locations:
    type: [float32, float16, bfloat16]
    shape: [N, Q, M, L, P, 2]
    doc: Each is x and then y, with the edges of a level at 0 and 1.
  attention_weights: {type: [float32, float16, bfloat16], shape: [N, Q, M, L, P]}
outputs:
  output: {type: T, shape: [N, Q, M, D]}
require:
  # Kernels count these in 32 bits.
  - S <= 2147483647 and Q <= 1073741824 and M * D <= 16777216
  - L <= 1024 and P <= 1048576
tests:
  configs:
    float32_locations:
      types: {sampling_locations: float32}
    half:
      types: {value: float16, sampling_locations: float16, attention_weights: float16}
