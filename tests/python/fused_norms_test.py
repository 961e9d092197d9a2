"""The typed functions of the fused norms, against PyTorch's own operators in float64."""

import numpy as np
import opwright
import pytest

torch = pytest.importorskip("torch")
functional = torch.nn.functional


def close(got, expected):
    torch.testing.assert_close(got.double(), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("memory", ["contiguous_format", "channels_last_3d"])
def test_every_step_of_a_group_norm(device, memory):
    x, skip = torch.randn(2, 2, 8, 3, 4, 6, device=device)
    x = x.contiguous(memory_format=getattr(torch, memory))
    gamma, beta, bias = torch.randn(3, 8, device=device)
    scale, shift = torch.randn(2, 1, 8, 3, 2, 2, device=device)
    past = torch.randn(2, 8, 2, 4, 6, device=device)
    y, total = opwright.fused_group_norm(
        x, 4, gamma, beta, skip=skip, bias=bias, epsilon=0.1, scale=scale, shift=shift,
        activation="leaky_relu", negative_slope=0.2, past=past, pad=[(1, 0), (0, 2)],
        pad_mode="edge", pad_channels=3, return_sum=True,
    )  # fmt: skip

    assert torch.equal(total, x + skip + bias.view(8, 1, 1, 1))
    expected = functional.group_norm(total.double(), 4, gamma.double(), beta.double(), 0.1)
    scale, shift = (functional.interpolate(each.double(), x.shape[2:]) for each in (scale, shift))
    expected = torch.cat([past.double(), functional.leaky_relu(expected * scale + shift, 0.2)], 2)
    expected = functional.pad(expected, [0, 0, 0, 2, 1, 0], "replicate")
    close(y, functional.pad(expected, [0] * 7 + [3]))
    assert y.is_contiguous(memory_format=getattr(torch, memory))


@pytest.mark.parametrize(
    ("mode", "norm"),
    [
        ("rms", lambda x: functional.rms_norm(x, [12], eps=1e-5)),
        ("l2", lambda x: functional.normalize(x, dim=-1, eps=1e-5)),
        ("layer", lambda x: functional.layer_norm(x, [12])),
    ],
)
def test_each_mode_of_a_channel_norm(device, mode, norm):
    x, (gamma, bias) = torch.randn(3, 12, 5, device=device), torch.randn(2, 12, device=device)
    x[0, :, 0] = -bias
    expected = norm((x + bias[:, None]).double().mT) * gamma
    close(opwright.channel_norm(x, gamma, mode=mode, bias=bias), expected.mT)


@pytest.mark.parametrize("name", ["relu", "leaky_relu", "gelu"])
def test_the_plain_functions_take_every_activation(device, name):
    x, skip = torch.randn(2, 8, 5, 3, device=device), torch.randn(2, 8, 1, 1, device=device)
    activate = getattr(functional, name)
    close(
        opwright.group_norm(x, 2, activation=name), activate(functional.group_norm(x.double(), 2))
    )
    expected = activate(functional.group_norm((x + skip).double(), 2))
    close(opwright.skip_group_norm(x, skip, 2, activation=name), expected)


class Block(torch.nn.Module):
    def forward(self, x, past):
        y = opwright.channel_norm(x, activation="gelu", past=past, pad=[(1, 0), (1, 1)])
        return opwright.fused_group_norm(y, 2, scale=past[:, :, :1, :1], pad_channels=2)

    def expected(self, x, past):
        y = functional.gelu(functional.rms_norm(x.double().movedim(1, -1), [4], eps=1e-5))
        y = functional.pad(torch.cat([past.double(), y.movedim(-1, 1)], 2), [1, 1, 1, 0])
        return functional.pad(functional.group_norm(y, 2) * past[:, :, :1, :1], [0] * 5 + [2])


def test_they_compile_for_any_shape(device):
    compiled = torch.compile(Block(), fullgraph=True, dynamic=True, backend="aot_eager")
    for frames, width in [(3, 5), (6, 9)]:
        inputs = [torch.randn(2, 4, count, width, device=device) for count in (frames, 7)]
        with torch.compiler.set_stance("default" if frames == 3 else "fail_on_recompile"):
            close(compiled(*inputs), Block().expected(*inputs))


def test_an_exported_node_has_no_gap_among_its_inputs():
    onnxruntime = pytest.importorskip("onnxruntime")
    inputs = torch.randn(2, 4, 3, 5), torch.randn(2, 4, 2, 5)
    model = torch.onnx.export(Block().eval(), inputs).model_proto
    nodes = [node for node in model.graph.node if node.domain == "ai.opwright"]
    assert [len(node.input) for node in nodes] == [8, 6] and all(all(n.input) for n in nodes)
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(opwright.onnxruntime_library())
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    (y,) = session.run(None, {"x": inputs[0].numpy(), "past": inputs[1].numpy()})
    close(torch.from_numpy(y), Block().expected(*inputs))


@pytest.mark.parametrize(
    ("steps", "error", "cause"),
    [
        ({"padding": 1}, TypeError, "no argument 'padding'"),
        ({"pad": [1, 1]}, ValueError, "before, after"),
        ({"pad": [(0, 0)] * 3}, ValueError, "before, after"),
        ({"pad": [(-1, 0)]}, ValueError, "pad_before"),
        ({"return_sum": True}, ValueError, "needs a skip"),
        ({"scale": np.ones((1, 4, 2, 1), np.float32)}, ValueError, "coarse"),
    ],
)
def test_a_wrong_step_is_named(steps, error, cause):
    with pytest.raises(error, match=cause):
        opwright.channel_norm(np.ones((1, 4, 3, 3), np.float32), **steps)
