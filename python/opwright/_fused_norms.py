"""The norms that take in the steps around them, as typed functions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict, overload

from opwright._arrays import Array, Arrays, ArrayT, arrays_like

if TYPE_CHECKING:
    from typing_extensions import Unpack

Activation = Literal["silu", "relu", "leaky_relu", "gelu", "gelu_tanh"] | None
Mode = Literal["rms", "l2", "layer"]

CHANNELS_FIRST = 0


class Steps(TypedDict, total=False):
    """What both norms do, in this order. Only the norm itself is required."""

    # The norm is of x + skip + bias. `skip` has the shape of x, or is (N, C). `bias` is (C,).
    skip: Array | None
    bias: Array | None
    epsilon: float
    # They are (N or 1, C, ...), and are upsampled by a whole factor along each spatial axis.
    scale: Array | None
    shift: Array | None
    activation: Activation
    negative_slope: float
    # Frames that go before the result, along its first spatial axis.
    past: Array | None
    # A pair of (before, after) for each spatial axis, from the first.
    pad: Sequence[tuple[int, int]]
    pad_mode: Literal["zeros", "edge"]
    # Channels of zeros after the others.
    pad_channels: int


@overload
def fused_group_norm(
    x: ArrayT,
    groups: int,
    gamma: Array | None = None,
    beta: Array | None = None,
    *,
    return_sum: Literal[False] = False,
    process_group: Any = None,
    **steps: "Unpack[Steps]",
) -> ArrayT: ...


@overload
def fused_group_norm(
    x: ArrayT,
    groups: int,
    gamma: Array | None = None,
    beta: Array | None = None,
    *,
    return_sum: Literal[True],
    process_group: Any = None,
    **steps: "Unpack[Steps]",
) -> tuple[ArrayT, ArrayT]: ...


def fused_group_norm(
    x: ArrayT,
    groups: int,
    gamma: Array | None = None,
    beta: Array | None = None,
    *,
    return_sum: bool = False,
    process_group: Any = None,
    **steps: "Unpack[Steps]",
) -> ArrayT | tuple[ArrayT, ArrayT]:
    """`group_norm` with `Steps`; with `return_sum`, the pair of that and x + skip + bias.

    With a `process_group` of PyTorch's, `x` is this process's share of the pixels, of any size, and
    the statistics are those of all the shares.
    """
    arrays = arrays_like(x)
    inputs, attributes = _arguments(arrays, x, gamma, beta, steps)
    moments, sums = None, []
    if process_group is not None:
        count = 2 if return_sum or inputs[3] is not None else 1
        own, *sums = arrays.call(
            "GroupMoments", inputs[0], *inputs[3:5], groups, CHANNELS_FIRST, count
        )
        moments = _gathered(own, process_group)
        inputs = [sums[0] if sums else inputs[0], *inputs[1:3], None, None, *inputs[5:]]
    count = 2 if return_sum and not sums else 1
    outputs: list[ArrayT] = arrays.call(
        "FusedGroupNorm", *inputs, moments, groups, *attributes, count
    )
    return (outputs[0], [*outputs, *sums][1]) if return_sum else outputs[0]


@overload
def channel_norm(
    x: ArrayT,
    gamma: Array | None = None,
    beta: Array | None = None,
    *,
    mode: Mode = "rms",
    return_sum: Literal[False] = False,
    **steps: "Unpack[Steps]",
) -> ArrayT: ...


@overload
def channel_norm(
    x: ArrayT,
    gamma: Array | None = None,
    beta: Array | None = None,
    *,
    mode: Mode = "rms",
    return_sum: Literal[True],
    **steps: "Unpack[Steps]",
) -> tuple[ArrayT, ArrayT]: ...


def channel_norm(
    x: ArrayT,
    gamma: Array | None = None,
    beta: Array | None = None,
    *,
    mode: Mode = "rms",
    return_sum: bool = False,
    **steps: "Unpack[Steps]",
) -> ArrayT | tuple[ArrayT, ArrayT]:
    """Normalises the channels of each pixel of `x`, which is (N, C, ...), with `Steps`.

    `mode` makes it PyTorch's `rms_norm`, `normalize` or `layer_norm`.
    """
    arrays = arrays_like(x)
    inputs, attributes = _arguments(arrays, x, gamma, beta, steps)
    # The attributes that it shares with the group norm come first.
    outputs: list[ArrayT] = arrays.call(
        "ChannelNorm", *inputs, *attributes, mode, 2 if return_sum else 1
    )
    return (outputs[0], outputs[1]) if return_sum else outputs[0]


def _arguments(
    arrays: Arrays, x: Array, gamma: Array | None, beta: Array | None, steps: Steps
) -> tuple[list[Any], list[Any]]:
    for name in steps:
        if name not in _STEPS:
            raise TypeError(f"there is no argument {name!r}; the steps are {', '.join(_STEPS)}")
    given = [
        x,
        gamma,
        beta,
        *(steps.get(name) for name in ("skip", "bias", "scale", "shift", "past")),
    ]
    inputs = [None if array is None else arrays.adopt(array) for array in given]
    if inputs[3] is None and inputs[4] is not None:
        # The operators add a bias only after a skip, so a lone one goes in as that.
        inputs[3:5] = arrays.broadcast(inputs[4], (x.shape[0], *inputs[4].shape)), None
    pad = [*steps.get("pad", ())]
    if len(pad) > len(x.shape) - 2 or any(
        not hasattr(pair, "__len__") or len(pair) != 2 for pair in pad
    ):
        raise ValueError(f"pad must have (before, after) for each spatial axis, but is {pad!r}")
    pad += [(0, 0)] * (3 - len(pad))
    return inputs, [
        steps.get("epsilon"),
        steps.get("activation"),
        steps.get("negative_slope"),
        CHANNELS_FIRST,
        [before for before, _ in pad],
        [after for _, after in pad],
        steps.get("pad_mode"),
        steps.get("pad_channels"),
    ]


_STEPS = tuple(Steps.__annotations__)


def _gathered(moments: Any, process_group: Any) -> Any:
    if not hasattr(moments, "__torch_function__"):
        raise TypeError("with a process group, x must be a tensor of PyTorch's")
    from torch import distributed

    parts = distributed.get_world_size(process_group)
    everyones = moments.new_empty((parts, *moments.shape))
    distributed.all_gather(list(everyones), moments, process_group)
    return everyones
