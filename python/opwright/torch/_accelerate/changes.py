"""The account of what was changed."""

import collections
import dataclasses

import torch


@dataclasses.dataclass(frozen=True)
class Norm:
    """One group norm: what was fused into it, or why PyTorch still runs it."""

    biases: int = 0
    add: str | None = None
    silu: bool = False
    left_because: str | None = None

    def __str__(self) -> str:
        if self.left_because:
            return f"left to PyTorch, because {self.left_because}"
        before = ["convolution bias"] * self.biases + ([f"{self.add} add"] if self.add else [])
        return " + ".join([*before, "group norm", *(["SiLU"] if self.silu else [])])


@dataclasses.dataclass(eq=False)
class Report:
    """By the names that `named_modules` gives. Printing it gives a summary."""

    model: torch.nn.Module = dataclasses.field(repr=False)
    norms: dict[str, Norm] = dataclasses.field(default_factory=dict)
    channels_last: set[str] = dataclasses.field(default_factory=set)

    def __str__(self) -> str:
        replaced = sum(not norm.left_because for norm in self.norms.values())
        lines = [f"{replaced} of {len(self.norms)} group norms run on opwright"]
        counts = collections.Counter(map(str, self.norms.values()))
        lines += [f"{count:5}  {kind}" for kind, count in counts.most_common()]
        lines.append(f"{len(self.channels_last)} convolutions run channels last")
        return "\n".join(lines)
