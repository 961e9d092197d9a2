"""Runs a test for each array library and device, and skips those that this machine lacks."""

import dataclasses
import types
import warnings

import numpy as np
import pytest


@dataclasses.dataclass
class Kind:
    module: types.ModuleType
    device: str

    @property
    def name(self):
        return self.module.__name__

    def array(self, values):
        """With the strides of `values`."""
        if self.name == "torch":
            return self.module.from_numpy(values).to(self.device)
        return self.module.array(values, order="K") if self.name == "numpy" else self._cupy(values)

    def _cupy(self, values):
        axes = np.argsort(values.strides, kind="stable")[::-1]
        dense = self.module.asarray(np.ascontiguousarray(values.transpose(axes)))
        return dense.transpose(np.argsort(axes).tolist())

    def numpy(self, array):
        if self.name == "torch":
            return array.cpu().numpy()
        return array if self.name == "numpy" else array.get()

    def strides(self, array):
        """In bytes."""
        if self.name == "torch":
            return tuple(stride * array.element_size() for stride in array.stride())
        return array.strides


def open_kind(name, device):
    module = pytest.importorskip(name)
    if device == "cuda" and not module.cuda.is_available():
        pytest.skip("there is no GPU")
    return Kind(module, device)


@pytest.fixture(params=["numpy-cpu", "torch-cpu", "torch-cuda", "cupy-cuda"])
def kind(request):
    return open_kind(*request.param.split("-"))


@pytest.fixture(params=["torch", "cupy"])
def gpu_kind(request):
    return open_kind(request.param, "cuda")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """One of PyTorch's."""
    torch = open_kind("torch", request.param).module
    torch.manual_seed(0)
    torch.compiler.reset()
    # Comparisons in float32 need all of its bits.
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield request.param


@pytest.fixture
def any_device(device, monkeypatch):
    """`device`, with the rewrites that are held back on a GPU until they have passed there."""
    monkeypatch.setattr("opwright.torch._accelerate.patterns.kernels.is_proven_for", lambda _: True)
    return device


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    """Some patterns gain only there, but are right anywhere."""
    monkeypatch.setattr(
        "opwright.torch._accelerate.patterns.channels_last.is_on_gpu", lambda _: True
    )


@pytest.fixture
def inference():
    """No gradients, and no warning of a failed rewrite, whose fallback would hide it otherwise."""
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    torch.compiler.reset()
    with torch.no_grad(), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "opwright")
        yield
    messages = [str(each.message) for each in caught]
    assert not [each for each in messages if each.startswith(("opwright", "erase_node"))]
