"""Tensors of more than 2^31 elements."""

import pytest
import torch

import kernelry as kr

ROWS, COLUMNS = 2**21 + 1, 1024
# The first row, and those on either side of elements 2^30 and 2^31.
CHECKED = [0, 2**20 - 1, 2**20, ROWS - 2, ROWS - 1]


def rows_of(x):
    return torch.stack([torch.from_dlpack(x[row].to("cpu")) for row in CHECKED])


def test_softmax_add_and_embedding(device, pytestconfig):
    if not pytestconfig.getoption("all") or not device.properties["is_gpu"]:
        pytest.skip("it needs --all and a real GPU")
    if device.properties["max_allocation"] < 2 * ROWS * COLUMNS or device.properties["memory"] < 2**34:
        pytest.skip("the device has too little memory")
    x = kr.normal(shape=(ROWS, COLUMNS), seed=1, dtype="f16", device=device)
    values = rows_of(x)
    assert len(values.unique(dim=0)) == len(CHECKED)
    torch.testing.assert_close(rows_of(kr.softmax(x)), values.double().softmax(-1).half())
    assert torch.equal(rows_of(kr.add(x, x)), 2 * values)
    assert torch.equal(rows_of(kr.add(x, x[-1])), values + values[-1])
    backwards = kr.arange(start=ROWS - 1, stop=-1, step=-1, dtype="i64", device=device)
    assert torch.equal(rows_of(kr.embedding(x, backwards)), rows_of(x[::-1]))
    del x
    device.trim_memory()
