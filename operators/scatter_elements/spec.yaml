name: ScatterElements
doc: Copies data, and combines each update with the element that its index names along an axis.
kernel: scatter_elements
types:
  T: [float32, float16, bfloat16, int32, int64]
inputs:
  data: {type: T, shape: [...extents]}
  indices: {type: [int32, int64], shape: [...positions], formats: [strided]}
  updates:
    type: T
    one_of:
      - {when: broadcast_indices == 0, shape: [...positions]}
      - {when: broadcast_indices == 1, shape: [...]}
outputs:
  output: {like: data, in_place: data}
attributes:
  axis: {type: int32, default: 0}
  reduction: {type: string, values: [none, add, mul, min, max, mean], default: none}
  deterministic: {type: int32, values: [0, 1], default: 0}
  broadcast_indices:
    type: int32
    values: [0, 1]
    default: 0
    doc: 1 repeats indices along their axes of extent 1, for a host that cannot pass strides.
require:
  - rank(indices) == rank(data)
  - rank(updates) == rank(data)
  - -rank(data) <= axis and axis < rank(data)
  # An index of extent 1 may be repeated no times, as over an empty batch.
  - all(i == axis % rank(data) or indices[i] <= max(data[i], 1) for i in range(rank(data)))
  - all(indices[i] == updates[i] or indices[i] == 1 for i in range(rank(data)))
  - all(i == axis % rank(data) or updates[i] <= data[i] for i in range(rank(data)))
tests:
  configs:
    sum:
      attributes: {reduction: add, deterministic: 1}
