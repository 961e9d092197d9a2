"""Stable Diffusion's VAE decoder in ONNX Runtime's CUDA provider, in float16.

It compares the export, the result of the runtime's own optimiser for diffusion models, and those of
`opwright optimize`. It needs `onnxruntime-gpu` and `diffusers`.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import onnxruntime
import opwright
import torch
from onnx_exports import make_subject
from onnxruntime.transformers.optimizer import optimize_model
from turns import milliseconds


def write_models(folder: Path, pixels: int) -> dict[str, Any]:
    """Returns their inputs."""
    subject = make_subject("vae", small=False)
    subject.crop_latents(pixels // 8)
    subject.module.half()
    subject.inputs = {name: value.half() for name, value in subject.inputs.items()}
    exported = folder / "exported.onnx"
    subject.export(exported, exporter="torchscript", opset=17, dynamic=False)
    own = optimize_model(str(exported), "vae", opt_level=0, use_gpu=True)
    own.save_model_to_file(str(folder / "the runtime's optimiser.onnx"))
    for runtime in ("onnxruntime", "onnxruntime-cuda"):
        command = ["optimize", str(exported), "-o", f"{folder}/{runtime}.onnx", "--for", runtime]
        subprocess.run([sys.executable, "-m", "opwright", *command], check=True)
    return subject.feeds()


def measure(model: Path, feeds: dict[str, Any], prefers_nhwc: bool) -> tuple[float, Any]:
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(opwright.onnxruntime_library())
    provider = "CUDAExecutionProvider", {"prefer_nhwc": str(int(prefers_nhwc))}
    session = onnxruntime.InferenceSession(model, options, [provider])
    binding = session.io_binding()
    for name, value in feeds.items():
        binding.bind_ortvalue_input(name, onnxruntime.OrtValue.ortvalue_from_numpy(value, "cuda"))
    binding.bind_output(session.get_outputs()[0].name, "cuda")
    time = milliseconds(lambda: session.run_with_iobinding(binding), "cuda", 10, 21)
    return time, binding.copy_outputs_to_cpu()[0].astype("float32")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pixels", type=int, choices=[128, 256, 512], default=512)
    options = parser.parse_args()
    print(f"ONNX Runtime {onnxruntime.__version__} on {torch.cuda.get_device_name()}")
    with tempfile.TemporaryDirectory() as folder:
        feeds = write_models(Path(folder), options.pixels)
        expected = None
        for model in sorted(Path(folder).glob("*.onnx")):
            for prefers_nhwc in (False, True):
                time, output = measure(model, feeds, prefers_nhwc)
                expected = output if expected is None else expected
                difference = abs(output - expected).max() / abs(expected).max()
                label = model.stem + ", prefer_nhwc" * prefers_nhwc
                print(f"{label:40}{time:8.2f} ms, differs from the export by {difference:.0e}")


if __name__ == "__main__":
    main()
