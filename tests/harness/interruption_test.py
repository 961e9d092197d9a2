"""A command that is interrupted leaves no file, folder or process."""

import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

SPEC = """
name: GroupNorm
inputs: {X: {}, gamma: {}, beta: {}}
outputs: {Y: {like: X}}
attributes: {groups: {type: int32}}
tests:
  reference_script: slow.py
  configs: {one: {attributes: {groups: 1}}}
"""
SCRIPT = """
import os, subprocess
child = subprocess.Popen(["sleep", "60"])
with open("pids.part", "w") as file:
    print(os.getpid(), child.pid, file=file)
os.rename("pids.part", "pids")
child.wait()
"""

pytestmark = pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def interrupt(folder, number, is_under_way, *arguments):
    (folder / "tmp").mkdir()
    with subprocess.Popen(
        [os.environ["OPWRIGHT"], *arguments, "--device=cpu"],
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder / "tmp")},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # A background job ignores some.
    ) as command:
        try:
            wait_for(is_under_way)
            command.send_signal(number)
            assert command.wait(30) == -number
        finally:
            command.kill()


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_a_reference_script_and_its_folder(tmp_path, number):
    (tmp_path / "spec.yaml").write_text(SPEC)
    (tmp_path / "slow.py").write_text(SCRIPT)
    interrupt(tmp_path, number, (tmp_path / "pids").exists, "test", "spec.yaml")
    assert list((tmp_path / "tmp").iterdir()) == []
    wait_for(lambda: all(map(has_ended, (tmp_path / "pids").read_text().split())))


def test_a_draft_of_an_output(tmp_path, number):
    np.save(tmp_path / "x.npy", np.float32([[1, 3]]))
    np.save(tmp_path / "w.npy", np.float32([1, 1]))
    os.mkfifo(tmp_path / "unread")  # The command waits at this second output.
    inputs = [f"--input={name}.npy" for name in ("X=x", "gamma=w", "beta=w", "skip=x")]
    outputs = ["--output=Y=y.npy", "--output=S=unread", "--force"]
    arguments = ["run", "SkipGroupNorm", "--attr=groups=1", *inputs, *outputs]
    interrupt(tmp_path, number, lambda: any(tmp_path.glob(".opwright-*")), *arguments)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["tmp", "unread", "w.npy", "x.npy"]
