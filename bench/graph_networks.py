"""Message passing beside PyTorch's, alone and in PyTorch Geometric's three-layer networks.

Edges are drawn at random and weights are seeded, so nothing is downloaded. All is float32.
"""

import argparse
import copy
import functools
import importlib
import itertools
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from side_by_side.timing import microseconds

# Nodes, edges and channels. The first is the size of ogbn-arxiv, with its edges both ways.
GRAPHS = {"large": (169_343, 2_332_486, 128), "small": (20_000, 200_000, 64)}
MODELS: dict[str, tuple[str, dict[str, int]]] = {
    "graphsage": ("GraphSAGE", {}),
    "gcn": ("GCN", {}),
    "gat": ("GAT", {"heads": 4}),
}
Runs = dict[str, Callable[[], Any]]


def build(name: str, channels: int, **options: int) -> torch.nn.Module:
    # PyTorch Geometric 2.8 calls torch.jit.script on import, and PyTorch 2.16 has dropped it.
    vars(torch.jit).setdefault("script", lambda definition: definition)
    kind, own_options = MODELS[name]
    network = getattr(importlib.import_module("torch_geometric.nn"), kind)
    return network(channels, channels, num_layers=3, **own_options, **options).eval()


def draw(graph: tuple[int, int, int], targets: str, device: str) -> tuple[Any, Any]:
    """The features and the edges, as a workload's line of those `targets` has them."""
    nodes, edges, channels = graph
    torch.manual_seed(0)
    ends = torch.rand(2, edges, dtype=torch.float64)
    ends[1] **= 4 if targets == "skewed" else 1
    return torch.randn(nodes, channels).to(device), (ends * nodes).long().to(device)


class Aggregation(torch.nn.Module):
    def forward(self, x: torch.Tensor, edges: torch.Tensor) -> torch.Tensor:
        messages = x.index_select(0, edges[0])
        return torch.zeros_like(x).scatter_add_(0, edges[1, :, None].expand_as(messages), messages)


def in_torch(model: torch.nn.Module, x: Any, edges: Any) -> Runs:
    import opwright.torch

    torch.compiler.reset()
    # With fullgraph it also takes in the number of edges, which GCN and GAT make depend on data.
    contestants = {"eager": model, "compiled": torch.compile(model, fullgraph=True)}
    if isinstance(model, Aggregation):
        contestants["opwright"] = lambda x, edges: opwright.gather_scatter(
            x.new_zeros(len(x)), x, edges[0], edges[1]
        )
    else:
        contestants["opwright"] = opwright.torch.accelerate(copy.deepcopy(model))
        contestants["opwright_inductor"] = torch.compile(
            copy.deepcopy(model), backend="opwright_inductor", fullgraph=True
        )
    return {name: functools.partial(each, x, edges) for name, each in contestants.items()}


def in_onnxruntime(model: torch.nn.Module, x: Any, edges: Any) -> Runs:
    import onnxruntime
    import opwright

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.register_custom_ops_library(opwright.onnxruntime_library())
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: str(Path(folder, f"{name}.onnx")) for name in ("exported", "opwright")}
        # A small graph does for any, since both axes are dynamic.
        torch.onnx.export(
            model,
            (x[:64], edges[:, :256] % 64),
            paths["exported"],
            input_names=["x", "edges"],
            dynamic_axes={"x": {0: "nodes"}, "edges": {1: "edges"}},
            dynamo=False,
        )
        command = ["optimize", paths["exported"], "-o", paths["opwright"], "--for", "onnxruntime"]
        subprocess.run(
            [sys.executable, "-m", "opwright", *command], check=True, capture_output=True
        )
        sessions = {name: onnxruntime.InferenceSession(paths[name], options) for name in paths}

    def run(session: Any) -> Any:
        return torch.from_numpy(session.run(None, {"x": x.numpy(), "edges": edges.numpy()})[0])

    return {name: functools.partial(run, session) for name, session in sessions.items()}


def measure(label: str, runs: Runs, device: str, in_graph: bool) -> None:
    """Each result is first held to the first contestant's."""
    first, *others = runs.values()
    want = first()
    for run in others:
        torch.testing.assert_close(run(), want, rtol=0, atol=1e-3 * float(want.abs().max()))
    times = microseconds(runs, device, in_graph)
    cells = (f"{name} {time / 1000:.3f} ms" for name, time in times.items())
    peer = "compiled" if "compiled" in times else "exported"
    ratio = f"{peer} / opwright = {times[peer] / times['opwright']:.2f}"
    print(f"{label:26}" + ", ".join([*cells, ratio]), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    subjects, patterns = ["operator", *MODELS], ["uniform", "skewed"]
    parser.add_argument("--subject", nargs="+", choices=subjects, default=subjects)
    parser.add_argument("--graph", nargs="+", choices=list(GRAPHS), default=list(GRAPHS))
    parser.add_argument("--targets", nargs="+", choices=patterns, default=patterns)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--onnxruntime", action="store_true", help="on the CPU, not in PyTorch")
    options = parser.parse_args()
    device = "cpu" if options.onnxruntime else options.device
    torch.set_grad_enabled(False)
    for subject, graph in itertools.product(options.subject, options.graph):
        is_operator = subject == "operator"
        model = Aggregation() if is_operator else build(subject, GRAPHS[graph][2]).to(device)
        for targets in options.targets:
            inputs = draw(GRAPHS[graph], targets, device)
            runs = (in_onnxruntime if options.onnxruntime else in_torch)(model, *inputs)
            # A network waits for its number of edges, so a CUDA graph cannot capture it.
            measure(f"{subject} {graph} {targets}", runs, device, is_operator and device == "cuda")


if __name__ == "__main__":
    main()
