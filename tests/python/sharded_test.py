"""Runs sharded.py in groups of processes, over gloo on the loopback interface."""

import json
import os
import subprocess
import sys

import pytest

torch = pytest.importorskip("torch")

import sharded  # noqa: E402


@pytest.fixture(
    scope="module", params=[(2, "cpu"), (4, "cpu"), (2, "cuda")], ids="{0[1]}-{0[0]}".format
)
def failures(request, tmp_path_factory):
    """For each process, the failure of each check, which is empty if it passed."""
    processes, device = request.param
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    folder = tmp_path_factory.mktemp("group")
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    command = [sys.executable, sharded.__file__]
    running = [
        subprocess.Popen([*command, str(rank), str(processes), device, folder], env=environment)
        for rank in range(processes)
    ]
    for process in running:
        process.wait()
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(processes)]


@pytest.mark.parametrize("name", sharded.CHECKS)
def test_in_every_process(failures, name):
    for own in failures:
        if isinstance(own[name], dict):
            pytest.skip(own[name]["skipped"])
        assert not own[name], own[name]
