"""Checks that a library needs only the C and C++ runtimes, and exports only what it should.

Usage: self_contained.py LIBRARY SHARES_KERNELS PATTERN...
Where SHARES_KERNELS is 1, it must also need libopwright.so.1, and hold no kernels.
"""

import re
import subprocess
import sys
from fnmatch import fnmatchcase

RUNTIMES = re.compile(r"(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)|ld-linux[\w-]*)\.so\.\d+")

library, shares_kernels, *patterns = sys.argv[1:]
dynamic = subprocess.check_output(["readelf", "--dynamic", library], text=True)
needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
symbols = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
exported = [line.split()[-1] for line in symbols.splitlines()]

if shares_kernels == "1":
    needed.remove("libopwright.so.1")
    assert ".nv_fatbin" not in subprocess.check_output(["readelf", "-SW", library], text=True)

problems = [f"it needs {name}" for name in needed if not RUNTIMES.fullmatch(name)]
problems += [
    f"it exports {name}"
    for name in exported
    if not any(fnmatchcase(name, pattern) for pattern in patterns)
]
problems += [
    f"it does not export {pattern}"
    for pattern in patterns
    if not any(fnmatchcase(name, pattern) for name in exported)
]
sys.exit("\n".join(problems) or None)
