"""Times `opwright optimize` on models of 10,000 and 100,000 nodes, to show that it is linear.

It fails if a node of the larger model costs over twice as much as one of the smaller.
"""

import argparse
import itertools
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import onnx

HEADER = '<ir_version: 10, opset_import: ["": 21, "local": 1]>'
FUNCTION = '<domain: "local", opset_import: ["": 21]>'
IMAGE = "float[N,8,H,W]"
TABLES = "float[N,4] v0, int64[E,1] index, float[E,4] rows"
EXPAND = "shape = Shape(rows)  indices = Expand(index, shape)"


def norm(x: str, y: str) -> str:
    return f"{y} = GroupNormalization<num_groups = 2>({x}, w, w)"


def graph(nodes: list[str], count: int, inputs: str = f"{IMAGE} v0, float[8] w") -> str:
    return f"g ({inputs}) => (float v{count}) {{ {' '.join(nodes)} }}"


def residual_blocks(nodes: int, backwards: bool = False) -> str:
    blocks = [
        (
            f"r{i} = Relu(v{i})",
            f"s{i} = Add(v{i}, r{i})",
            norm(f"s{i}", f"n{i}"),
            f"t{i} = Sigmoid(n{i})",
            f"v{i + 1} = Mul(n{i}, t{i})",
        )
        for i in range(nodes // 5)
    ]
    return graph(list(itertools.chain(*blocks))[:: -1 if backwards else 1], len(blocks))


def functions(nodes: int) -> str:
    count = nodes // 2
    calls = [f"v{i + 1} = local.F{i}(v{i}, w)" for i in range(count)]
    bodies = [f"{FUNCTION} F{i} (x, w) => (y) {{ {norm('x', 'y')} }}" for i in range(count)]
    return graph(calls, count) + " ".join(bodies)


def calls_of_one_function(nodes: int) -> str:
    count = nodes // 2
    calls = [f"v{i + 1} = local.F(v{i}, w)" for i in range(count)]
    return graph(calls, count) + f"{FUNCTION} F (x, w) => (y) {{ {norm('x', 'y')} }}"


def outputs(nodes: int) -> str:
    declared = ", ".join(f"{IMAGE} y{i}" for i in range(nodes))
    body = " ".join(norm("x", f"y{i}") for i in range(nodes))
    return f"g ({IMAGE} x, float[8] w) => ({declared}) {{ {body} }}"


def scatter(i: int, indices: str) -> str:
    return f'v{i + 1} = ScatterElements<reduction = "add">(v{i}, {indices}, rows)'


def shared_expand(nodes: int) -> str:
    return graph([EXPAND, *(scatter(i, "indices") for i in range(nodes))], nodes, TABLES)


def shared_chain(nodes: int) -> str:
    count = nodes // 2
    chain = ["c0 = Identity(indices)", *(f"c{i + 1} = Identity(c{i})" for i in range(count))]
    return graph([EXPAND, *chain, *(scatter(i, f"c{count}") for i in range(count))], count, TABLES)


def branches(nodes: int) -> str:
    choices = [
        f"""v{i + 1} = If(flag) <then_branch = a () => (a) {{ {norm(f"v{i}", "a")} }},
            else_branch = b () => (b) {{ b = Relu(v{i}) }}>"""
        for i in range(nodes // 3)
    ]
    return graph(choices, len(choices), f"{IMAGE} v0, float[8] w, bool flag")


MODELS: dict[str, Callable[[int], str]] = {
    "Residual blocks": residual_blocks,
    "The same, last node first": lambda nodes: residual_blocks(nodes, backwards=True),
    "A function for each norm": functions,
    "One function, called for each norm": calls_of_one_function,
    "An output for each norm": outputs,
    "An If for each norm": branches,
    "Scatters that share an Expand": shared_expand,
    "The same, behind a chain of Identity": shared_chain,
}


def seconds_for(text: str, arguments: argparse.Namespace) -> float:
    """The least CPU time of the whole command."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "model.onnx")
        onnx.save(onnx.parser.parse_model(HEADER + text), source)
        command = [arguments.build / "bin/opwright", "optimize", source, "--for", "onnxruntime"]
        times = []
        for round_ in range(arguments.rounds):
            start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            output = Path(folder, f"{round_}.onnx")
            report = subprocess.check_output([*command, "-o", output], text=True)
            times.append(float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start))
            if "Fused:" not in report or "Left:" in report:
                sys.exit(f"not every pattern was replaced:\n{report[:1000]}")
        return min(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="or an install prefix")
    parser.add_argument("--nodes", type=int, nargs=2, default=[10_000, 100_000])
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    few, many = arguments.nodes
    print(f"| Model | {few:,} nodes, s | {many:,} nodes, s |\n|---|---:|---:|")
    is_linear = True
    for name, make in MODELS.items():
        small, large = (seconds_for(make(nodes), arguments) for nodes in (few, many))
        print(f"| {name} | {small:.2f} | {large:.2f} |", flush=True)
        is_linear &= large / many <= 2 * small / few
    return 0 if is_linear else 1


if __name__ == "__main__":
    sys.exit(main())
