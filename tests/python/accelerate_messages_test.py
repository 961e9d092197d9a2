"""The PyTorch rewrite of message passing, and of scatters by themselves."""

import copy
import importlib
import math

import pytest

torch = pytest.importorskip("torch", reason="`make test-torch` installs PyTorch, and runs these")

from opwright.torch import accelerate, report  # noqa: E402
from opwright.torch._accelerate.patterns import lone_scatter  # noqa: E402
from torch import nn  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch_models import assert_matches, calls_in, randomised  # noqa: E402

pytestmark = pytest.mark.usefixtures("inference")

FUSED, LONE = "opwright::GatherScatter", "opwright::ScatterElements"
GATHERS = {"aten::index_select", "aten::index", "aten::gather", "aten::embedding"}
NODES, EDGES, HEADS, WIDTH = 60, 700, 4, 24


@pytest.fixture
def any_size(monkeypatch):
    monkeypatch.setattr(lone_scatter, "_LEAST_ELEMENTS", {"cpu": 0, "cuda": 0})


def graph(device="cpu", nodes=NODES, edges=EDGES, dtype=torch.float32):
    """x, sources, targets and weights. The last nodes have no edges."""
    x = torch.randn(nodes, WIDTH, device=device).to(dtype)
    sources, targets = torch.randint(nodes - 5, (2, edges), device=device)
    return x, sources, targets, torch.rand(edges, device=device).to(dtype) + 0.5


def spread(index, like):
    return index.view(-1, *[1] * (like.ndim - 1)).expand_as(like)


def summed(messages, targets, nodes):
    zeros = messages.new_zeros(nodes, *messages.shape[1:])
    return zeros.scatter_add_(0, spread(targets, messages), messages)


def compiled(function, backend="opwright", **options):
    return torch.compile(function, backend=backend, fullgraph=True, **options)


def check(function, *inputs, precision=None, **options):
    """Compares it with eager PyTorch, and returns the operators that ran."""
    ours = compiled(function, **options)
    copies = [each.clone() for each in inputs]
    assert_matches(ours(*copies), function(*inputs), precision)
    for got, want in zip(copies, inputs, strict=True):
        torch.testing.assert_close(got, want, atol=1e-4, rtol=1e-4)
    return calls_in(ours, *copies)


def attention(x, s, t, w):
    alpha = w[:, None] * torch.arange(HEADS, device=x.device)
    messages = x[s].view(len(s), HEADS, -1) * alpha.unsqueeze(-1)
    return x.index_add(0, t, messages.flatten(1))


def batched(x, s, t, w):
    x = torch.stack([x, -2 * x])
    return torch.zeros_like(x).index_add_(-2, t, x.index_select(-2, s) * w.view(-1, 1))


def by_columns(x, s, t, w):
    x = x.t().contiguous()
    return torch.ones_like(x).scatter_add(1, t.expand(WIDTH, -1), w * x[:, s])


def several_aggregations(x, s, t, w):
    messages = x[s]
    index = spread(t, messages)
    return tuple(x.scatter_reduce(0, index, messages, each) for each in ("amax", "sum", "amin"))


def with_counts(x, s, t, w):
    messages = x[s]
    return summed(messages, t, len(x)) / summed(torch.ones_like(messages), t, len(x)).clamp(min=1)


SPELLINGS = {
    "index_select": lambda x, s, t, w: summed(x.index_select(0, s), t, len(x)),
    "subscript": lambda x, s, t, w: torch.zeros_like(x).index_add_(0, t, x[s]),
    "gather": lambda x, s, t, w: summed(x.gather(0, s[:, None].expand(-1, WIDTH)), t, len(x)),
    "embedding": lambda x, s, t, w: torch.index_add(x, 0, t, functional.embedding(s, x)),
    "index_put": lambda x, s, t, w: x.index_put((t,), x[s], accumulate=True),
    "repeat": lambda x, s, t, w: x.scatter_add(0, t.unsqueeze(1).repeat(1, WIDTH), x[s]),
    "int32": lambda x, s, t, w: x.index_add(0, t.int(), x[s.int()]),
    "mixed_indices": lambda x, s, t, w: x.index_add(0, t.int(), x[s]),
    "other_targets": lambda x, s, t, w: summed(x[s], t // 2, 31),
    "filled": lambda x, s, t, w: torch.full_like(x, 2.5).index_add(0, t, x[s]),
    "strided": lambda x, s, t, w: summed(x[:, ::2][s], t, len(x)),
    "weight": lambda x, s, t, w: summed(w.view(-1, 1) * x[s], t, len(x)),
    "weight_in_place": lambda x, s, t, w: summed(x[s].mul_(w[:, None]), t, len(x)),
    "expanded_weight": lambda x, s, t, w: summed(
        x[s] * w[:, None].expand(-1, x.shape[1]), t, len(x)
    ),
    "two_weights": lambda x, s, t, w: summed(x[s] * w[:, None] / (1 + w)[:, None], t, len(x)),
    "mask": lambda x, s, t, w: summed(x[s] * (w > 1)[:, None], t, len(x)),
    "filter": lambda x, s, t, w: summed(x[s] * (w[:, None] * x[0]), t, len(x)),
    "channel_weight": lambda x, s, t, w: summed(x[s] * x[0], t, len(x)),
    "widened": lambda x, s, t, w: summed(x.bfloat16()[s] * w[:, None], t, len(x)),
    "attention": attention,
    "batched": batched,
    "by_columns": by_columns,
    "several_aggregations": several_aggregations,
    "with_counts": with_counts,
    "into_an_input": lambda x, s, t, w: x.index_add_(0, t, x[s]),
}


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_messages_are_never_stored(spelling, dynamic, any_device):
    calls = check(SPELLINGS[spelling], *graph(any_device), dynamic=dynamic)
    assert FUSED in calls
    # A scatter by itself checks its least index with an index_select.
    assert not calls & (GATHERS - ({"aten::index_select"} if LONE in calls else set()))


@pytest.mark.parametrize("include_self", [True, False])
@pytest.mark.parametrize("reduction", ["sum", "mean", "prod", "amax", "amin"])
def test_every_reduction_with_empty_rows_and_nan(reduction, include_self, any_device):
    def reduce(x, s, t, w):
        messages = x[s] * w[:, None]
        index = spread(t, messages)
        return (x + 1).scatter_reduce(0, index, messages, reduction, include_self=include_self)

    x, s, t, w = graph(any_device)
    x[s[0], 0], x[s[1], 1], x[-1, 2] = math.nan, math.inf, math.nan
    ours = compiled(reduce)
    got, want = ours(x, s, t, w), reduce(x.double(), s, t, w.double()).float()
    torch.testing.assert_close(got, want, atol=1e-4, rtol=1e-4, equal_nan=True)
    assert FUSED in calls_in(ours, x, s, t, w)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_narrow_types_are_rounded_once(dtype, any_device):
    x, s, t, w = graph(any_device, dtype=dtype)
    got = compiled(SPELLINGS["weight"])(x, s, t, w)
    want = SPELLINGS["weight"](x.double(), s, t, w.double())
    assert got.dtype == dtype
    torch.testing.assert_close(got.double(), want, atol=1e-4, rtol=torch.finfo(dtype).eps)


def test_messages_that_something_else_reads_stay(any_device):
    def function(x, s, t, w):
        messages = x[s] * w[:, None]
        return summed(messages, t, len(x)), messages

    assert FUSED in check(function, *graph(any_device))


def test_a_write_between_the_gather_and_the_scatter(any_device):
    def function(x, s, t, w):
        messages = x[s]
        x.mul_(2)
        s.zero_()
        return x.index_add(0, t, messages)

    assert FUSED in check(function, *graph(any_device))


LOOKALIKES = {
    "overwriting": lambda x, s, t, w: x.index_put((t[:1].expand(EDGES),), x[s[:1].expand(EDGES)]),
    "alpha": lambda x, s, t, w: x.index_add(0, t, x[s], alpha=2),
    "activation": lambda x, s, t, w: summed(x[s].relu(), t, len(x)),
    "reciprocal": lambda x, s, t, w: summed(w[:, None] / (x.abs() + 1)[s], t, len(x)),
    "float64": lambda x, s, t, w: summed(x[s] * w[:, None].double(), t, len(x)),
    "narrowed": lambda x, s, t, w: summed(x[s].long().float(), t, len(x)),
    "element_targets": lambda x, s, t, w: x.scatter_add(
        0, (t[:, None] + torch.arange(WIDTH, device=x.device)) % NODES, x[s]
    ),
    "narrow_index": lambda x, s, t, w: x.scatter_add(0, t[:, None], x[s]),
    "short_index": lambda x, s, t, w: x.scatter_add(0, spread(t, x[s])[:500], x[s]),
    "wide_data": lambda x, s, t, w: x.repeat(1, 2).scatter_add(0, spread(t, x[s]), x[s]),
    "regrouped": lambda x, s, t, w: summed(x[s].view(EDGES // 2, -1), t[::2], len(x)),
    "tiled_targets": lambda x, s, t, w: x.scatter_add(0, t[:350, None].repeat(2, WIDTH), x[s]),
    "two_subscripts": lambda x, s, t, w: x.index_put((t, s % WIDTH), x[s, 0], accumulate=True),
    "few_edges": lambda x, s, t, w: x.index_add(0, t[:9], x[s[:9]]),
}


@pytest.mark.parametrize("spelling", LOOKALIKES)
def test_what_only_looks_like_message_passing_is_not_fused(spelling, device, any_size):
    assert FUSED not in check(LOOKALIKES[spelling], *graph(device))


def test_weights_that_overflow_float16_together_are_not_joined(device):
    def function(x, s, t, w):
        return summed(x[s] * w[:, None] * w[:, None], t, len(x))

    x, s, t, w = graph(device, dtype=torch.float16)
    check(function, x.abs() / 4096, s, t, w + 300)


LONE_SCATTERS = {
    "scatter_add": lambda x, s, t, w: summed(x[s].sin(), t, len(x)),
    "index_add": lambda x, s, t, w: x.index_add(0, t, x[s].sin()),
    "index_put": lambda x, s, t, w: x[:, 0].index_put((t,), w, accumulate=True),
    "amax": lambda x, s, t, w: x.scatter_reduce(0, spread(t, x[s]), x[s].sin(), "amax"),
    "index_reduce": lambda x, s, t, w: x.index_reduce(0, t, x[s].sin(), "mean"),
    "integers": lambda x, s, t, w: x.long().index_add(0, t, (9 * x[s]).long()),
    "batches": lambda x, s, t, w: x.view(2, -1, WIDTH).scatter_add(
        1, (t % 30).view(2, -1, 1).expand(-1, -1, WIDTH), x[s].sin().view(2, -1, WIDTH)
    ),
}


@pytest.mark.filterwarnings("ignore:index_reduce")
@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("spelling", LONE_SCATTERS)
def test_a_scatter_by_itself(spelling, dynamic, device, any_size):
    assert LONE in check(LONE_SCATTERS[spelling], *graph(device), dynamic=dynamic)


def test_a_scatter_that_leaves_its_data_out(any_device, any_size):
    def function(x, s, t, w):
        return x.scatter_reduce(0, spread(t, x[s]), x[s].sin(), "amax", include_self=False)

    assert FUSED in check(function, *graph(any_device))


def test_only_a_large_scatter_is_worth_replacing():
    assert LONE not in check(LONE_SCATTERS["index_add"], *graph())
    assert LONE in check(LONE_SCATTERS["index_add"], *graph(edges=9000))


def test_a_scatter_that_is_left_still_writes_in_place():
    def function(x, s, t, w, memory):
        memory.index_add_(0, t[:3], x[:3])
        return summed(x[s], t, len(x))

    calls = check(function, *graph(), torch.zeros(5000, WIDTH))
    assert {FUSED, "aten::index_add_"} <= calls
    assert not calls & {"aten::index_add", "aten::copy_"}


def outcome_of(function, inputs):
    try:
        return function(*inputs)
    except (IndexError, RuntimeError) as error:
        return error


# On a GPU, PyTorch's refusal of an index ends the process's use of it.
@pytest.mark.parametrize("index", [-1, -NODES, -NODES - 1, NODES])
@pytest.mark.parametrize("end", [1, 2], ids=["source", "target"])
@pytest.mark.parametrize(
    "function",
    [SPELLINGS[name] for name in ("index_select", "subscript", "gather", "embedding", "index_put")]
    + [LONE_SCATTERS[name] for name in ("scatter_add", "index_add", "index_put")],
)
def test_an_index_is_taken_or_refused_as_pytorch_does(function, end, index, any_size):
    inputs = graph()
    ours = compiled(function)
    ours(*inputs)
    inputs[end][3] = index
    got, want = outcome_of(ours, inputs), outcome_of(function, inputs)
    if isinstance(want, Exception):
        assert isinstance(got, IndexError | RuntimeError)
        assert isinstance(got, type(want)) or LONE in calls_in(ours, *graph())
    else:
        assert_matches(got, want)


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(WIDTH, WIDTH)

    def forward(self, x, s, t, w):
        return x.index_add(0, t, self.linear(x)[s] * w[:, None])


def test_accelerate_finds_a_module_and_follows_its_graphs(any_device):
    original = randomised(Layer()).to(any_device)
    model = accelerate(copy.deepcopy(original))
    for nodes, edges in [(60, 700), (90, 1100), (41, 400), (30, 0), (500, 1)]:
        inputs = graph(any_device, nodes, edges)
        assert_matches(model(*inputs), original(*inputs))
    assert FUSED in calls_in(model, *graph(any_device, 77, 901))
    assert str(report(model)) == "1 scatters run on opwright\n    1  gather + weights + scatter"


def test_training_runs_the_original_code():
    model = accelerate(Layer())
    with torch.enable_grad():
        model(*graph()).sum().backward()
    assert model.linear.weight.grad.abs().sum() > 0
    assert not report(model).norms


def test_an_exported_program(any_device):
    original = randomised(Layer()).to(any_device)
    nodes, edges = torch.export.Dim.DYNAMIC, torch.export.Dim.DYNAMIC
    shapes = ({0: nodes}, {0: edges}, {0: edges}, {0: edges})
    program = torch.export.export(original, graph(any_device), dynamic_shapes=shapes)
    model = accelerate(program).module()
    for inputs in (graph(any_device, 80, 1000), graph(any_device, 900, 20)):
        assert_matches(model(*inputs), original(*inputs))
        assert FUSED in calls_in(model, *inputs)


def test_before_inductor(any_device):
    calls = check(SPELLINGS["weight"], *graph(any_device), backend="opwright_inductor")
    assert FUSED in calls


@pytest.fixture
def geometric(monkeypatch):
    # Its 2.8 calls torch.jit.script on import, and PyTorch 2.16 has dropped that.
    if not hasattr(torch.jit, "script"):
        monkeypatch.setattr(torch.jit, "script", lambda definition: definition, raising=False)
    pytest.importorskip("torch_geometric")
    return importlib.import_module("torch_geometric.nn")


@pytest.mark.parametrize(
    ("name", "options", "kind"),
    [
        ("GraphSAGE", {}, "gather + scatter"),
        ("GraphSAGE", {"aggr": "max"}, "gather + scatter"),
        ("GIN", {}, "gather + scatter"),
        ("GCN", {}, "gather + weights + scatter"),
        ("GAT", {"heads": HEADS}, "gather + weights + scatter"),
    ],
)
def test_pytorch_geometrics_models(name, options, kind, geometric, any_device):
    original = randomised(getattr(geometric, name)(WIDTH, 32, 3, **options)).to(any_device)
    model = accelerate(copy.deepcopy(original))
    for nodes, edges in [(60, 700), (90, 1100), (70, 800)]:
        x, s, t, _ = graph(any_device, nodes, edges)
        assert_matches(model(x, torch.stack([s, t])), original(x, torch.stack([s, t])))
    changes = report(model)
    assert list(changes.scatters.values()).count(kind) == 3
    assert not changes.unfused
