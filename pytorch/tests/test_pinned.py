"""Pinned memory, and the copies that the host does not wait for."""

import time

import pytest
import torch

import kernelry.torch


def test_which_tensors_are_pinned():
    assert torch.empty(3, pin_memory=True).is_pinned()
    pinned = torch.arange(1000.0).pin_memory()
    assert pinned.is_pinned() and pinned[5:].is_pinned() and not pinned.clone().is_pinned()


@pytest.mark.parametrize("dtype", [torch.float32, torch.int16])
@pytest.mark.parametrize("view", [lambda x: x, lambda x: x[1:], lambda x: x.T, lambda x: x[:, ::2]])
def test_non_blocking_copies(device, view, dtype):
    pinned = view(torch.arange(3003.0).reshape(3, 1001).pin_memory())
    back = (pinned.to(device, dtype, non_blocking=True) + 1).to("cpu", non_blocking=True)
    torch.kernelry.synchronize(device)
    assert back.is_pinned() and torch.equal(back, pinned.to(dtype) + 1)


def test_non_blocking_copies_keep_their_order_and_their_memory(device):
    busy = torch.zeros(1 << 20, device=device)
    for _ in range(30):
        busy += 1
    # Each source is dropped while its copy may still wait.
    rows = [torch.full((999,), i).pin_memory().to(device, non_blocking=True) for i in range(20)]
    late = torch.zeros(busy.shape).pin_memory().copy_(busy, non_blocking=True)
    assert late[::2].to(device).cpu().unique().tolist() == [30]
    assert torch.equal(torch.stack(rows).cpu(), torch.arange(20).unsqueeze(1).expand(20, 999))


def test_pinned_memory_is_used_again():
    torch.kernelry.empty_cache()
    addresses = {torch.empty(size).pin_memory().data_ptr() for size in range(9000, 16000, 700)}
    assert len(addresses) == 1


def test_pinned_memory_passes_no_error_on_to_its_next_tensor(device):
    if kernelry.torch.devices()[device.index].backend == "cpu":
        pytest.skip("the CPU raises an error at once")
    torch.kernelry.empty_cache()
    x, index = torch.ones(4, device=device), torch.tensor([9], device=device)
    address = torch.ones(1).pin_memory().copy_(x[index], non_blocking=True).data_ptr()
    # It comes again once its copy is done.
    while (pinned := torch.ones(1).pin_memory()).data_ptr() != address:
        time.sleep(0.01)
    pinned.to(device)
    with pytest.raises(IndexError):
        torch.kernelry.synchronize(device)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_data_loader_with_workers():
    loader = torch.utils.data.DataLoader(torch.arange(8.0), batch_size=4, num_workers=1, pin_memory=True)
    assert [(it.is_pinned(), it.to("kernelry").sum().item()) for it in loader] == [(True, 6), (True, 22)]
