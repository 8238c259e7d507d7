"""For torchrun. Each rank trains on half of every batch, and must reach whole batches' weights."""

import copy

import torch
import torch.distributed as dist
from comparing import assert_same

import kernelry.torch  # noqa: F401


def train(model, part):
    generator, optimizer = torch.Generator().manual_seed(1), torch.optim.AdamW(model.parameters(), 0.01)
    for _ in range(5):
        x = torch.randn(8, 6, generator=generator)[part].to("kernelry")
        optimizer.zero_grad()
        (model(x) - x.sin()).square().mean().backward()
        optimizer.step()
    return list(model.parameters())


dist.init_process_group("gloo")
rank = dist.get_rank()
torch.manual_seed(rank)
model = torch.nn.Sequential(torch.nn.Linear(6, 16), torch.nn.Tanh(), torch.nn.Linear(16, 6)).to("kernelry")
for options in {}, {"gradient_as_bucket_view": True, "find_unused_parameters": True}:
    shared = torch.nn.parallel.DistributedDataParallel(copy.deepcopy(model), **options)
    alone = copy.deepcopy(shared.module)
    assert_same(train(shared, slice(rank, None, 2)), train(alone, slice(None)))

mine = torch.full((2,), rank + 1.0, device="kernelry")
gathered, objects = mine.new_empty(4), [None, None]
dist.all_gather_into_tensor(gathered, mine)
dist.all_gather_object(objects, f"rank {rank}")
dist.all_reduce(mine, async_op=True).wait()
assert (gathered.tolist(), objects, mine.tolist()) == ([1, 1, 2, 2], ["rank 0", "rank 1"], [3, 3])
dist.send(mine * 2, 1) if rank == 0 else dist.recv(mine, 0)
assert mine[0] == 3 * (rank + 1)
other = torch.empty_like(mine)
for work in dist.irecv(other, 1 - rank), dist.isend(mine, 1 - rank):
    work.wait()
assert other[0] == 3 * (2 - rank)
dist.barrier()
dist.destroy_process_group()
print("agreed")
