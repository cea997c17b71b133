"""Downloads and unpacks a package once: deb:NAME, debsrc:NAME or pypi:NAME==VERSION."""

from __future__ import annotations

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from machine import CACHE


def shell(command: str, folder: Path) -> str:
    return subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True, text=True).stdout


def debian_source(name: str, scratch: Path) -> None:
    """apt gets lists of its own, so the machine's stay as they are."""
    home = CACHE / "apt"
    options = f"-o Dir::Etc::SourceParts={home}/parts -o Dir::Etc::SourceList=/dev/null -o Dir::State::Lists={home}/lists -o Dir::Cache={home}"
    if not (home / "ready").exists():
        for part in ("parts", "lists/partial"):
            (home / part).mkdir(parents=True, exist_ok=True)
        (home / "parts/debian.sources").write_text(Path("/etc/apt/sources.list.d/debian.sources").read_text().replace("Types: deb", "Types: deb-src"))
        shell(f"apt-get {options} update && touch ready", home)
    shell(f"apt-get {options} source --download-only {name} && dpkg-source --no-check -x *.dsc root", scratch)


def unpacked(package: str) -> Path:
    kind, name = package.split(":")
    folder = CACHE / "packages" / re.sub(r"\W+", "-", package)
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as temporary:
        scratch = Path(temporary)
        if kind == "deb":
            shell(f"apt-get download {name} && dpkg -x *.deb root", scratch)
        elif kind == "debsrc":
            debian_source(name, scratch)
        elif kind == "pypi":
            shell(f"{sys.executable} -m pip download -q --no-deps --only-binary :all: {name} && {sys.executable} -m zipfile -e *.whl root", scratch)
        else:
            raise ValueError(f"{package}: unknown kind of package")
        (scratch / "root").rename(folder)
    return folder
