"""Keeps a model's handlers working where our operator finds an index out of range."""

from collections.abc import Callable
from typing import Any

from torch.fx import Node

_KEY = "opwright_checks_indices"


class IndexOutOfRange(IndexError, RuntimeError, ValueError):
    """PyTorch raises the first or the second, by operator and version, and opwright the third."""


def note_index_checks(node: Node) -> None:
    """For a call whose shapes are right, so that only its indices can be refused."""
    node.meta[_KEY] = True


def with_pytorchs_errors(node: Node, function: Callable[..., Any]) -> Callable[..., Any]:
    if _KEY not in node.meta:
        return function

    def call(*args: Any) -> Any:
        try:
            return function(*args)
        except ValueError as error:
            raise IndexOutOfRange(str(error)) from None

    return call
