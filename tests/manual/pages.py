"""The pages of the manual, and the blocks of code in them."""

import dataclasses
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [
    "README.md",
    "bench/README.md",
    *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/*.md")),
]
FENCED = re.compile(r"^( *)```(?P<language>.*)\n(?P<text>(?:.*\n)*?)\1```$", re.MULTILINE)


@dataclasses.dataclass
class Block:
    page: str
    line: int
    language: str
    text: str
    # The name in "Save this as `NAME`", if the paragraph before it says so.
    file: str | None
    # The block of text that comes straight after it.
    output: str | None = None

    def __str__(self):
        return f"{self.page}:{self.line}"


def blocks_of(page, text=None):
    """All but those of plain text, which are formulas or what other blocks print."""
    text = (ROOT / page).read_text() if text is None else text
    blocks, end, is_after_code = [], 0, False
    for match in FENCED.finditer(text):
        prose, end = text[end : match.start()].strip(), match.end()
        if match["language"] != "text":
            saved = re.search(r"[Ss]ave\s+this\s+as\s+`(.*?)`", prose.rpartition("\n\n")[2])
            line = text.count("\n", 0, match.start()) + 1
            blocks.append(Block(page, line, match["language"], match["text"], saved and saved[1]))
        elif is_after_code and not prose:
            blocks[-1].output = match["text"]
        is_after_code = match["language"] != "text"
    return blocks
