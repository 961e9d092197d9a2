"""ONNX Runtime sessions that can be timed beside PyTorch, on either device."""

import functools
from collections.abc import Callable
from typing import Any

import onnxruntime
import torch

Feeds = dict[str, torch.Tensor]
# Gives the outputs on the CPU. Copying them there is no part of a run's time.
Outputs = Callable[[], list[Any]]

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


def session_options() -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    # Idle threads would otherwise spin through the next contestant's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


def start(model: str | bytes, options: Any, device: str) -> Callable[[Feeds], Outputs]:
    """Returns a function that runs the model, and waits for it."""
    session = onnxruntime.InferenceSession(model, options, providers=[_PROVIDERS[device]])
    if _PROVIDERS[device] not in session.get_providers():
        raise SystemExit(
            f"ONNX Runtime cannot start its {_PROVIDERS[device]}; install onnxruntime-gpu"
        )
    return functools.partial(_run_on_arrays, session) if device == "cpu" else _InPlace(session)


def _run_on_arrays(session: Any, feeds: Feeds) -> Outputs:
    outputs: list[Any] = session.run(None, {name: tensor.numpy() for name, tensor in feeds.items()})
    return outputs.copy


class _InPlace:
    """Reads contiguous tensors where they are, and leaves the outputs on their device."""

    def __init__(self, session: Any) -> None:
        self._session = session
        self._bindings: dict[tuple[int, ...], Any] = {}

    def __call__(self, feeds: Feeds) -> Outputs:
        key = tuple(tensor.data_ptr() for tensor in feeds.values())
        if key not in self._bindings:
            self._bindings[key] = self._bind(feeds)
        binding = self._bindings[key]
        self._session.run_with_iobinding(binding)
        outputs: Outputs = binding.copy_outputs_to_cpu
        return outputs

    def _bind(self, feeds: Feeds) -> Any:
        binding = self._session.io_binding()
        for name, tensor in feeds.items():
            # The runtime has a stream of its own, and this copy waits for PyTorch's.
            dtype = tensor.cpu().numpy().dtype
            binding.bind_input(
                name, tensor.device.type, 0, dtype, list(tensor.shape), tensor.data_ptr()
            )
        device = next(iter(feeds.values())).device.type
        for output in self._session.get_outputs():
            binding.bind_output(output.name, device)
        return binding
