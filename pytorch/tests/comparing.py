import torch
from torch.utils._pytree import tree_leaves, tree_map_only

TOLERANCES = {torch.float16: 4e-3, torch.bfloat16: 3e-2, torch.float64: 1e-9, torch.complex128: 1e-9}


def moved(tree, device):
    """With the same strides and offsets. A sample that is on CUDA names that device, and stays there."""

    def move(x):
        if x.is_cuda:
            return x
        if x.layout != torch.strided:
            return x.to(device)
        y = torch.empty(0, dtype=x.dtype, device=device)
        with torch.no_grad():
            whole = torch.empty(0, dtype=x.dtype).set_(x.untyped_storage()).to(device, copy=True)
            y.set_(whole.untyped_storage(), x.storage_offset(), x.shape, x.stride())
            y = y.conj() if x.is_conj() else y
        return y.detach().requires_grad_(x.requires_grad)

    return tree_map_only(torch.Tensor, move, tree)


def is_close(actual, expected):
    """An element may be off by a share of its own size and the mean size, so zeros fail."""
    if not (expected.is_floating_point() or expected.is_complex()):
        return actual == expected
    tolerance = TOLERANCES.get(expected.dtype, 1e-4)
    wide = torch.complex128 if expected.is_complex() else torch.float64
    actual, expected = actual.to(wide), expected.to(wide)
    size = expected.abs().nan_to_num(0, 0, 0)
    allowed = tolerance * (size + size.mean().clamp(max=size.median() * 100 + 1) + 0.1)
    return ((actual - expected).abs() <= allowed) | (actual == expected) | (actual.isnan() & expected.isnan())


def assert_same(actual, expected, values=True):
    for ours, theirs in zip(tree_leaves(actual), tree_leaves(expected), strict=True):
        if not isinstance(theirs, torch.Tensor):
            assert ours == theirs or (ours != ours and theirs != theirs)
            continue
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        ours, theirs = ours.detach().cpu(), theirs.detach().cpu()
        if values and ours.numel():
            wrong = ~is_close(ours, theirs)
            assert not wrong.any(), (
                f"{wrong.sum()} of {wrong.numel()}: {ours[wrong][:4]}, not {theirs[wrong][:4]}"
            )


def layout(x):
    return [stride for size, stride in zip(x.shape, x.stride(), strict=True) if size > 1 and x.numel()]
