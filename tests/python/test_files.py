"""Files as people save them give the clean file's result."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest

import kernelry as kr

# What NumPy saves, and what it loads as.
DTYPES = {
    **{"?": "bool", "i1": "i8", "u1": "u8", "i2": "i16", "u2": "u16", "i4": "i32", "u4": "u32"},
    **{"i8": "i64", "u8": "u64", "f2": "f16", "f4": "f32", "f8": "f64", "c8": "c32", "c16": "c64"},
}


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "données d'été"
    path.mkdir()
    return path


def command(*arguments, status=0):
    environment = os.environ | {"KERNELRY_DEVICE": "cpu"}
    line = [sys.executable, "-m", "kernelry", *arguments]
    done = subprocess.run(line, capture_output=True, text=True, errors="replace", env=environment)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def sample(code):
    values = np.arange(24).reshape(2, 3, 4) % 7
    array = (values + 0.5j * values[::-1] if code.startswith("c") else values).astype(code)
    if array.dtype.kind in "iu":
        array[0, 1, :2] = np.iinfo(code).min, np.iinfo(code).max
    return array


def save(path, array, order="C", byte_order="<", version=None):
    with open(path, "wb") as file:
        stored = array.astype(array.dtype.newbyteorder(byte_order), order=order)
        np.lib.format.write_array(file, stored, version)
    return path


@pytest.mark.parametrize("code", DTYPES)
def test_every_form_of_npy_loads(code, folder):
    whole = sample(code)
    arrays = [whole, whole[0, 1], whole[1, 1, 1, ...], whole[:, :0], whole.reshape(2, 1, 3, 1, 2, 1, 2, 1)]
    for array, *form in itertools.product(arrays, "CF", "<>", [(1, 0), (2, 0), (3, 0)]):
        x = kr.load(save(folder / "ma série.npy", array, *form))
        assert (x.dtype, x.shape, x.tolist()) == (DTYPES[code], array.shape, array.tolist()), form


@pytest.mark.parametrize(("code", "version"), list(zip(DTYPES, itertools.cycle([1, 2, 3]), strict=False)))
def test_the_command_reads_them_too(code, version, folder):
    path = save(folder / "ma série.npy", sample(code), "F", ">", (version, 0))
    command("run", "cast", path, "--dtype", DTYPES[code], "-o", folder / "le résultat.npy")
    assert np.load(folder / "le résultat.npy").tolist() == sample(code).tolist()


def test_a_name_need_not_be_utf8(folder):
    path = folder / os.fsdecode(b"caf\xe9.safetensors")
    kr.save(path, {"poids é": np.array([-1.0, 2.0], "f4")})
    assert kr.load(path)["poids é"].tolist() == [-1, 2]
    assert command("run", "relu", f"{path}:poids é") == "y: f32 [2] 0 2\n"


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([{}, 1], object), "an object array"),
        (np.zeros(2, [("größe", "f4")]), "a structured array"),
        (np.array(["text"]), "which are '<U4'"),
        (np.array(["2020-01-01"], "M8[D]"), "which are '<M8[D]'"),
        (np.zeros([1] * 9), "9 dims, and the most is 8"),
    ],
    ids=["object", "structured", "text", "dates", "rank"],
)
def test_what_no_tensor_holds_is_refused(array, cause, folder):
    path, output = folder / "x.npy", folder / "y.npy"
    np.save(path, array)
    with pytest.raises(kr.Error, check=lambda error: error.code == "bad_file" and cause in str(error)):
        kr.load(path)
    output.write_text("old")
    assert cause in command("run", "relu", path, "-o", output, status=1)
    assert output.read_text() == "old"


HEADER = "#define VALUE(a) \\\n  (a + 1)  // 加一\n"
INCLUDE = '#include "en tête.h"\n/* naïve */\n'
KERNELS = {
    "portable": ("kr", INCLUDE + "kernel fill(out i32 y[]) { y[0] = VALUE(6); }  // ½\n"),
    "cuda": ("cu", INCLUDE + "__global__ void fill(int* y) { y[0] = VALUE(6); }  // ½\n"),
    "opencl": ("cl", INCLUDE + "__kernel void fill(__global int* y) { y[0] = VALUE(6); }  // ½\n"),
    "glsl": (
        "comp",
        f"#version 450\n{INCLUDE}layout(binding = 0) buffer Y {{ int y[]; }};\n"
        "void main() { y[0] = VALUE(6); }  // ½\n",
    ),
}
EDITORS = {
    "clean": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "latin1": lambda text: text.encode("latin1", "replace").replace(b"t\xeate", "tête".encode()),
}


@pytest.mark.parametrize("editor", ["crlf", "bom"])
def test_kernels_run(editor, device):
    own = {"vulkan": "glsl", "cpu": "portable"}.get(device.backend, device.backend)
    for language in {"portable", own}:
        fill = kr.Kernel(
            EDITORS[editor](KERNELS["cuda" if language == "hip" else language][1]).decode(),
            1,
            language=language,
            entry="" if language == "glsl" else "fill",
            parameters="" if language == "portable" else "out i32 y[]",
            headers={"en tête.h": EDITORS[editor](HEADER).decode()},
            name="déjà vu",
        )
        y = kr.asarray([0], "i32", device)
        fill(y, groups=1)
        assert y.tolist() == [7]


@pytest.mark.parametrize("language", KERNELS)
def test_the_command_takes_kernels(language, folder):
    ending, text = KERNELS[language]
    path = folder / f"déjà vu.{ending}"
    entry = [] if language == "glsl" else ["--entry", "fill"]
    native = ["--parameters", "out i32 y[]", "--workgroup-size", "1", *entry]
    results = {}
    for name, editor in EDITORS.items():
        (folder / "en tête.h").write_bytes(editor(HEADER))
        path.write_bytes(editor(text))
        if language == "portable":
            results[name] = command("emit", path, "--target", "cuda")
        else:
            results[name] = command("check", path, *native)
    assert results == dict.fromkeys(EDITORS, results["clean"])


def test_a_fault_has_the_same_place(folder):
    path = folder / "déjà vu.kr"
    for editor in EDITORS.values():
        path.write_bytes(editor("// naïve\nkernel k() { x = 1; }\n"))
        assert "déjà vu.kr:2:14: error: 'x' is not declared" in command("check", path, status=1)
    path.write_text("kernel k() {}", "utf-16")
    assert "save it as UTF-8" in command("check", path, status=1)
