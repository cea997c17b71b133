"""What a real program launches its kernels on."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
from machine import Program

COUNTS = ("load", "issued", "vector", "memory lines", "misses")


class Device:
    def __init__(self, program: Program) -> None:
        self.program, self.lanes = program, program.lanes
        self.counts: Counter[str] = Counter()

    def launch(self, name: str, args: list, groups: int | tuple[int, int], size: int | tuple[int, int]) -> None:
        """Arrays are changed in place, and an int is an i32."""
        def passed(value: Any) -> bytes | memoryview:
            if isinstance(value, np.ndarray):
                assert value.flags.c_contiguous
                return memoryview(value.reshape(-1).view("u1"))
            return value if isinstance(value, bytes) else (np.int32(value) if isinstance(value, int) else value).tobytes()

        pair = lambda n: n if isinstance(n, tuple) else (n, 1)
        outcome = self.program.launch(name, list(map(passed, args)), pair(groups), pair(size), limit=100_000_000)
        if outcome.fault:
            raise RuntimeError(outcome.fault)
        self.counts.update(dict(zip((*COUNTS, "lanes"), (outcome.load, outcome.issued, outcome.vector, outcome.memory, outcome.misses, outcome.lanes))))
