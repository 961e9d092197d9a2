"""Installs programs from conda-forge, with all that they need, into a prefix.

Usage: fetch_environment.py PREFIX SPEC...
"""

import asyncio
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def fetch(prefix: Path, specs: list[str]) -> None:
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(fetch(Path(sys.argv[1]).absolute(), sys.argv[2:]))
