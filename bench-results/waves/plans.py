"""Plans that take bets blindly, to show that no plan gives a wrong result."""

from __future__ import annotations

import json
import os
import random
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from machine import run

HELP = "take each bet on offer with this chance, in a random order; 1 takes them all"


@contextmanager
def betting(module: Path, plugin: str, wave: int, chance: float) -> Iterator[None]:
    """Inside, EQFLOW_OPTIONS has a plan for the module, which depends only on its name and the wave."""
    options, remarks, plan = os.environ.get("EQFLOW_OPTIONS", ""), module.with_suffix(".yaml"), module.with_suffix(".toml")
    if chance:
        listing = [f"--load-pass-plugin={plugin}", f"-pass-remarks-output={remarks}", "-pass-remarks-filter=eqflow", "-stop-after=amdgpu-unify-divergent-exit-nodes"]
        run("llc-22", "-O3", "-mcpu=gfx1030", f"-mattr=+wavefrontsize{wave}", *listing, module, "-o", os.devnull)
        offers = sorted(set(re.findall(r"Function: +(\S+)\nArgs:\n.*A plan can take `(\S+)`", remarks.read_text())))
        dice = random.Random(f"{module.stem} {wave}")
        dice.shuffle(offers)
        taken: dict[str, list[str]] = {}
        for function, bet in offers:
            if dice.random() < chance:
                taken.setdefault(function, []).append(bet)
        plan.write_text("format = 1\n" + "".join(f"functions.{json.dumps(name)}.take = {json.dumps(bets)}\n" for name, bets in taken.items()))
        os.environ["EQFLOW_OPTIONS"] = f"{options} --plan {plan}"
    try:
        yield
    finally:
        os.environ["EQFLOW_OPTIONS"] = options
