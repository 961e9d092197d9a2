"""The account of what ran."""

import collections
import dataclasses
import itertools
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import torch

GRADIENT = "a gradient is needed"
GROUP_NORM = "group norm"

_clock = itertools.count(1)


@dataclasses.dataclass(frozen=True)
class Norm:
    """One norm: what was fused into it, or why PyTorch ran it."""

    biases: int = 0
    add: str | None = None
    silu: bool = False
    left_because: str | None = None
    kind: str = GROUP_NORM
    after: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.left_because:
            return f"left to PyTorch, because {self.left_because}"
        before = ["convolution bias"] * self.biases + ([f"{self.add} add"] if self.add else [])
        return " + ".join([*before, self.kind, *self.after])


@dataclasses.dataclass
class Report:
    """By the names that `named_modules` gives. Printing it gives a summary."""

    norms: dict[str, Norm] = dataclasses.field(default_factory=dict)
    channels_last: set[str] = dataclasses.field(default_factory=set)
    unfused: dict[str, str] = dataclasses.field(default_factory=dict)
    left_alone: dict[str, str] = dataclasses.field(default_factory=dict)
    detection: dict[str, str] = dataclasses.field(default_factory=dict)
    scatters: dict[str, str] = dataclasses.field(default_factory=dict)

    def __str__(self) -> str:
        lines = []
        if self.norms:
            replaced = sum(not norm.left_because for norm in self.norms.values())
            kind = (
                GROUP_NORM
                if {norm.kind for norm in self.norms.values()} == {GROUP_NORM}
                else "norm"
            )
            lines.append(f"{replaced} of {len(self.norms)} {kind}s run on opwright")
            counts = collections.Counter(map(str, self.norms.values()))
            lines += [f"{count:5}  {kind}" for kind, count in counts.most_common()]
            lines.append(f"{len(self.channels_last)} convolutions run channels last")
        elif "" not in self.left_alone and not self.detection and not self.scatters:
            lines.append("No group norm has run")
        for name, kinds in (("detection operators", self.detection), ("scatters", self.scatters)):
            if kinds:
                lines.append(f"{len(kinds)} {name} run on opwright")
                counts = collections.Counter(kinds.values())
                lines += [f"{count:5}  {kind}" for kind, count in counts.most_common()]
        lines += _by_reason(self.unfused, "Not fused as a whole")
        lines += _by_reason(self.left_alone, "Left alone")
        return "\n".join(lines)


def _by_reason(reasons: Mapping[str, str], verdict: str) -> list[str]:
    groups = collections.defaultdict(list)
    for name, reason in reasons.items():
        groups[reason].append(name or "the model")
    return [
        f"{verdict}, because {reason}: {', '.join(names[:4])}"
        + (f" and {len(names) - 4} more" if len(names) > 4 else "")
        for reason, names in groups.items()
    ]


class Refusal(Exception):
    """Why a graph is not rewritten. It `is_news` unless the user expects it or has been told."""

    def __init__(self, reason: str, *, is_news: bool = True) -> None:
        super().__init__(reason)
        self.is_news = is_news


def summary(error: BaseException) -> str:
    first_line = next(iter(str(error).strip().splitlines()), "")
    return f"{type(error).__name__}: {first_line[:200]}"


class Site(NamedTuple):
    """A call in a model. It names its module by `id`, so that no trace keeps a module alive."""

    module: int | None
    ordinal: int = 0


@dataclasses.dataclass(eq=False)
class Outcome:
    """What happens when one graph runs, or when a module runs without one for some `reason`."""

    norms: dict[Site, Norm] = dataclasses.field(default_factory=dict)
    channels_last: set[Site] = dataclasses.field(default_factory=set)
    reason: str | None = None
    last_time: int = 0
    detection: dict[Site, str] = dataclasses.field(default_factory=dict)
    scatters: dict[Site, str] = dataclasses.field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        return not (self.norms or self.detection or self.scatters)

    def note_call(self, site: Site, detection: str | None, left_because: str | None) -> None:
        """Of one operator alone: that `detection` operator, or else a group norm."""
        if not detection:
            self.norms[site] = Norm(left_because=left_because)
        elif left_because:
            self.detection.pop(site, None)
        else:
            self.detection[site] = detection

    def happened(self) -> None:
        self.last_time = next(_clock)


class Account:
    """The outcomes that concern one module."""

    def __init__(self) -> None:
        self._outcomes: dict[Hashable, Outcome] = {}

    def expect(self, outcome: Outcome) -> None:
        self._outcomes[outcome] = outcome

    def note_call(self, site: Site, detection: str | None, left_because: str | None) -> None:
        outcome = self._outcomes[site, detection] = Outcome()
        outcome.note_call(site, detection, left_because)
        outcome.happened()

    def note_reason(self, reason: str) -> None:
        outcome = self._outcomes[None] = Outcome(reason=reason)
        outcome.happened()

    def history(self) -> list[Outcome]:
        """Those that have happened, the latest last."""
        return sorted(filter(_time, list(self._outcomes.values())), key=_time)


def _time(outcome: Outcome) -> int:
    return outcome.last_time


def report_on(
    parts: Mapping[str, torch.nn.Module],
    accounts: Mapping[str, Account],
    left_alone: dict[str, str],
) -> Report:
    """Where calls differ, the latest counts. Sites outside `parts` are another model's."""
    names: dict[int | None, str] = {id(part): name for name, part in reversed(list(parts.items()))}

    def name_of(site: Site, kind: Any, function: str) -> str:
        name = names[site.module]
        if isinstance(parts[name], kind):
            return name
        return f"{name}:{function}" + (f"_{site.ordinal}" if site.ordinal else "")

    def name_of_norm(site: Site, norm: Norm) -> str:
        """The other kinds have no class of their own, so any module without parts may be one."""
        if norm.kind == GROUP_NORM:
            return name_of(site, torch.nn.GroupNorm, "group_norm")
        is_alone = not site.ordinal and not any(True for _ in parts[names[site.module]].children())
        return name_of(site, object if is_alone else (), "norm")

    def by_name(kinds: Mapping[Site, str]) -> dict[str, str]:
        return {
            names[site.module] + (f":{site.ordinal}" if site.ordinal else ""): kind
            for site, kind in kinds.items()
            if site.module in names
        }

    report = Report(left_alone=left_alone)
    histories = {name: account.history() for name, account in accounts.items()}
    for outcome in sorted(set(itertools.chain(*histories.values())), key=_time):
        for site, norm in outcome.norms.items():
            if site.module in names:
                report.norms[name_of_norm(site, norm)] = norm
        for site in outcome.channels_last:
            if site.module in names:
                report.channels_last.add(
                    name_of(site, (torch.nn.Conv2d, torch.nn.Conv3d), "conv2d")
                )
        report.detection.update(by_name(outcome.detection))
        report.scatters.update(by_name(outcome.scatters))
    for name, history in histories.items():
        is_norm = isinstance(parts[name], torch.nn.GroupNorm)
        if history and not is_norm and (reason := history[-1].reason):
            report.unfused[name] = reason
    return report
