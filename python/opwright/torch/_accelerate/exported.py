"""The rewrite of an ExportedProgram."""

import warnings

import torch
from torch.export import ExportedProgram

from opwright.torch._accelerate import internals
from opwright.torch._accelerate.graphs.nodes import calls, compute, is_tensor, value
from opwright.torch._accelerate.graphs.rewrite import Rewrite, apply
from opwright.torch._accelerate.patterns import PATTERNS_FOR_COMPILERS

aten = torch.ops.aten

# These are lowered as `graphs.lowering` lowers them. All else stays as it was exported.
_LOWERED = {
    *(aten.group_norm, aten.layer_norm, aten.linalg_norm, aten.var, aten.var_mean, aten.square),
    *(aten.pad, aten.concat, aten.concatenate, aten.movedim, aten.expand_as),
    aten.conv1d,
    aten.conv2d,
    aten.conv3d,
    aten.conv_transpose1d,
    aten.conv_transpose2d,
    aten.conv_transpose3d,
}


def rewritten(program: ExportedProgram) -> ExportedProgram:
    """A new program, which shares the weights of `program`."""
    decompositions = torch.export.default_decompositions()
    table = {op: decompositions[op] for op in decompositions if op.overloadpacket in _LOWERED}
    result = program.run_decompositions(table)  # This functionalises it too.
    graph = result.graph
    # These only repeat the types that were traced, and would count as readers of their tensors.
    for node in graph.find_nodes(op="call_function", target=aten._assert_tensor_metadata.default):
        graph.erase_node(node)

    rewrite = apply(PATTERNS_FOR_COMPILERS, graph)
    norms = rewrite.outcome.norms.values()
    reasons = sorted({norm.left_because for norm in norms if norm.left_because})
    if reasons or rewrite.outcome.is_empty:
        reason = " or ".join(reasons) or "its graph has none outside higher-order operators"
        warnings.warn(f"opwright leaves group norms to PyTorch, because {reason}", stacklevel=3)

    _fill_gaps(rewrite)

    # Compilers and `torch.export.save` take the strides that are recorded on trust.
    with internals.computing_on_fakes(list(map(value, graph.nodes))):
        for node in graph.nodes:
            if node in rewrite.layouts.loose or node in rewrite.layouts.added:
                node.meta["val"] = compute(node.target, node.args, node.kwargs)
    outputs = zip(result.graph_signature.output_specs, graph.output_node().args[0], strict=True)
    for spec, output in outputs:
        if isinstance(output, torch.fx.Node):
            spec.arg.name = output.name
    result.graph_module.recompile()
    result.validate()
    return result


def _fill_gaps(rewrite: Rewrite) -> None:
    """TensorRT cannot leave out an input in the middle, so these norms take an empty one for it."""
    targets = (torch.ops.opwright.FusedGroupNorm.default, torch.ops.opwright.ChannelNorm.default)
    for node in [node for node in rewrite.graph.nodes if calls(node, *targets)]:
        last = max(at for at, each in enumerate(node.args) if is_tensor(each))
        if gaps := [at for at in range(last) if node.args[at] is None]:
            with internals.computing_on_fakes([value(node.args[0])]), rewrite.before(node):
                empty = rewrite.call(aten.new_empty.default, node.args[0], [0])
            for at in gaps:
                node.update_arg(at, empty)
