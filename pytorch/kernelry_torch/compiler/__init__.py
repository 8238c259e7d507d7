"""torch.compile(model, backend="kernelry"): AOTAutograd's graphs, fused and then replayed."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import GraphModule
from torch.utils.checkpoint import CheckpointPolicy

from .fusion import fuse
from .replay import Replayed
from .rewrites import DECOMPOSITIONS, forget_running_statistics, update_in_place


def _partition(joint: GraphModule, *arguments: Any, **options: Any) -> Any:
    # PyTorch can draw the same numbers again only on its own devices, so a checkpoint keeps such results.
    for node in joint.graph.nodes:
        if "recompute" in node.meta and torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()):
            for each in node, *(user for user in node.users if user.target is operator.getitem):
                each.meta["recompute"] = CheckpointPolicy.MUST_SAVE
    forget_running_statistics(joint.graph)
    return min_cut_rematerialization_partition(joint, *arguments, **options)


def _compile(
    module: GraphModule, _: list[Any], *, replays: bool, is_backward: bool
) -> Callable[[list[Any]], Any]:
    replayed = Replayed.of(module, is_backward) if replays else None
    update_in_place(module.graph)
    fuse(module)
    # It empties the list of its arguments, so that each is freed after its last use.
    module.graph.set_codegen(torch.fx.graph._BoxedCodeGen())
    module.recompile()

    def run(arguments: list[Any]) -> Any:
        return module.forward(arguments) if replayed is None else replayed(arguments)

    run._boxed_call = True  # type: ignore[attr-defined]
    return run


def backend(
    module: GraphModule, inputs: list[Any], options: dict[str, Any] | None = None, mode: str | None = None
) -> Any:
    options = dict(options or {})
    replays = options.pop("graphs", True)
    if options:
        raise ValueError(f"the kernelry back end has one option, 'graphs', and is given {', '.join(options)}")
    return aot_autograd(
        fw_compiler=functools.partial(_compile, replays=replays, is_backward=False),
        bw_compiler=functools.partial(_compile, replays=replays, is_backward=True),
        partition_fn=_partition,
        decompositions=DECOMPOSITIONS,
        keep_inference_input_mutations=True,
    )(module, inputs)


torch._dynamo.register_backend(backend, name="kernelry")
