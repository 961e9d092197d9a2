"""What `import opwright.torch` promises of `torch.ops.opwright.*`."""

import io

import pytest

torch = pytest.importorskip("torch")

import opwright  # noqa: E402
import opwright.torch  # noqa: E402
from torch_models import AllOperators, inputs_for  # noqa: E402

ops = torch.ops.opwright


def assert_same(got, want):
    torch.testing.assert_close(got, want, check_stride=True, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_opcheck(device, memory_format):
    x, rois, indices = inputs_for(2, 5, device, memory_format)
    weight, rows = torch.randn(8, device=device), torch.randn(2, 8, device=device)
    for op, arguments in [
        (ops.GroupNorm, (x, weight, weight, 4, 1e-3, 1, 0)),
        (ops.GroupNorm, (x[:, :, ::2], weight, weight, 4, None, None, 0)),
        (ops.SkipGroupNorm, (x, weight, weight, x.contiguous(), weight, 2, None, 0, 0, 2)),
        (ops.GroupNormalizationPlugin, (x, weight, weight)),
        (ops.CropAndResizeDynamic, (x, rois, 3, 2)),
        (ops.ScatterElements, (rows, indices.expand(2, 8), rows, 1, "max")),
    ]:
        torch.library.opcheck(op.default, arguments)


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_one_compiled_graph_serves_every_shape(device, memory_format):
    model = AllOperators().to(device)
    compiled = torch.compile(model, fullgraph=True, dynamic=True)
    with torch.no_grad():
        compiled(*inputs_for(2, 5, device, memory_format))
        with torch.compiler.set_stance("fail_on_recompile"):
            inputs = inputs_for(3, 11, device, memory_format)
            assert_same(compiled(*inputs), model(*inputs))


def test_an_exported_program_is_saved_and_takes_other_shapes(device):
    model, free = AllOperators().to(device), torch.export.Dim.DYNAMIC
    program = torch.export.export(
        model, inputs_for(2, 5, device), dynamic_shapes=[{0: free, 2: free}, {0: free}, {0: free}]
    )
    file = io.BytesIO()
    torch.export.save(program, file)
    inputs = inputs_for(3, 9, device)
    assert_same(torch.export.load(file).module()(*inputs), model(*inputs))


def test_meta_tensors_are_checked():
    x = torch.empty(2, 6, 3, device="meta")
    assert opwright.group_norm(x, 3).shape == x.shape
    with pytest.raises(ValueError, match="C % groups"):
        opwright.group_norm(x, 4)


@pytest.mark.parametrize("backend", [None, "aot_eager"])
def test_asking_for_a_gradient_is_an_error(device, backend):
    model = AllOperators().to(device)
    outputs = (torch.compile(model, backend=backend) if backend else model)(
        *inputs_for(2, 5, device)
    )
    with pytest.raises(RuntimeError, match="GroupNorm is for inference"):
        outputs[0].sum().backward()


def test_a_tangent_is_not_dropped():
    x = torch.randn(2, 4, 3)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(RuntimeError, match="inference"):
        opwright.group_norm(torch.autograd.forward_ad.make_dual(x, x), 2)


def test_inference_mode(device):
    model, inputs = AllOperators().to(device), inputs_for(2, 5, device)
    with torch.inference_mode():
        got = model(*inputs)
    assert_same(got, model(*inputs))


def test_a_trace_leaves_no_stand_in_for_gamma_behind():
    def norm(x):
        return opwright.group_norm(x, 1)

    # With channel counts that no other test has made a gamma for.
    faked, wrapped = torch.randn(2, 101, 3), torch.randn(2, 103, 3)
    with torch._subclasses.FakeTensorMode(allow_non_fake_inputs=True):
        norm(faked)
    torch.func.functionalize(norm)(wrapped)
    for x in (faked, wrapped):
        y = norm(x)
        assert type(y) is torch.Tensor and not torch._is_functional_tensor(y)
        assert_same(y, torch.nn.functional.group_norm(x, 1))


def test_a_negated_view_is_read_as_it_means():
    x = torch.randn(2, 4, 3, dtype=torch.complex64).conj().imag
    assert_same(opwright.group_norm(x, 2), opwright.group_norm(x.resolve_neg(), 2))


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
class TestGpu:
    def test_the_current_stream_is_used(self, device):
        x, source = torch.zeros(1, 8, 4096, device=device), torch.randn(1, 8, 4096, device=device)
        want = opwright.group_norm(source, 2)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(100_000_000)
            y = opwright.group_norm(x.copy_(source), 2)
        torch.cuda.synchronize()
        assert_same(y, want)

    @torch.no_grad()
    def test_a_cuda_graph_needs_no_warm_up(self, device):
        model, inputs = AllOperators().to(device), inputs_for(2, 301, device)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            outputs = model(*inputs)
        for _ in range(3):
            inputs[0].normal_()
            graph.replay()
            assert_same(outputs, model(*inputs))

    @torch.no_grad()
    def test_compiled_cuda_graphs(self, device):
        model = AllOperators().to(device)
        compiled = torch.compile(model, fullgraph=True, mode="reduce-overhead")
        for _ in range(4):
            inputs = inputs_for(2, 5, device)
            assert_same(compiled(*inputs), model(*inputs))

    def test_the_deterministic_switch_makes_the_last_duplicate_win(self, device):
        updates = torch.arange(1_000_000, device=device)
        torch.use_deterministic_algorithms(True)
        try:
            output = opwright.scatter_elements(updates[:1000], updates % 1000, updates)
        finally:
            torch.use_deterministic_algorithms(False)
        assert torch.equal(output, updates[-1000:])
