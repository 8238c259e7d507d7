"""torch.distributed on gloo. It takes only the host's memory, so each collective goes there and back."""

import threading
import warnings
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

# Each but `send` writes its first argument, and none writes another.
_COLLECTIVES = """send recv_ recv_any_source_ broadcast_ allreduce_ allreduce_coalesced_ reduce_ allgather_
    _allgather_base_ allgather_coalesced_ allgather_into_tensor_coalesced_ gather_ scatter_ reduce_scatter_
    _reduce_scatter_base_ reduce_scatter_tensor_coalesced_ alltoall_ alltoall_base_ barrier
    monitored_barrier_"""


def _through_host(op: torch._ops.OpOverload) -> Any:
    def run(*arguments: Any) -> Any:
        on_host = tree_map_only(
            Tensor, lambda it: it.to("cpu", memory_format=torch.contiguous_format), arguments
        )
        result = op(*on_host)
        if op._opname == "send" or result is None:
            return result
        written, begun = tree_leaves(arguments[0]), torch.futures.Future()
        stream = torch.accelerator.current_stream(written[0].device)

        def deliver(_: object) -> list[Tensor]:
            dist.Work.unbox(result[-1] if isinstance(result, tuple) else result).wait()
            with stream:
                for tensor, values in zip(written, tree_leaves(on_host[0]), strict=True):
                    tensor.detach().copy_(values)
            return list(written)

        # An error in a callback is the future's own, and is raised by a wait for the work.
        future = begun.then(deliver)
        # The sender may be waiting for what this rank does next.
        if op._opname.startswith("recv"):
            threading.Thread(target=begun.set_result, args=[None], daemon=True).start()
        else:
            begun.set_result(None)
        done = torch._C._distributed_c10d._create_work_from_future(future).boxed()
        return (arguments[0], done) if isinstance(result, tuple) else done

    return torch.compiler.disable(run)


if dist.is_available():
    _library = torch.library.Library("c10d", "IMPL")
    with warnings.catch_warnings():
        # These take the place of PyTorch's own, which would hand gloo the device's tensors.
        warnings.simplefilter("ignore")
        for name in _COLLECTIVES.split():
            _library.impl(name, _through_host(getattr(torch.ops.c10d, name).default), "PrivateUse1")
    dist.Backend.backend_capability["gloo"].append("kernelry")
    dist.Backend.default_device_backend_map["kernelry"] = "gloo"
