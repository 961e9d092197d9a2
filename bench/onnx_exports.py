"""Other people's architectures, exported to ONNX by both of PyTorch's exporters."""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import graph_networks
import torch
import transformers
from architectures import unet, vae_decoder

EXPORTERS = ["torchscript", "dynamo"]


@dataclasses.dataclass
class Subject:
    module: torch.nn.Module
    inputs: dict[str, torch.Tensor]
    # The name of each dynamic axis of each input.
    dynamic: dict[str, dict[int, str]]

    def crop_latents(self, side: int) -> None:
        for name, value in self.inputs.items():
            if value.ndim == 4:
                self.inputs[name] = value[:, :, :side, :side].contiguous()

    def feeds(self) -> dict[str, Any]:
        return {name: value.numpy() for name, value in self.inputs.items()}

    def run(self) -> Any:
        with torch.no_grad():
            return FirstOutput(self.module).eval()(*self.inputs.values()).numpy()

    def export(self, path: Path, *, exporter: str, opset: int, dynamic: bool) -> None:
        options: dict[str, Any] = {"dynamo": exporter == "dynamo"}
        if dynamic and exporter == "dynamo":
            options["dynamic_shapes"] = (tuple(self.dynamic[name] for name in self.inputs),)
        elif dynamic:
            options["dynamic_axes"] = self.dynamic
        torch.onnx.export(
            FirstOutput(self.module).eval(),
            tuple(self.inputs.values()),
            str(path),  # The older exporter writes external data only beside a str.
            input_names=list(self.inputs),
            opset_version=opset,
            verbose=False,
            **options,
        )


class FirstOutput(torch.nn.Module):
    def __init__(self, module: torch.nn.Module) -> None:
        super().__init__()
        self.inner = module

    def forward(self, *inputs: torch.Tensor) -> Any:
        output = self.inner(*inputs)
        return output if isinstance(output, torch.Tensor) else output[0]


def with_trained_norms(module: torch.nn.Module) -> torch.nn.Module:
    """A new group norm scales by 1 and adds 0, which would hide a mix-up of channels."""
    for part in module.modules():
        if isinstance(part, torch.nn.GroupNorm) and part.affine:
            torch.nn.init.normal_(part.weight, 1, 0.2)
            torch.nn.init.normal_(part.bias, 0, 0.2)
    return module


IMAGE_AXES = {0: "batch", 2: "height", 3: "width"}


def vae(small: bool) -> Subject:
    latents = torch.randn((2, 4, 8, 12) if small else (1, 4, 64, 64))
    module = with_trained_norms(vae_decoder(small=small))
    return Subject(module, {"latents": latents}, {"latents": IMAGE_AXES})


def denoiser(small: bool) -> Subject:
    module = with_trained_norms(unet(small=small))
    inputs = {
        "sample": torch.randn((2, 4, 8, 12) if small else (1, 4, 64, 64)),
        "timestep": torch.tensor([500.0]),
        "text": torch.randn(2 if small else 1, 77, module.config.cross_attention_dim),
    }
    return Subject(module, inputs, {"sample": IMAGE_AXES, "timestep": {}, "text": {0: "batch"}})


def wav2vec2(small: bool) -> Subject:
    """Pretrained. Its group norm comes before the transformer, of which a small one keeps less."""
    module = transformers.Wav2Vec2ForCTC.from_pretrained(
        "facebook/wav2vec2-base-960h", num_hidden_layers=1 if small else 12
    )
    audio = torch.randn((2, 8000) if small else (1, 5 * 16000))
    return Subject(module, {"audio": audio}, {"audio": {0: "batch", 1: "samples"}})


def graph_network(name: str, small: bool) -> Subject:
    nodes, edges, features = (50, 300, 16) if small else (20_000, 200_000, 128)
    inputs = {"x": torch.randn(nodes, features), "edge_index": torch.randint(nodes, (2, edges))}
    module = graph_networks.build(name, features, out_channels=10)
    return Subject(module, inputs, {"x": {0: "nodes"}, "edge_index": {1: "edges"}})


SUBJECTS: dict[str, Callable[[bool], Subject]] = {
    "vae": vae,
    "unet": denoiser,
    "wav2vec2": wav2vec2,
    **{name: functools.partial(graph_network, name) for name in graph_networks.MODELS},
}


def make_subject(name: str, *, small: bool) -> Subject:
    torch.manual_seed(0)
    transformers.logging.set_verbosity_error()
    return SUBJECTS[name](small)
