"""Follows docs/tutorial.md word for word in an empty folder."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
# A block, and the paragraph before it.
BLOCKS = re.findall(
    r"((?:^[^\n`].*\n)*)\n^```(\w+)\n((?:(?!```).*\n)*)```",
    (ROOT / "docs/tutorial.md").read_text(),
    re.MULTILINE,
)


def test_tutorial(tmp_path):
    for paragraph, language, text in BLOCKS:
        if language == "sh":
            subprocess.run(["bash", "-eux"], input=text, text=True, cwd=tmp_path, check=True)
        else:
            (name,) = re.findall(r"Save this as `(.*?)`", paragraph)
            (tmp_path / name).write_text(text)
    assert (tmp_path / "snake.onnx").exists()
    for name in ["spec.yaml", "reference.py", "src/snake.cpp", "src/snake.cu"]:
        example = ROOT / "examples/snake" / name
        assert (tmp_path / "snake" / name).read_text() == example.read_text()
