"""Compiles a Triton kernel with a loop and a branch for an AMD GPU, which need not be there."""

import eqflow_triton
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def collatz(values: tl.tensor, most: tl.int32) -> None:
    n = tl.load(values + tl.program_id(0))
    steps = 0
    while (n > 1) & (steps < most):
        if n % 2 == 1:
            n = 3 * n + 1
            tl.store(values + most + steps, n)
        else:
            n = n // 2
        steps += 1
    tl.store(values + tl.program_id(0), steps)


eqflow_triton.enable("--stats")
source = triton.compiler.ASTSource(collatz, signature={"values": "*i32", "most": "i32"})
kernel = triton.compile(source, target=GPUTarget("hip", "gfx942", 64))
print(f"{len(kernel.asm['hsaco'])} bytes of code for gfx942")
