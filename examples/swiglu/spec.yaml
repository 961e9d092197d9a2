name: SwiGlu
doc: The gated activation silu(gate) * up, from the two halves of a fused projection.
types:
  T: [float32, float16, bfloat16]
inputs:
  x: {type: T, shape: [...rows, W], doc: "The gate, and then the other half."}
outputs:
  y: {type: T, shape: [...rows, W / 2]}
require:
  - W % 2 == 0
triton:
  file: swiglu.py
  function: swiglu
  arguments: {count: prod(y), width: W / 2}
  grid: ["ceil_div(count, BLOCK)"]
  configs:
    - {BLOCK: 1024, num_warps: 4}
    - {BLOCK: 256, num_warps: 4}
    - {BLOCK: 4096, num_warps: 8}
tests:
  reference_script: swiglu_reference.py
  configs:
    any_width: {}
    aligned: {inputs: {x: {shape: [_, 10240]}}}
