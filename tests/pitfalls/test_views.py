"""Operators read views where they are, and work in place with no second tensor."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kernelry as kr

# No device could hold a copy of this many rows.
ROWS = 2**40


def scratch_bytes(call, device):
    def held():
        return kr.stats()["bytes_in_use"] + kr.stats()["bytes_pooled"]

    device.synchronize()
    device.trim_memory()
    before = held()
    call()
    return held() - before


def test_lookups_in_a_broadcast(device):
    x = kr.asarray([[1.0, 2, 3]], device=device).expand((ROWS, 3))
    at = kr.asarray([ROWS - 1, 0], device=device)
    assert kr.embedding(x, at).tolist() == kr.index_select(x, at).tolist() == [[1, 2, 3]] * 2
    assert kr.gather(x, at[None], dim=0).tolist() == [[1, 2]]
    pos = kr.asarray([[5.0, 0, 0]], device=device)
    assert kr.trilinear_interpolate(x[:, None, None], pos).tolist() == [[1, 2, 3]]


def test_extremes_of_a_broadcast(device):
    x = kr.asarray([[1], [5], [3]], "i32", device).expand((3, ROWS))
    assert kr.amax(x, dim=1).tolist() == [1, 5, 3] and kr.amin(x).item() == 1
    assert kr.argmax(x, dim=1).tolist() == [0] * 3
    assert kr.argmax(x[:, :4]).item() == 4


# Each takes a view [300, 256], and writes little or nothing else.
ON_VIEWS = {
    "topk": lambda x, at: kr.topk(x, k=1),
    "partial_sum": lambda x, at: kr.partial_sum(x),
    "index_copy": lambda x, at: kr.index_copy(x, at, kr.copy(x[:2]), out=x),
    "scatter": lambda x, at: kr.scatter(x, at[:, None], kr.copy(x[:2]), dim=0, out=x),
    "scatter_add": lambda x, at: kr.scatter_add(x, at[:, None], kr.copy(x[:2]), dim=0, out=x),
    "set_slice": lambda x, at: kr.set_slice(x, kr.copy(x[:2]), start=(9, 0), out=x),
}


@pytest.mark.parametrize("name", ON_VIEWS)
def test_a_view_is_not_packed(name, device):
    view, at = kr.normal(shape=(300, 512), seed=0, device=device)[:, ::2], kr.asarray([7, 3], device=device)
    packed = view.contiguous()
    ON_VIEWS[name](packed, at)
    assert scratch_bytes(lambda: ON_VIEWS[name](view, at), device) < view.size
    assert_array_equal(view, packed)


FAMILY = ["softmax", "log_softmax", "sparsemax", "spherical_softmax", "taylor_softmax"]


# Each takes two matrices, a row and the output for its first result.
IN_PLACE = {
    **{name: lambda x, y, w, out, name=name: getattr(kr, name)(x, out=out) for name in FAMILY},
    **{
        f"{name}_backward{order}": lambda x, y, w, out, name=name, step=step: getattr(kr, f"{name}_backward")(
            *(x, y)[::step], out=out
        )
        for name in [*FAMILY, "gumbel_softmax"]
        for order, step in [("", 1), (" over its second input", -1)]
    },
    "gumbel_softmax": lambda x, y, w, out: kr.gumbel_softmax(x, y, hard=True, out=(out, y)),
    "cross_entropy_backward": lambda x, y, w, out: kr.cross_entropy_backward(
        y[:, 0], x, kr.argmax(y, dim=1), out=out
    ),
    "layer_norm": lambda x, y, w, out: kr.layer_norm(x, w, out=(out, None, None)),
    "layer_norm_backward": lambda x, y, w, out: kr.layer_norm_backward(
        x, y, w, y[:, 0], kr.abs(y[:, 1]), out=(out, None, None)
    ),
    "rms_norm": lambda x, y, w, out: kr.rms_norm(x, w, out=out),
    "rms_norm_backward": lambda x, y, w, out: kr.rms_norm_backward(y, x, w, out=(out, None)),
    "cumsum": lambda x, y, w, out: kr.cumsum(x, out=out),
    "dropout": lambda x, y, w, out: kr.dropout(x, p=0.5, seed=1, out=out),
    "tril": lambda x, y, w, out: kr.tril(x, out=out),
}


@pytest.mark.parametrize("name", IN_PLACE)
def test_in_place_work_takes_no_more_memory(name, device):
    def run(is_in_place):
        x, y, out = (kr.normal(shape=(70, 1001), seed=seed, device=device) for seed in range(3))
        w, out, results = kr.copy(y[0]), x if is_in_place else out, []
        taken = scratch_bytes(lambda: results.append(IN_PLACE[name](x, y, w, out)), device)
        return taken, [each.numpy() for each in (results[0] if isinstance(results[0], tuple) else results)]

    (apart, expected), (in_place, actual) = run(False), run(True)
    assert in_place == apart
    for each, wanted in zip(actual, expected, strict=True):
        assert np.isfinite(wanted).all()
        assert_array_equal(each, wanted)
