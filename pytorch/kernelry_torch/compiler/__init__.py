"""torch.compile(model, backend="kernelry"): AOTAutograd's graphs, fused and then replayed."""

from collections.abc import Callable
from typing import Any

import torch


def backend(
    module: torch.fx.GraphModule,
    inputs: list[Any],
    options: dict[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    from torch._decomp import get_decompositions
    from torch._dynamo.backends.common import aot_autograd
    from torch._functorch.partitioners import min_cut_rematerialization_partition

    from .fusion import fuse
    from .replay import Replayed

    options = dict(options or {})
    replays = options.pop("graphs", True)
    if options:
        raise ValueError(f"the kernelry back end has one option, 'graphs', and is given {', '.join(options)}")

    def compile_graph(
        is_backward: bool, graph: torch.fx.GraphModule, _: list[Any]
    ) -> Callable[[list[Any]], Any]:
        replayed = Replayed.of(graph, is_backward) if replays else None
        fuse(graph)
        # It empties the list of its arguments, so that each is freed after its last use.
        graph.graph.set_codegen(torch.fx.graph._BoxedCodeGen())
        graph.recompile()

        def run(arguments: list[Any]) -> Any:
            return graph.forward(arguments) if replayed is None else replayed(arguments)

        run._boxed_call = True  # type: ignore[attr-defined]
        return run

    compiler = aot_autograd(
        fw_compiler=lambda *arguments: compile_graph(False, *arguments),
        bw_compiler=lambda *arguments: compile_graph(True, *arguments),
        partition_fn=min_cut_rematerialization_partition,
        decompositions=get_decompositions([torch.ops.aten._native_batch_norm_legit_no_training]),
        keep_inference_input_mutations=True,
    )
    compiled: Callable[..., Any] = compiler(module, inputs)
    return compiled


torch._dynamo.register_backend(backend, name="kernelry")
