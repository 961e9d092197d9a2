"""Opens the pickles of models that opwright 0.1.0 accelerated, which use the names in this file."""

import types
from typing import Any

import torch

from opwright.torch._accelerate import accelerate


class Forward:
    """What 0.1.0 left as a module's `forward`. The first call brings the whole model up to date."""

    def __init__(self, module: torch.nn.Module, original: Any, _name: str, report: Any) -> None:
        self.module, self.original, self.report = module, original, report

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        for module in self.report.model.modules():
            if isinstance(forward := vars(module).get("forward"), Forward):
                forward.remove()
        accelerate(self.report.model)
        return self.original(*args, **kwargs)

    def remove(self) -> None:
        del self.module.forward
        if self.original != types.MethodType(type(self.module).forward, self.module):
            self.module.forward = self.original


class _NormForward(Forward):
    pass


class _ConvolutionForward(Forward):
    def remove(self) -> None:
        """0.1.0 stored the weight channels last, and this object hid that."""
        super().remove()
        weight = self.module.weight
        with torch.inference_mode(weight.is_inference()):
            weight.data = weight.detach().contiguous()


def _make(kind: type[Forward], *arguments: Any) -> Forward:
    return kind(*arguments)
