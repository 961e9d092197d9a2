"""Checks that a library needs only the C and C++ runtimes, and exports only what it should.

Usage: self_contained.py LIBRARY PATTERN...
"""

import re
import subprocess
import sys
from fnmatch import fnmatchcase

RUNTIMES = re.compile(r"(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)|ld-linux[\w-]*)\.so\.\d+")

library, *patterns = sys.argv[1:]
dynamic = subprocess.check_output(["readelf", "--dynamic", library], text=True)
needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
symbols = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
exported = [line.split()[-1] for line in symbols.splitlines()]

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
