"""GGUF files as the gguf package writes them, and sharded safetensors."""

import json
import struct
import subprocess
import sys

import gguf
import numpy as np
import pytest

import kernelry as kr

TYPES = gguf.GGMLQuantizationType
WEIGHTS = np.random.default_rng(0).normal(size=(3, 256)).astype("f4")


def write(path, tensors, add_keys=lambda writer: None, **options):
    writer = gguf.GGUFWriter(path, "test", **options)
    add_keys(writer)
    for name, (values, kind) in tensors.items():
        writer.add_tensor(name, values, raw_dtype=kind)
    (
        writer.write_header_to_file(),
        writer.write_kv_data_to_file(),
        writer.write_tensors_to_file(),
        writer.close(),
    )
    return path


def packed(kind):
    return gguf.quantize(WEIGHTS, kind), kind


def test_tensors_and_metadata_load(tmp_path, device):
    def add_keys(writer):
        writer.add_custom_alignment(256)
        writer.add_uint64("large", 2**64 - 1), writer.add_int8("small", -3), writer.add_bool("flag", True)
        (
            writer.add_float64("real", 0.1),
            writer.add_array("texts", ["é", "a\0b"]),
            writer.add_array("rows", [[1], [2, 3]]),
        )
        writer.add_key_value("bytes", b"\xff", gguf.GGUFValueType.STRING)

    plain = {dtype: (WEIGHTS.astype(dtype), None) for dtype in ("f2", "f4", "f8", "i1", "i2", "i4", "i8")}
    loaded = kr.load(
        write(tmp_path / "é.GGUF", {**plain, "bf16": packed(TYPES.BF16), "w": packed(TYPES.Q5_0)}, add_keys),
        device,
    )
    assert loaded.metadata == {
        "general.architecture": "test",
        "general.alignment": 256,
        "large": 2**64 - 1,
        "small": -3,
        "flag": True,
        "real": 0.1,
        "texts": ["é", "a\0b"],
        "rows": [[1], [2, 3]],
        "bytes": "\udcff",
    }
    for name, (values, _) in plain.items():
        assert loaded[name].dtype == values.dtype and np.array_equal(loaded[name].numpy(), values)
    assert np.array_equal(loaded["bf16"].numpy(), gguf.dequantize(*packed(TYPES.BF16)))
    w = loaded["w"]
    assert (w.format, w.shape, w.device) == ("q5_0", (3, 256), device)
    assert np.array_equal(w.blocks.numpy(), packed(TYPES.Q5_0)[0])


def test_an_unknown_type_names_itself_and_lets_the_rest_load(tmp_path):
    path = write(tmp_path / "x.gguf", {"odd": packed(TYPES.Q4_1), "w": packed(TYPES.Q8_0)})
    with pytest.warns(UserWarning, match="Q4_1"):
        loaded = kr.load(path)
    assert list(loaded) == ["w"] and loaded.unsupported == {"odd": "Q4_1"}
    with pytest.raises(kr.Error, match="'odd' is Q4_1"):
        loaded["odd"]


def test_a_split_model_opens_by_its_first_part(tmp_path):
    write(tmp_path / "x.gguf", {name: (WEIGHTS, None) for name in "abc"}, split_max_tensors=2)
    first, second = sorted(tmp_path.iterdir())
    assert sorted(kr.load(first)) == ["a", "b", "c"]
    with pytest.raises(kr.Error, match="open the first"):
        kr.load(second)
    second.unlink()
    with pytest.raises(kr.Error, match=second.name):
        kr.load(first)


def test_a_file_is_not_held_twice(tmp_path):
    path = write(tmp_path / "x.gguf", {"w": (np.ones((4096, 34 * 1024), "u1"), TYPES.Q8_0)})
    program = """import re, sys, kernelry as kr
def peak(): return int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) << 10
kr.empty(1, "u8", "cpu"); before = peak(); kr.load(sys.argv[1]); print(peak() - before)"""
    assert (
        0.9 < int(subprocess.check_output([sys.executable, "-c", program, path])) / path.stat().st_size < 1.1
    )


def text(value):
    return struct.pack("<Q", len(value)) + value


def header(tensors, keys, version=3):
    return b"GGUF" + struct.pack("<IQQ", version, tensors, keys)


def entry(name, sizes, kind=0, offset=0):
    return text(name) + struct.pack(f"<I{len(sizes)}QIQ", len(sizes), *sizes, kind, offset)


BAD_FILES = {
    "is not a GGUF file": b"version https://git-lfs",
    "has version 1": header(0, 0, 1),
    "big-endian": header(0, 0, 3 << 24),
    "claims 1152921504606846976 tensors": header(1 << 60, 0),
    "claims 4096 keys": header(0, 4096),
    "a key": header(0, 1) + struct.pack("<Q", 1 << 40),
    "claims 1099511627776 items": header(0, 1) + text(b"k") + struct.pack("<IIQ", 9, 0, 1 << 40),
    "nested more than 8": header(0, 1) + text(b"k") + struct.pack("<I", 9) + struct.pack("<IQ", 9, 1) * 20,
    "type 13": header(0, 1) + text(b"k") + struct.pack("<I", 13),
    "the key 'k' twice": header(0, 2) + 2 * (text(b"k") + struct.pack("<IB", 0, 1)),
    "general.alignment": header(0, 1) + text(b"general.alignment") + struct.pack("<II", 4, 0),
    "whole blocks of q4_0": header(1, 0) + entry(b"w", [33], 2),
    "takes 4398046511104 bytes": header(1, 0) + entry(b"w", [1 << 20, 1 << 20]),
    "from byte 18446744073709551584": header(1, 0) + entry(b"w", [8], 0, 2**64 - 32),
    "overlaps another": header(2, 0) + entry(b"a", [16]) + entry(b"b", [8], 0, 32),
    "has 9 dims": header(1, 0) + entry(b"w", [1] * 9),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_header_is_refused(tmp_path, message):
    (tmp_path / "x.gguf").write_bytes(BAD_FILES[message] + bytes(200))
    with pytest.raises(kr.Error, match=message) as caught:
        kr.load(tmp_path / "x.gguf")
    assert caught.value.code == "bad_file"


def index_of(folder, weight_map, encoding="utf-8"):
    kr.save(folder / "1.safetensors", {"a": WEIGHTS, "b": WEIGHTS[0]}, {"format": "pt"})
    kr.save(folder / "2.safetensors", {"c": WEIGHTS[1]})
    path = folder / "model.safetensors.index.json"
    path.write_text(
        json.dumps({"metadata": {}, "weight_map": weight_map}, indent=1), encoding, newline="\r\n"
    )
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_shards_load_as_one_file(tmp_path, encoding):
    loaded = kr.load(
        index_of(tmp_path, {"a": "1.safetensors", "b": "1.safetensors", "c": "2.safetensors"}, encoding)
    )
    assert sorted(loaded) == ["a", "b", "c"] and loaded.metadata == {"format": "pt"}
    assert np.array_equal(loaded["c"].numpy(), WEIGHTS[1])


@pytest.mark.parametrize(
    ("weight_map", "message"),
    [
        ({"a": "2.safetensors"}, "has no tensor 'a'"),
        ({"a": "3.safetensors"}, "3.safetensors: cannot be read"),
        ({"a": "../1.safetensors"}, "in the index's folder"),
        ({"a": "/1.safetensors"}, "in the index's folder"),
        ({"a": 1}, "is not the index"),
    ],
)
def test_a_bad_index_is_refused(tmp_path, weight_map, message):
    with pytest.raises(kr.Error, match=message):
        kr.load(index_of(tmp_path, weight_map))
