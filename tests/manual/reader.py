"""Does what a page says, block by block, in a folder that stands for a checkout."""

import contextlib
import io
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import onnx
import onnxruntime
from pages import ROOT

BUILD = Path(os.environ["OPWRIGHT_PREFIX"]).resolve()
ENVIRONMENT = os.environ | {
    "PATH": f"{BUILD}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
    "PYTHONPATH": f"{BUILD}/python",
    # An installed opwright finds it beside itself.
    "OPWRIGHT_ONNXRUNTIME": onnxruntime.__path__[0],
}


def assert_shown(printed, shown):
    """In what a page shows, `...` stands for any text, and a line of it for any lines."""
    pattern = re.escape(shown).replace(r"\.\.\.", ".*")
    pattern = re.sub(r"^\.\*\\\n", r"(.*\\n)*", pattern, flags=re.MULTILINE)
    assert re.fullmatch(pattern, printed), f"It prints\n{printed}\nbut the page shows\n{shown}"


def execute(script):
    os.chdir(script.parent)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(compile(script.read_text(), script, "exec"), vars(sys.modules["__main__"]))
    return printed.getvalue()


class Reader:
    def __init__(self, folder):
        self.folder = folder
        self.python = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        # Copies, since some commands write there.
        for name in ["bench", "docs", "examples", "operators"]:
            shutil.copytree(ROOT / name, folder / name)
        (folder / "build").symlink_to(BUILD)
        for model in Path(__file__).parent.glob("models/*.onnxtxt"):
            onnx.save(onnx.parser.parse_model(model.read_text()), folder / f"{model.stem}.onnx")

    def close(self):
        self.python.shutdown()

    def follow(self, block):
        name = block.file or f"line_{block.line}.{block.language}"
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(block.text)
        match block.language, block.file:
            case "yaml", _:
                printed = self.shell(f"opwright check {name}")
            case _, str():
                printed = ""  # A later block uses it.
            case "sh", None:
                printed = self.shell(block.text)
            case "console", None:
                printed = self.replay(block.text)
            case "python", None:  # All of a page's share one interpreter.
                printed = self.python.submit(execute, path).result()
            case "json", None:
                command = "test" if '"cases"' in block.text else "bench"
                printed = self.shell(f"opwright {command} {name}")
            case _:
                raise AssertionError(f"{block} must say 'Save this as `FILE`', and then use it")
        if block.output is not None:
            assert_shown(printed, block.output)

    def replay(self, transcript):
        before, *steps = re.split(r"^\$ ((?:.*\\\n)*.*)\n", transcript, flags=re.MULTILINE)
        assert not before, "a console block starts with a command"
        for command, shown in zip(steps[::2], steps[1::2], strict=True):
            # What is shown may be a refusal, or findings.
            assert_shown(self.shell(command, statuses=(0, 1) if shown else (0,)), shown)
        return ""

    def shell(self, script, statuses=(0,)):
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=self.folder,
            env=ENVIRONMENT,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode in statuses, f"{script}\n{done.stdout}"
        return done.stdout
