"""What several programs share: flags for HIP, and inputs."""

import functools
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from device import Device

F, I, U = np.float32, np.int32, np.uint32
EMPTY = tempfile.TemporaryDirectory()


def hip(*absent: str) -> list[str]:
    """Flags that include _hip.h, and that make the headers `absent`, for which it stands in, empty."""
    for name in absent:
        (path := Path(EMPTY.name, name)).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return ["-std=c++17", "-DNDEBUG", "-include", str(Path(__file__).with_name("_hip.h")), f"-I{EMPTY.name}"]


def copy_to_symbol(dev: Device, name: str, fill: Callable[[np.ndarray], object]) -> None:
    """As hipMemcpyToSymbol does. `fill` gets an array of the symbol's size."""
    symbols = subprocess.run(["llvm-nm-22", "-S", dev.program.linked], capture_output=True, text=True, check=True).stdout
    at, size = (int(word, 16) for word in re.findall(rf"(?m)^(\w+) (\w+) . {name}$", symbols)[0])
    fill(array := np.zeros(size, np.uint8))
    dev.program.image[at : at + size] = array.tobytes()


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@functools.cache
def bunny(root: Path) -> tuple:
    """The vertices and faces of the Stanford bunny, from deb:glmark2-data. It spans about -1 to 1."""
    lines = [line.split() for line in (root / "usr/share/glmark2/models/bunny.obj").read_text().splitlines()]
    return np.array([l[1:4] for l in lines if l[:1] == ["v"]], F), np.array([l[1:4] for l in lines if l[:1] == ["f"]], I) - 1


def hierarchy(lows: np.ndarray, highs: np.ndarray, leaf: int) -> tuple:
    """Boxes in a tree that is split by surface area, with the root first: the nodes' (low, high), their links, which are leaves, and
    the order of the boxes. A leaf's links are a range in that order, and another node's are its children."""
    order: list[int] = []
    links: list[tuple[int, int]] = []
    boxes, leaves = [], []

    def costs(ids: np.ndarray) -> np.ndarray:
        sides = np.maximum.accumulate(highs[ids]) - np.minimum.accumulate(lows[ids])
        return (sides * sides[:, [1, 2, 0]]).sum(1) * np.arange(1, len(ids) + 1)

    def build(ids: np.ndarray) -> int:
        at, low, high = len(links), lows[ids].min(0), highs[ids].max(0)
        boxes.append((low, high))
        links.append((len(order), len(order) + len(ids)))
        leaves.append(len(ids) <= leaf)
        if leaves[at]:
            order.extend(ids)
            return at
        axis = np.argmax(high - low)
        ids = ids[np.argsort(lows[ids, axis] + highs[ids, axis], kind="stable")]
        cut = (costs(ids)[:-1] + costs(ids[::-1])[-2::-1]).argmin() + 1 if len(ids) > 16 else len(ids) // 2
        links[at] = build(ids[:cut]), build(ids[cut:])
        return at

    build(np.arange(len(lows)))
    return np.array(boxes, F), np.array(links, I), np.array(leaves), np.array(order, I)


@functools.cache
def bunny_hierarchy(root: Path) -> tuple:
    vertices, faces = bunny(root)
    return hierarchy(vertices[faces].min(1), vertices[faces].max(1), 4)


def camera(eye: list[float], target: list[float], runs: int, chance: np.random.Generator, width: int = 1024, half_angle: float = 0.4) -> tuple:
    """Origins and directions for `runs` runs of 64 pixels of a square image."""
    x = (chance.integers(0, width // 64, (runs, 1)) * 64 + np.arange(64)).ravel()
    y = np.repeat((np.arange(runs) + 0.5) * width // runs, 64)
    forward = unit(np.subtract(target, eye))
    right = unit(np.cross(forward, [0, 1, 0]))
    across, up = ((2 * (pixel[:, None] + 0.5) / width - 1) * half_angle for pixel in (x, y))
    return np.tile(eye, (len(x), 1)).astype(F), unit(forward + across * right + up * np.cross(right, forward)).astype(F)
