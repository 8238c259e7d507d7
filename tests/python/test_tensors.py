import copy
import inspect
import operator
import pickle

import numpy as np
import pytest
import torch

import kernelry as kr

VALUES = np.arange(1, 25, dtype=np.float32).reshape(2, 3, 4)


def raises(code, match=None):
    return pytest.raises(kr.Error, match=match, check=lambda error: error.code == code)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([1.5, 2], "f32"),
        ([[1, 2]], "i64"),
        (True, "bool"),
        ([1j], "c32"),
        (np.float64(2), "f64"),
        (np.array([-3], np.int8), "i8"),
        (np.array([3], np.uint64), "u64"),
        (np.array([3], ">f4"), "f32"),
        (np.zeros(3, "u1, f4")["f1"], "f32"),
        (np.zeros((0, 3), np.float16), "f16"),
    ],
)
def test_asarray_takes_what_people_have(values, dtype, device):
    x = kr.asarray(values, device=device)
    assert (x.dtype, x.device, x.shape) == (dtype, device, np.shape(values))
    np.testing.assert_array_equal(x.numpy(), values)


def test_dtypes_have_other_libraries_names():
    for dtype in ["f64", "float64", np.float64, np.dtype("f8"), torch.float64]:
        assert kr.asarray([0.1], dtype).item() == 0.1
    assert kr.asarray([1.01]).astype(torch.bfloat16).numpy().tolist() == [1.0078125]


@pytest.mark.parametrize(
    "key",
    [
        1,
        -1,
        (0, 2, 3),
        np.s_[:, 1:],
        np.s_[..., ::-2],
        np.s_[None, 1, :, None],
        np.s_[5:],
        np.s_[:, 2:0:-1, np.int64(1)],
    ],
)
def test_indexing_is_numpys(key, device):
    x, expected = kr.asarray(VALUES.copy(), device=device), VALUES.copy()
    np.testing.assert_array_equal(x[key].numpy(), expected[key], strict=True)
    x[key] = expected[key] = -1
    np.testing.assert_array_equal(x.numpy(), expected)
    x[key] = expected[key] = VALUES[key] * 2
    np.testing.assert_array_equal(x.numpy(), expected)


def test_an_overlapping_assignment_reads_first(device):
    x = kr.asarray([0, 1, 2, 3], device=device)
    x[1:] = x[:-1]
    assert x.tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "pow", "eq", "ne", "lt", "le", "gt", "ge"])
def test_operators_take_tensors_and_numbers(name, device):
    apply, values = getattr(operator, name), VALUES / 4
    x = kr.asarray(values, device=device)
    for ours, theirs in [
        ((x, x[0, 0]), (values, values[0, 0])),
        ((x, 2), (values, 2)),
        ((np.float32(1.5), x), (1.5, values)),
    ]:
        np.testing.assert_allclose(apply(*ours).numpy(), apply(*theirs), rtol=1e-6)


def test_the_other_operators():
    x = kr.asarray(VALUES.copy())
    np.testing.assert_array_equal(x @ x[0].T, VALUES @ VALUES[0].T)
    np.testing.assert_array_equal(abs(-x), VALUES)
    view = x[0]
    view += 1
    assert x[0, 0, 0].item() == 2
    assert (kr.asarray([0, 255], "u8") < 256).tolist() == [True, True]
    assert (kr.asarray([0, 1]) > 0.5).tolist() == [False, True]
    assert [len(row) for row in x] == [3, 3]
    assert (x == None) is False  # noqa: E711


def test_views_share_memory():
    x = kr.asarray(VALUES.copy())
    assert x.reshape(-1, 4).shape == x.reshape((6, 4)).shape == (6, 4)
    assert x.permute(2, 0, 1).strides == (1, 12, 4)
    assert x[0, 0].expand(2, 4).strides == (0, 1)
    assert x.T.contiguous().is_contiguous()
    x.reshape(-1)[5] = 0
    assert x.numpy()[0, 1, 1] == 0


def test_repr_and_copies():
    x = kr.asarray([[1.0, 2.5]], "bf16")
    assert repr(x) == "Tensor([[1. , 2.5]], shape=(1, 2), dtype='bf16', device='cpu')"
    assert repr(pickle.loads(pickle.dumps(x))) == repr(copy.deepcopy(x)) == repr(x)


def test_equal_queues_hash_alike(device):
    assert len({device.queue, device.queue, kr.Queue(device)}) == 2
    with kr.Graph(device):
        assert len({device.queue, device.queue}) == 1


def test_out_is_returned_and_filled(device):
    x = kr.asarray(VALUES, device=device)
    out, mean = kr.empty(x.shape, device=device), kr.empty((2, 3), device=device)
    assert kr.add(x, x, out=out) is out
    np.testing.assert_array_equal(out, VALUES * 2)
    assert kr.layer_norm(x, x[0, 0], out=(None, mean, None))[1] is mean
    np.testing.assert_array_equal(mean, VALUES.mean(-1))


def test_operators_describe_themselves():
    assert str(inspect.signature(kr.layer_norm)) == "(x, w, b=None, /, *, eps=1e-05, out=None)"
    for declared in kr.operators():
        if "." not in declared["name"]:  # Other tests declare their own.
            assert declared["help"] in getattr(kr.ops, declared["name"]).__doc__


def test_files(tmp_path, device):
    x = kr.asarray(VALUES, device=device)
    kr.save(tmp_path / "x.npy", x.T)
    np.testing.assert_array_equal(np.load(tmp_path / "x.npy"), VALUES.T)
    assert kr.load(tmp_path / "x.npy", device).device == device
    kr.save(str(tmp_path / "all.safetensors"), {"x": x, "half": x.astype("bf16")})
    assert kr.load(tmp_path / "all.safetensors")["half"].tolist() == VALUES.tolist()
    with raises("bad_file", "absent.npy"):
        kr.load(tmp_path / "absent.npy")


@pytest.mark.parametrize(
    ("code", "match", "action"),
    [
        ("invalid_argument", "add: ", lambda x: x + x[:, :2]),
        ("invalid_argument", "cast", lambda x: x.astype("u64") + x.astype("i8")),
        ("invalid_argument", "1j is complex", lambda x: x.__setitem__(0, np.complex64(1j))),
        ("unsupported_dtype", "'f33' is not a dtype", lambda x: x.astype("f33")),
        ("unsupported_dtype", "<U1", lambda x: kr.asarray(["a"])),
        ("invalid_argument", "asarray: ", lambda x: kr.asarray([[1], [1, 2]])),
        ("index_out_of_range", "index 2", lambda x: x[2]),
        ("invalid_argument", "too many indices", lambda x: x[0, 0, 0, 0]),
        ("invalid_argument", "24 elements", lambda x: bool(x)),
        ("invalid_argument", "the most is 8", lambda x: kr.empty((1,) * 9)),
        ("invalid_argument", "64 bits", lambda x: kr.sum(x, dim=2**70)),
        ("out_of_memory", "cannot hold", lambda x: kr.empty(2**50, device="cpu")),
        ("invalid_argument", "tpu", lambda x: kr.device("tpu")),
    ],
)
def test_bad_values_raise_error(code, match, action):
    with raises(code, match):
        action(kr.asarray(VALUES))


@pytest.mark.parametrize(
    ("match", "action"),
    [
        ("add: b must be a tensor, not int", lambda x: kr.add(x, 1)),
        ("add: it takes tensors by position", lambda x: kr.add(x)),
        ("softmax: it has no keyword 'axis'", lambda x: kr.softmax(x, axis=0)),
        ("dim must be an integer, not float", lambda x: kr.softmax(x, dim=0.5)),
        ("value must be a number", lambda x: kr.add_scalar(x, value=np.complex64(1j))),
        ("out must be a tuple", lambda x: kr.layer_norm(x, x[0, 0], out=x)),
        ("unsupported operand", lambda x: x + "1"),
        ("a float cannot index", lambda x: x[0.5]),
        ("not NoneType", lambda x: kr.asarray(None)),
        ("no constructor", lambda x: kr.Tensor()),
        ("must be a tensor", lambda x: kr.relu(kr.Tensor.__new__(kr.Tensor))),
        ("no setting 'fast'", lambda x: kr.configure(fast=True)),
    ],
)
@pytest.mark.filterwarnings("ignore:nanobind")
def test_bad_types_raise_type_error(match, action):
    with pytest.raises(TypeError, match=match):
        action(kr.asarray(VALUES))
