"""Unpacks the C++ libraries that opwright builds on, from conda-forge, into a prefix.

Distributions' own copies will not do: Debian 12's Highway truncates to bfloat16, its DLPack has
no versioned tensors, and its static yaml-cpp cannot be linked into a shared library.
"""

import asyncio
import shutil
import sys
from pathlib import Path

from rattler import PrefixRecord, VirtualPackage, install, solve

LIBRARIES = {
    "cli11": "2.*",
    "dlpack": "1.*",
    "fmt": "12.*",
    "libhwy": "1.4.*",
    "nlohmann_json": "3.12.*",
    "onnxruntime-cpp": "1.24.* *_cpu",  # For its headers, at the oldest version that we support.
    "yaml-cpp-static": "0.8.*",
}


async def fetch(prefix: Path) -> None:
    specs = [f"{name} {version}" for name, version in LIBRARIES.items()]
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    # Their one dependency is conda's C++ runtime, which must not shadow the system's.
    wanted = [record for record in records if record.name.normalized in LIBRARIES]
    await install(wanted, prefix, show_progress=False)


def keep_licences(prefix: Path) -> None:
    """A package's licence is in its metadata, which is not installed."""
    for path in prefix.glob("conda-meta/*.json"):
        record = PrefixRecord.from_path(path)
        folder = prefix / "share/licenses" / record.name.normalized
        if not folder.exists():
            shutil.copytree(f"{record.extracted_package_dir}/info/licenses", folder)


if __name__ == "__main__":
    target = Path(sys.argv[1]).absolute()
    asyncio.run(fetch(target))
    keep_licences(target)
