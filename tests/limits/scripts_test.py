"""Only `test` runs a spec's reference script, it says so first, and it runs no other file."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SPEC = """
name: GroupNorm
inputs: {X: {}, gamma: {}, beta: {}}
outputs: {Y: {like: X}}
attributes: {groups: {type: int32}}
tests:
  configs: {one: {attributes: {groups: 1}}}
"""
# Names that a search for a script, or an import by what runs it, might hit on.
NEIGHBOURS = ["spec", "GroupNorm", "reference", "numpy", "signal", "runpy", "pkgutil", "pickle"]


@pytest.fixture(autouse=True)
def in_folder_of_scripts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    for name in ["named", *NEIGHBOURS]:
        Path(f"{name}.py").write_text(
            f"open('{name}.ran', 'w').write(open('printed').read())\nref = lambda *_: {{}}"
        )
    Path("spec.yaml").write_text(SPEC + "  reference_script: named.py")


def scripts_run_by(*arguments, status=0):
    with open("printed", "w") as printed:
        done = subprocess.run([os.environ["OPWRIGHT"], *arguments], stdout=printed, check=False)
    assert done.returncode == status
    return [path.stem for path in Path().glob("*.ran")]


@pytest.mark.parametrize(
    "command",
    [
        ["check"],
        ["convert"],
        ["generate", "-o", "project"],
        ["shapes", "--input=X=1x2", "--input=gamma=2", "--input=beta=2", "--attr=groups=1"],
    ],
)
def test_other_commands_run_nothing(command):
    assert scripts_run_by(*command, "spec.yaml") == []


def test_only_the_named_script_runs_and_only_after_a_note():
    assert scripts_run_by("test", "spec.yaml", status=1) == ["named"]
    assert "will run the reference script named.py" in Path("named.ran").read_text()


def test_nothing_runs_if_no_script_is_named():
    Path("spec.yaml").write_text(SPEC)
    assert scripts_run_by("test", "spec.yaml") == []
