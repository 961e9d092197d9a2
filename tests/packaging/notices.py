"""Checks that an installed opwright has the licence of each library that is fetched to build it.

Usage: notices.py PREFIX
"""

import re
import runpy
import sys
from pathlib import Path

folder = Path(sys.argv[1]) / "share/doc/opwright"
_, *parts = re.split(r"^=+ (.+) =+$", (folder / "THIRD_PARTY_NOTICES").read_text(), flags=re.M)
notices = dict(zip(parts[::2], parts[1::2], strict=True))
fetched = runpy.run_path(str(Path(__file__).parents[2] / "tools/fetch_libraries.py"))["LIBRARIES"]

assert (folder / "LICENSE").exists()
assert fetched.keys() <= notices.keys(), fetched.keys() - notices.keys()
for project, text in notices.items():
    assert "copyright" in text.lower() and "#include" not in text, project
