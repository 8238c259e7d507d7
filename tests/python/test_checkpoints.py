"""Loading and saving a checkpoint changes nothing."""

import json
import struct

import pytest
import safetensors
import safetensors.torch
import torch

import kernelry as kr

DTYPES = {
    **{"bool": torch.bool, "u8": torch.uint8, "i8": torch.int8, "u16": torch.uint16, "i16": torch.int16},
    **{"u32": torch.uint32, "i32": torch.int32, "u64": torch.uint64, "i64": torch.int64},
    **{"f8e4m3": torch.float8_e4m3fn, "f8e5m2": torch.float8_e5m2, "f16": torch.float16},
    **{"bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64},
}
METADATA = {"format": "pt", "é": "ü\n"}


def every_byte(dtype):
    values = torch.arange(255, -1, -1, dtype=torch.uint8)
    return values % 2 == 0 if dtype == torch.bool else values.view(dtype).reshape(2, -1)


def contents(path):
    data = path.read_bytes()
    start = 8 + struct.unpack("<Q", data[:8])[0]
    header = json.loads(data[8:start])
    return header.pop("__metadata__", None), {
        name: (each["dtype"], each["shape"], data[start:][slice(*each["data_offsets"])])
        for name, each in header.items()
    }


@pytest.fixture
def checkpoint(tmp_path):
    path = tmp_path / "model.safetensors"
    safetensors.torch.save_file({name: every_byte(dtype) for name, dtype in DTYPES.items()}, path, METADATA)
    return path


def test_every_dtype_and_the_metadata_are_kept(checkpoint, device):
    before = contents(checkpoint)
    loaded = kr.load(checkpoint, device)
    assert {name: tensor.dtype for name, tensor in loaded.items()} == {name: name for name in DTYPES}
    assert loaded.metadata == METADATA
    for tensors in (loaded, loaded.copy(), loaded | {}):
        kr.save(checkpoint, tensors)
        assert contents(checkpoint) == before
    assert safetensors.safe_open(checkpoint, "pt").metadata() == METADATA


def test_other_metadata_can_be_given(checkpoint):
    kr.save(checkpoint, kr.load(checkpoint), metadata={"step": "7"})
    assert contents(checkpoint)[0] == {"step": "7"}
    with pytest.raises(TypeError, match="must be str"):
        kr.save(checkpoint, {}, metadata={"step": 7})


@pytest.mark.parametrize(("elements", "count"), [("F8_E8M0", 3), ("F4", 6), ("F6_E2M3", 4)])
def test_elements_that_no_dtype_holds_are_kept(elements, count, tmp_path):
    header = json.dumps(
        {
            "w": {"dtype": "I8", "shape": [1], "data_offsets": [0, 1]},
            "scales": {"dtype": elements, "shape": [count], "data_offsets": [1, 4]},
        }
    ).encode()
    path = tmp_path / "model.safetensors"
    path.write_bytes(struct.pack("<Q", len(header)) + header + b"\xffabc")
    before = contents(path)
    with pytest.warns(UserWarning, match=elements):
        loaded = kr.load(path)
    assert {name: tensor.tolist() for name, tensor in loaded.items()} == {"w": [-1]}
    kr.save(path, loaded)
    assert contents(path) == before


@pytest.mark.parametrize("name", DTYPES)
def test_every_dtype_crosses_dlpack_bit_for_bit(name, device):
    source = every_byte(DTYPES[name])
    x = kr.asarray(source)
    assert x.dtype == name and torch.from_dlpack(x).data_ptr() == source.data_ptr()
    back = torch.from_dlpack(x.to(device).T.contiguous().T.to("cpu")).contiguous()
    assert back.dtype == source.dtype
    assert torch.equal(back.view(torch.uint8), source.view(torch.uint8))


@pytest.mark.parametrize("name", ["f8e4m3", "f8e5m2"])
def test_8_bit_floats_read_as_pytorchs(name, device):
    source = every_byte(DTYPES[name])
    values = torch.from_numpy(kr.asarray(source, device=device).numpy())
    torch.testing.assert_close(values, source.float(), rtol=0, atol=0, equal_nan=True)
