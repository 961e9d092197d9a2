"""Usage: python -m side_by_side WORKLOADS.jsonl, with bench/ on PYTHONPATH."""

import argparse
import functools
import json
import statistics
from pathlib import Path
from typing import Any

import torch

from . import detection, in_torch
from .in_torch import Contestant
from .problems import Tensors, Workload, family, make_sets
from .timing import microseconds

PEERS = ("eager", "compiled", "index_add", "onnxruntime")
OURS = ("opwright/torch", "opwright/numpy", "opwright/onnxruntime")


def through_numpy(line: Workload) -> Contestant | None:
    def run(given: Tensors) -> Any:
        arrays = {name: tensor.numpy() for name, tensor in given.items()}
        return in_torch.opwright_function(line, arrays)

    return None if line.get("dtype") == "bfloat16" else run


def contestants(line: Workload, first: Tensors, options: Any) -> dict[str, Contestant]:
    entered = {
        "eager": in_torch.eager(line),
        "compiled": in_torch.compiled(line) if options.compile else None,
        "index_add": in_torch.by_rows(line),
        "opwright/torch": in_torch.ours(line),
    }
    if options.device == "cpu" or options.onnxruntime:
        from . import in_onnxruntime

        for name, is_ours in ("onnxruntime", False), ("opwright/onnxruntime", True):
            entered[name] = in_onnxruntime.contestant(line, first, options.device, is_ours)
    if options.device == "cpu":
        entered["opwright/numpy"] = through_numpy(line)
    return {name: call for name, call in entered.items() if call}


def first_output(result: Any) -> torch.Tensor:
    result = result() if callable(result) else result
    return torch.as_tensor(result[0] if isinstance(result, tuple) else result).cpu()


def check(line: Workload, first: Tensors, entered: dict[str, Contestant]) -> None:
    """That ours do the same job as PyTorch in float32. `opwright bench` checks them closely."""
    if line.get("reduction") == "none":
        return  # Any duplicate may win.
    wide = {name: t.float() if t.is_floating_point() else t for name, t in first.items()}
    wanted = first_output(entered["eager"](wide))
    for name in entered.keys() & OURS:
        got = first_output(entered[name](first))
        is_near = torch.isclose(got, wanted.to(got.dtype), rtol=0.05, atol=0.05)
        # PyTorch's long sums and products are not always that close.
        if is_near.float().mean() < 0.7:
            raise SystemExit(f"{line['name']}: {name} disagrees with PyTorch")


def measure(line: Workload, options: Any) -> dict[str, float]:
    sets = make_sets(line, options.device)
    entered = contestants(line, sets[0], options)
    check(line, sets[0], entered)
    is_deterministic = line.get("deterministic", False)
    # Where PyTorch has no deterministic kernel, the peer is its other one.
    torch.use_deterministic_algorithms(is_deterministic, warn_only=True)
    for call in entered.values():
        call(sets[0])

    def rotate(call: Contestant) -> list[Any]:
        return [call(given) for given in sets]

    rounds = {name: functools.partial(rotate, call) for name, call in entered.items()}
    # PyTorch's deterministic scatters wait for the GPU, so they cannot be captured.
    # Nor can its NMS, and torchvision's convolution does not launch on the capturing stream.
    can_capture = not is_deterministic and family(line) not in ("nms", "deformable_convolution")
    in_graph = (
        options.device == "cuda" and options.graph and can_capture and not options.onnxruntime
    )
    times = microseconds(dict(rounds), options.device, in_graph)
    torch.use_deterministic_algorithms(False)
    return {name: time / len(sets) for name, time in times.items()}


def summarise(rows: list[dict[str, Any]]) -> None:
    for group in dict.fromkeys(row["family"] for row in rows):
        for ours in OURS:
            ratios = {
                row["name"]: min(row[peer] for peer in PEERS if peer in row) / row[ours]
                for row in rows
                if row["family"] == group and ours in row
            }
            if ratios:
                worst = min(ratios, key=ratios.__getitem__)
                print(
                    f"best peer over {ours}, {group} ({len(ratios)}): "
                    f"geometric mean {statistics.geometric_mean(ratios.values()):.2f}, "
                    f"median {statistics.median(ratios.values()):.2f}, "
                    f"worst {ratios[worst]:.2f} ({worst}), "
                    f"{sum(ratio < 1 / 1.05 for ratio in ratios.values())} over 5% behind"
                )


def main() -> None:
    parser = argparse.ArgumentParser(description="Times opwright beside PyTorch and ONNX Runtime.")
    parser.add_argument("workloads", type=Path)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--filter", default="", help="only workloads whose name or op has this")
    parser.add_argument("--dtype", help="in the place of each line's")
    parser.add_argument("--compile", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument(
        "--graph",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="without CUDA graphs, the host's time counts too",
    )
    parser.add_argument(
        "--onnxruntime", action="store_true", help="on a GPU too, where it implies --no-graph"
    )
    parser.add_argument("--json", type=argparse.FileType("x"), help="a new file, for a row a line")
    options = parser.parse_args()
    torch.set_grad_enabled(False)
    torch.utils.deterministic.fill_uninitialized_memory = False
    print(f"PyTorch {torch.__version__}, {options.device}, {torch.get_num_threads()} threads; us")
    rows = []
    for text in options.workloads.read_text(encoding="utf-8-sig").splitlines():
        line = json.loads(text) if text.strip() and not text.startswith("#") else None
        if not line or options.filter not in f"{line['name']} {line['op']}":
            continue
        line |= {"dtype": options.dtype} if options.dtype else {}
        if detection.family_of(line) and (keys := sorted(detection.OTHER_KEYS & line.keys())):
            print(f"{line['name']:22}  skipped: the peers here do not take {keys[0]}")
        elif detection.would_crawl(line) or (
            options.device == "cuda" and in_torch.would_crawl(line)
        ):
            print(f"{line['name']:22}  skipped: PyTorch could take minutes")
        else:
            times = measure(line, options)
            rows.append({"name": line["name"], "family": family(line), **times})
            columns = (f"{name} {time:.1f}" for name, time in times.items())
            print(f"{line['name']:22}", *columns, sep="  ", flush=True)
            if options.json:
                print(json.dumps(rows[-1]), file=options.json, flush=True)
    summarise(rows)


main()
