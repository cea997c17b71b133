"""Runs eqflow on the LLVM IR of every Triton kernel: `import eqflow_triton; eqflow_triton.enable()`."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable
from typing import Any

from triton import knobs

Stage = Callable[[Any, dict[str, Any]], str]


def enable(*flags: str, program: str = "eqflow") -> None:
    """`flags` are those of `eqflow opt`. Its warnings and errors go to standard error."""
    command = [program, "opt", "-", "--keep-going", *flags]
    files: list[str] = []
    seen = ""

    def stamps() -> str:
        """Triton asks at every launch, so this has to be quick."""
        return str([(path, os.stat(path).st_mtime_ns, os.stat(path).st_size) for path in files])

    def key() -> str:
        """It changes with the flags, with eqflow, and with every file that eqflow reads."""
        nonlocal files, seen
        if stamps() != seen:
            listed = subprocess.run([program, "opt", "--print-files", *flags], stdout=subprocess.PIPE, text=True, check=True).stdout
            files = [shutil.which(program) or program, *listed.splitlines()]
            seen = stamps()
        return " ".join([*command, seen])

    def hook(backend: Any = None, stages: dict[str, Stage] | None = None, *_: Any) -> tuple[str, str]:
        if stages is not None:
            lower = stages["llir"]

            def optimise(source: Any, metadata: dict[str, Any]) -> str:
                module = lower(source, metadata)
                return subprocess.run(command, input=module, stdout=subprocess.PIPE, text=True, check=True).stdout

            stages["llir"] = optimise
        # Triton also calls the hook without arguments, for the key of its cache.
        return key(), hashlib.sha256(key().encode()).hexdigest()

    knobs.runtime.add_stages_inspection_hook = hook
