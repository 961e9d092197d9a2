import triton.language as tl

import triton


@triton.jit
def swiglu(
    x: tl.tensor, y: tl.tensor, count: tl.int32, width: tl.int32, BLOCK: tl.constexpr
) -> None:
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    is_inside = index < count
    gates = x + index + index // width * width  # Each row before this one is twice as long in x.
    gate = tl.load(gates, is_inside).to(tl.float32)
    up = tl.load(gates + width, is_inside).to(tl.float32)
    tl.store(y + index, gate * tl.sigmoid(gate) * up, is_inside)
