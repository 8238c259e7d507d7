"""Reading and assigning through masks and index arrays, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kernelry as kr

VALUES = np.arange(3 * 4 * 5 * 2, dtype="f4").reshape(3, 4, 5, 2)


def drawn_key(random):
    """Integers, slices, arrays, masks, new dims and an ellipsis, in any mixture."""
    key, sizes = [], list(VALUES.shape)
    while sizes and random.random() < 0.85:
        size, kind = sizes[0], random.integers(9)
        taken = [1, 1, 1, 1, 1, min(2, len(sizes)), 0, 0, random.integers(len(sizes) + 1)][kind]
        if kind == 8 and any(each is ... for each in key):
            continue
        choices = [
            int(random.integers(-size, size)),
            slice(random.choice([None, 1, -2]), None, random.choice([1, -1, 2])),
            random.integers(-size, size, (2, 1), "i2"),
            random.integers(-size, size, random.choice([1, 3])).tolist(),
            random.permutation(size) < 3,
            (random.permutation(np.prod(sizes[:2])) < 3).reshape(sizes[:2]),
            None,
            bool(random.integers(4)),
            ...,
        ]
        key.append(choices[kind])
        sizes = sizes[taken:]
    return tuple(key)


def on(device, key):
    return tuple(kr.asarray(each, device=device) if isinstance(each, np.ndarray) else each for each in key)


def test_any_key_reads_and_assigns_as_in_numpy(device):
    random, compared = np.random.default_rng(0), 0
    for _ in range(400 if device.backend == "cpu" else 25):
        key, x = drawn_key(random), kr.asarray(VALUES.copy(), device=device)
        try:
            wanted = VALUES[key]
        except IndexError:
            with pytest.raises(IndexError):
                x[on(device, key)].numpy()
            continue
        if wanted.ndim + sum(isinstance(each, bool) for each in key) > 6:
            continue
        assert_array_equal(x[on(device, key)].numpy(), wanted, str(key), strict=True)
        changed, values = VALUES.copy(), -np.arange(wanted.size, dtype="f8").reshape(wanted.shape)
        changed[key] = values
        x[on(device, key)] = kr.asarray(values, device=device)
        assert_array_equal(x.numpy(), changed, str(key))
        compared += 1
    assert compared > 15


@pytest.mark.parametrize("bad", [[0, 4], [-5, 0], np.array([1, 2**64 - 1], "u8")])
def test_a_bad_index_is_an_error_and_changes_nothing(device, bad):
    x = kr.asarray(VALUES.copy(), device=device)
    with pytest.raises(IndexError):
        x[[0, 1], bad].numpy()
    with pytest.raises(IndexError):
        x[[0, 1], bad] = -1
        device.synchronize()
    assert_array_equal(x.numpy(), VALUES)


def test_other_keys_are_refused():
    x = kr.asarray(VALUES)
    for key, message in [
        ([0.5], "is f32"),
        (np.ones(4, bool), r"a mask of shape \[4\]"),
        (([0, 1], [0, 1, 2]), "do not broadcast"),
    ]:
        with pytest.raises(IndexError, match=message):
            x[key]
    with pytest.raises(IndexError):
        kr.index_select(x, kr.asarray([-1]))


def test_assignment_through_overlapping_views(device):
    wanted = np.arange(49, dtype="f4").reshape(7, 7)
    x = kr.asarray(wanted.copy(), device=device)
    for each in (wanted, x):
        mask = each % 3 == 0
        each[mask] = each[::-1][mask]
        each += each.T
        each[[1, 2, 3]] = each[:3]
        each.T[::2, [0, 6]] = each[0, :2]
        each[each > 60] = each[0, 1]
        each[[0, 0]] += 1
    assert_array_equal(x.numpy(), wanted)


def test_a_graph_records_a_masked_fill(device):
    x = kr.asarray([1.0, 5.0], device=device)
    with kr.Graph(device) as graph:
        x *= 2
        x[x > 8] = 0
    graph.replay()
    assert x.tolist() == [2, 0]
