name: Unique
doc: The distinct values of a vector, in increasing order.
inputs:
  x: {type: int32, shape: [N]}
outputs:
  values: {type: int32, shape: [count]}
  count: {type: int32, shape: [], at_most: "min(N, limit)"}
attributes:
  limit: {type: int32, min: 1, default: 1000000, doc: It is an error to have more distinct values.}
require:
  - N < 2147483648
tests:
  reference_script: unique_reference.py
