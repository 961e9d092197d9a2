import triton.language as tl

import triton


@triton.jit
def swiglu(x: tl.tensor, y: tl.tensor, width: tl.int32, BLOCK: tl.constexpr) -> None:
    row = tl.program_id(0).to(tl.int64)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    is_inside = columns < width
    gate = tl.load(x + 2 * row * width + columns, is_inside).to(tl.float32)
    up = tl.load(x + (2 * row + 1) * width + columns, is_inside).to(tl.float32)
    tl.store(y + row * width + columns, gate * tl.sigmoid(gate) * up, is_inside)
