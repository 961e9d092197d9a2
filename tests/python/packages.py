"""Runs AOTInductor packages in a C++ program."""

import os
import subprocess
from pathlib import Path

import torch
from torch.utils import cpp_extension


class Runner:
    def __init__(self, folder):
        self.folder = folder
        self.program = folder / "run_package"
        (libraries,) = {Path(path) for path in cpp_extension.library_paths()}
        includes = [f"-isystem{path}" for path in cpp_extension.include_paths()]
        source = Path(__file__).with_name("run_package.cpp")
        # libtorch itself has no symbol that the program needs, but brings CUDA's kernels.
        links = [
            f"-L{libraries}",
            f"-Wl,-rpath,{libraries},--no-as-needed",
            "-ltorch",
            "-ltorch_cpu",
            "-lc10",
        ]
        subprocess.run(
            ["c++", "-std=c++20", *includes, source, "-o", self.program, *links], check=True
        )

    def compile(self, model, inputs, dynamic_shapes=None):
        with torch.no_grad():
            program = torch.export.export(model, inputs, dynamic_shapes=dynamic_shapes)
            return torch._inductor.aoti_compile_and_package(program)

    def run(self, package, inputs, libraries=(), preloaded=()):
        """Returns the outputs, or the program's message if it fails."""
        files = self.folder / "inputs.pt", self.folder / "outputs.pt"
        torch.save(tuple(inputs), files[0])
        environment = os.environ | {"LD_PRELOAD": ":".join(map(str, preloaded))}
        result = subprocess.run(
            [self.program, package, *files, *libraries],
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode in (0, 1), result.stderr
        return result.stderr if result.returncode else torch.load(files[1], weights_only=False)
