"""Builds small projects with the opwright on PATH."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run(*command, status=0, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def build(folder, *options, target="all", status=0):
    run(
        "cmake",
        "-S",
        folder,
        "-B",
        folder / "build",
        f"-DOPWRIGHT_PYTHON={sys.executable}",
        *options,
    )
    return run("cmake", "--build", folder / "build", "-j2", "--target", target, status=status)
