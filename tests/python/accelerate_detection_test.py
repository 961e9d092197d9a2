"""The PyTorch rewrite of the detection operators."""

import collections
import copy

import pytest

REASON = "`make test-torch` installs PyTorch and torchvision, and runs these"
torch = pytest.importorskip("torch", reason=REASON)
vision = pytest.importorskip("torchvision.ops", reason=REASON)
pytest.importorskip("transformers", reason=REASON)

import detectors  # noqa: E402
from opwright.torch import accelerate, report  # noqa: E402
from transformers.models.rt_detr.modeling_rt_detr import MultiScaleDeformableAttention  # noqa: E402
from transformers.models.rt_detr_v2.modeling_rt_detr_v2 import multi_scale_deformable_attention_v2  # noqa: E402

ATTENTION = "opwright::MultiscaleDeformableAttnPlugin_TRT"
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


@pytest.fixture(autouse=True)
def inference():
    torch.compiler.reset()
    with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


def run_and_count(function, *inputs):
    """The result, and how often each operator ran for it."""
    function(*inputs)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        result = function(*inputs)
    outermost = [
        event.name
        for event in profile.events()
        if not event.cpu_parent or event.cpu_parent.name != event.name
    ]
    return result, collections.Counter(outermost)


def compiled(function, **options):
    return torch.compile(function, backend="opwright", fullgraph=True, **options)


class Head(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.moves = torch.nn.Conv2d(8, 36, (3, 2), (2, 1), (1, 0))
        self.conv = vision.DeformConv2d(8, 6, (3, 2), (2, 1), (1, 0), groups=2)
        self.pool = vision.RoIAlign((2, 3), 0.5, -1, aligned=True)

    def forward(self, x, boxes):
        offset, mask = self.moves(x).split([24, 12], 1)
        features = self.conv(x, offset, mask.sigmoid()) + self.conv(x, offset)
        return self.pool(features, boxes)


def head_and_inputs(device):
    torch.manual_seed(0)
    boxes = torch.tensor([[0, 1, 1, 9, 7.5], [1, 0.5, 2, 20, 11]], device=device)
    return Head().to(device), (torch.randn(2, 8, 12, 14, device=device), boxes)


def attention_inputs(sides, device="cpu", batch=2):
    torch.manual_seed(0)
    value = torch.randn(batch, sum(h * w for h, w in sides), 3, 8, device=device)
    weights = torch.rand(batch, 5, 3, len(sides), 4, device=device)
    return value, sides, torch.rand(*weights.shape, 2, device=device), weights


def attention(value, sides, locations, weights):
    return MultiScaleDeformableAttention.forward(
        None, value, None, sides, None, locations, weights, 1
    )


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last], ids=str)
def test_the_backend_replaces_torchvisions_operators(device, memory_format):
    head, (x, boxes) = head_and_inputs(device)
    head, x = head.to(memory_format=memory_format), x.to(memory_format=memory_format)
    got, counts = run_and_count(compiled(head), x, boxes)
    torch.testing.assert_close(got, head(x, boxes), atol=1e-4, rtol=1e-4, check_stride=True)
    assert counts["opwright::ModulatedDeformConv2d"] == 2
    assert counts["opwright::ROIAlign_TRT"] == 1
    assert not any(name.startswith("torchvision") for name in counts)


def test_float64_is_left_to_torchvision():
    head, inputs = head_and_inputs("cpu")
    _, counts = run_and_count(compiled(head.double()), *(each.double() for each in inputs))
    assert counts["torchvision::deform_conv2d"] == 2
    assert counts["torchvision::roi_align"] == 1


def test_accelerate_finds_them_and_reports_them():
    head, inputs = head_and_inputs("cpu")
    want = head(*inputs)
    torch.testing.assert_close(accelerate(head)(*inputs), want, atol=1e-4, rtol=1e-4)
    assert str(report(head)).splitlines() == [
        "3 detection operators run on opwright",
        "    2  deformable convolution",
        "    1  ROIAlign",
    ]


def untraced(head):
    """A hook keeps a module from being traced."""
    for module in head.modules():
        module.register_forward_hook(lambda *_: None)
    return accelerate(head)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last], ids=str)
def test_they_are_replaced_in_code_that_is_not_traced(device, memory_format):
    head, (x, boxes) = head_and_inputs(device)
    head, x = head.to(memory_format=memory_format), x.to(memory_format=memory_format)
    want = head(x, boxes)
    got, counts = run_and_count(untraced(head), x, boxes)
    torch.testing.assert_close(got, want, atol=1e-4, rtol=1e-4, check_stride=True)
    assert not any(name.startswith("torchvision") for name in counts)
    assert report(head).detection == {"conv": "deformable convolution", "pool": "ROIAlign"}
    assert not report(head).norms


@pytest.mark.parametrize("device", DEVICES)
def test_untraced_code_may_mix_types_only_under_autocast(device):
    head, (x, boxes) = head_and_inputs(device)
    with torch.autocast(device, torch.float16):
        want = head.pool(x.half(), boxes)
        got, counts = run_and_count(untraced(head.pool), x.half(), boxes)
    torch.testing.assert_close(got, want, atol=2e-3, rtol=2e-3)
    assert counts["torchvision::roi_align"] == 0
    with pytest.raises(RuntimeError):
        head.pool(x.half(), boxes)


@pytest.mark.parametrize("moves", [[(1, 18, 2, 2)], [(1, 18, 3, 3), (1, 8, 3, 3)]], ids=str)
def test_untraced_code_keeps_torchvisions_errors(moves):
    module, shapes = vision.DeformConv2d(4, 4, 3), [(1, 4, 5, 5), *moves]
    errors = []
    for model in (module, untraced(copy.deepcopy(module))):
        with pytest.raises(RuntimeError) as refusal:
            model(*map(torch.ones, shapes))
        errors.append(str(refusal.value))
    assert errors[0] == errors[1]


def test_a_gradient_is_left_to_torchvision():
    head, inputs = head_and_inputs("cpu")
    with torch.enable_grad():
        accelerate(head)(*inputs).sum().backward()
    assert head.conv.weight.grad.abs().sum() > 0
    assert (report(head).norms, report(head).detection) == ({}, {})
    assert report(head).unfused["conv"] == "a gradient is needed"


def test_an_exported_program_gets_them():
    class Both(Head):
        def forward(self, x, boxes, value, locations, weights):
            return super().forward(x, boxes), attention(value, [(4, 6), (2, 3)], locations, weights)

    value, _, locations, weights = attention_inputs([(4, 6), (2, 3)])
    model, inputs = Both(), (*head_and_inputs("cpu")[1], value, locations, weights)
    program = accelerate(torch.export.export(model, inputs))
    got, counts = run_and_count(program.module(), *inputs)
    torch.testing.assert_close(got, model(*inputs), atol=1e-4, rtol=1e-4)
    assert (counts[ATTENTION], counts["opwright::ROIAlign_TRT"]) == (1, 1)


@pytest.mark.parametrize("device", DEVICES)
def test_attention_is_replaced_at_any_size(device):
    function = compiled(attention, dynamic=True)
    for sides, batch in [([(6, 9), (3, 5)], 2), ([(7, 4), (4, 2)], 3), ([(5, 4)], 1)]:
        inputs = attention_inputs(sides, device, batch)
        got, counts = run_and_count(function, *inputs)
        torch.testing.assert_close(got, attention(*inputs), atol=1e-4, rtol=1e-4, check_stride=True)
        assert (counts[ATTENTION], counts["aten::grid_sampler_2d"]) == (1, 0)


class FlatAttention(torch.nn.Module):
    def __init__(self, points):
        super().__init__()
        self.points = points

    def forward(self, value, sides, locations, weights):
        flat = locations.flatten(3, 4), weights.flatten(3, 4)
        return multi_scale_deformable_attention_v2(value, sides, *flat, self.points)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("points", [[4, 4], [6, 2], [3, 5]], ids=str)
def test_flat_attention_is_replaced_at_any_size(device, points):
    plain = FlatAttention(points)
    function = compiled(plain, dynamic=True)
    for sides, batch in [([(6, 9), (3, 5)], 2), ([(7, 4), (4, 2)], 3)]:
        inputs = attention_inputs(sides, device, batch)
        got, counts = run_and_count(function, *inputs)
        torch.testing.assert_close(got, plain(*inputs), atol=1e-4, rtol=1e-4, check_stride=True)
        assert (counts[ATTENTION], counts["aten::grid_sampler_2d"]) == (1, 0)


def test_an_exported_program_gets_flat_attention():
    model, inputs = FlatAttention([6, 2]), attention_inputs([(4, 6), (2, 3)])
    got, counts = run_and_count(accelerate(torch.export.export(model, inputs)).module(), *inputs)
    torch.testing.assert_close(got, model(*inputs), atol=1e-4, rtol=1e-4)
    assert counts[ATTENTION] == 1


@pytest.mark.parametrize("device", DEVICES)
def test_attention_is_replaced_under_autocast(device):
    value, *others = attention_inputs([(6, 9), (3, 5)], device)
    with torch.autocast(device, torch.bfloat16):
        got, counts = run_and_count(compiled(attention), value.bfloat16(), *others)
        want = attention(value.bfloat16(), *others)
    torch.testing.assert_close(got, want, atol=2e-2, rtol=2e-2)
    assert counts[ATTENTION] == 1


@pytest.mark.parametrize(
    "change", [{"align_corners": True}, {"padding_mode": "border"}, {"mode": "nearest"}]
)
def test_other_kinds_of_sampling_are_left(monkeypatch, change):
    plain = torch.nn.functional.grid_sample
    monkeypatch.setattr(
        torch.nn.functional, "grid_sample", lambda *args, **kwargs: plain(*args, **kwargs | change)
    )
    inputs = attention_inputs([(6, 9), (3, 5)])
    got, counts = run_and_count(compiled(lambda *args: attention(*args) + _sign(args[0])), *inputs)
    torch.testing.assert_close(got, attention(*inputs) + _sign(inputs[0]))
    assert counts[ATTENTION] == 0


def _sign(x):
    """Makes the backend look at a graph in which `grid_sample` has been disguised."""
    return torch.group_norm(x, 1).mean()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("make", detectors.ATTENTIONS, ids=lambda make: make.__name__)
def test_every_attention_of_a_detector_is_replaced(make, device):
    model, images = (part.to(device) for part in detectors.build(make))
    want = model(images)
    got, counts = run_and_count(accelerate(model), images)
    torch.testing.assert_close(got, want, atol=1e-3, rtol=1e-3)
    assert (counts[ATTENTION], counts["aten::grid_sampler_2d"]) == (detectors.ATTENTIONS[make], 0)
