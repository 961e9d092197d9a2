name: GatherScatter
doc: >-
  Message passing. Copies data, and for each edge combines its target row with its source row of x,
  times its weights.
kernel: gather_scatter
types:
  T: [float32, float16, bfloat16]
  I: [int32, int64]
inputs:
  data:
    type: T
    shape: [N, ...]
    doc: It has the output's shape, or is one value for each row.
  x: {type: T, shape: [S, ...row]}
  sources: {type: I, shape: [E]}
  targets: {type: I, shape: [E]}
  weights:
    type: T
    shape: [E, ...]
    optional: true
    doc: After the edges it has the leading extents of a row, such as the heads, and then any ones.
outputs:
  output: {type: T, shape: [N, ...row], in_place: data}
attributes:
  reduction: {type: string, values: [none, add, mul, min, max, mean], default: add}
  include_self:
    {type: int32, values: [0, 1], default: 1, doc: 0 leaves the data out of a row that has edges.}
  deterministic: {type: int32, values: [0, 1], default: 0}
  wrap_sources: {type: int32, values: [0, 1], default: 1, doc: 0 makes a negative source an error.}
  wrap_targets: {type: int32, values: [0, 1], default: 1, doc: 0 makes a negative target an error.}
require:
  - rank(data) == 1 or rank(data) == rank(x)
  - all(i == 0 or data[i] == x[i] for i in range(rank(data)))
  - rank(weights) <= rank(x)
  - >-
    all(i == 0 or weights[i] == x[i] or all(j < i or weights[j] == 1 for j in range(rank(weights)))
    for i in range(rank(weights)))
  # Rows, edges and columns are numbered in 32 bits, with room to round up.
  - max(max(N, S), max(E, prod(row))) <= 2000000000
tests:
  configs:
    sum:
      attributes: {deterministic: 1}
    heads:
      inputs: {data: {shape: [_]}, x: {shape: [_, 3, 8]}, weights: {shape: [_, 3]}}
      attributes: {reduction: {one_of: [mean, max]}, include_self: {one_of: [0, 1]}}
