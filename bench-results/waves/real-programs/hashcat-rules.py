"""hashcat's rule engine (amp_a0.cl, MIT), a bytecode interpreter over strings: its best64.rule on 256 words of its example.dict."""
from pathlib import Path

import numpy as np
from _opencl import I, hashcat
from device import Device

PACKAGES, KERNELS, LANGUAGE = ["deb:hashcat-data"], "amp", "cl"
OPERANDS = {**dict.fromkeys("TD'+-YpZ", "n"), **dict.fromkeys("$^", "c"), **dict.fromkeys("O*", "nn"), "o": "nc", "s": "cc"}


def source(roots: list[Path]) -> str:
    return hashcat(roots[0], "amp_a0.cl")


def encoded(rule: str) -> np.ndarray:
    letters, commands = iter(rule.replace(" ", "")), []
    for name in letters:
        operands = [int(next(letters), 36) if kind == "n" else ord(next(letters)) for kind in OPERANDS.get(name, "")]
        commands.append(int.from_bytes(bytes([ord(name), *operands]), "little"))
    return np.array((commands + [0] * 32)[:32], I)


def drive(dev: Device, roots: list[Path], count: int = 256) -> list[np.ndarray]:
    share, given, results = roots[0] / "usr/share", np.zeros((count, 260), np.uint8), []
    words = (share / "doc/hashcat-data/examples/example.dict").read_bytes().split()[::500][:count]
    for row, word in zip(given, words, strict=True):
        row[: len(word)], row[256] = list(word), len(word)
    known = {"r": lambda word: word[::-1], "u": bytes.upper, "$1": lambda word: word + b"1"}
    for rule in (line for line in (share / "hashcat/rules/best64.rule").read_text().splitlines() if line and line[0] != "#"):
        results.append(out := np.zeros_like(given))
        dev.launch("amp", [out, given, encoded(rule), np.zeros(1, I), np.zeros(1, I), 0, np.int64(count)], count // 64, 64)
        if rule in known:
            assert [bytes(row[: row[256]]) for row in out] == list(map(known.pop(rule), words))
    assert not known
    return results
