"""A program that was exported with 0.1.0 still loads."""

from pathlib import Path

import pytest

torch = pytest.importorskip("torch", minversion="2.16", reason="PyTorch 2.16 wrote the file")

import opwright.torch  # noqa: E402, F401


def test_an_exported_program_gives_pytorchs_result():
    stored = Path(__file__).parents[1] / "released/0.1.0/models/exported.pt2"
    x, gamma, beta = torch.randn(3, 8, 4, 5), torch.randn(8), torch.randn(8)
    indices = torch.tensor([2, 0, 2]).view(3, 1, 1, 1)
    active = torch.nn.functional.silu(torch.nn.functional.group_norm(x + x, 2, gamma, beta))
    got = torch.export.load(stored).module()(x, indices, gamma, beta)
    torch.testing.assert_close(got, (x + x).scatter_add(0, indices.expand_as(x), active))
