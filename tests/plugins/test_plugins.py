"""A plugin stays until its process ends, so each test has a process of its own."""

import ctypes
import os
import struct
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import kernelry as kr

LIBRARIES = Path(os.environ.get("KERNELRY_PROGRAMS", "")).parent / "lib"
MYLIB = LIBRARIES / "libmylib.so"

pytestmark = pytest.mark.skipif(not MYLIB.exists(), reason="KERNELRY_PROGRAMS does not name a build's bin")


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


def run(code, **options):
    start = f"import pickle, pytest, kernelry as kr\nMYLIB = {str(MYLIB)!r}\n"
    finished = python("-c", start + textwrap.dedent(code), **options)
    assert (finished.returncode, finished.stderr) == (0, "")
    return finished.stdout


def refusal(path):
    with pytest.raises(kr.Error) as raised:
        kr.load_plugin(path)
    assert raised.value.code == "bad_file"
    assert str(path) in str(raised.value)
    return str(raised.value)


def is_loaded(path):
    return str(path.resolve()) in Path("/proc/self/maps").read_text()


def test_its_kernels_join_the_registry(device):
    run(f"""
        with pytest.raises(kr.Error, match="no kernel is registered as mylib_saxpy_f32"):
            kr.get_kernel("mylib_saxpy_f32")
        kr.load_plugin(MYLIB)
        saxpy = pickle.loads(pickle.dumps(kr.get_kernel("mylib_saxpy_f16")))
        x, y = kr.asarray([1, 2], "f16", "{device}"), kr.asarray([10, 20], "f16", "{device}")
        saxpy(x, y, 2.0, 2, items=2)
        assert y.tolist() == [12, 24]
        with pytest.raises(kr.Error, match="f32"):
            kr.get_kernel("mylib_saxpy_f32")(x, y, 2.0, 2, items=2)
    """)


def test_its_operators_are_as_the_built_in_ones(device):
    run(f"""
        import inspect, numpy as np, subprocess, sys
        kr.load_plugin(MYLIB)
        axpy = kr.find_operator("mylib.axpy")
        assert str(inspect.signature(axpy)) == "(x, y, /, *, alpha=1.0, out=None)"
        assert axpy.__doc__.startswith("alpha x + y.")
        assert pickle.loads(pickle.dumps(axpy)) is axpy
        sample = (np.arange(6.0).reshape(2, 3), np.ones(3), dict(alpha=2))
        reference = lambda x, y, alpha: alpha * x + y
        kr.check_operator(axpy, [sample], reference, devices=["{device}"], dtypes=["f32"])
        unpickle = "import pickle, sys; print(pickle.load(sys.stdin.buffer))"
        printed = subprocess.check_output([sys.executable, "-c", unpickle], input=pickle.dumps(axpy))
        assert printed == b"<operator mylib.axpy>\\n"
    """)


def test_the_c_abi_numbers_its_operators_after_the_others():
    run("""
        import ctypes
        library = ctypes.CDLL("libkernelry.so.0")
        def number_of(name):
            number = ctypes.c_size_t()
            return None if library.kr_operator_find(name, ctypes.byref(number)) else number.value
        softmax, count = number_of(b"softmax"), len(kr.operators())
        assert number_of(b"mylib.axpy") is None
        assert library.kr_load_plugin(MYLIB.encode()) == 0
        assert (number_of(b"softmax"), number_of(b"mylib.axpy")) == (softmax, count)
        assert kr.find_operator("mylib.axpy")(kr.asarray(1.0), kr.asarray(2.0)).item() == 3
    """)


def test_loading_it_again_does_nothing_and_a_bare_name_is_of_this_folder():
    run(
        "kr.load_plugin('libmylib.so'); kr.load_plugin(MYLIB); kr.get_kernel('mylib_saxpy_f32')",
        cwd=LIBRARIES,
    )


def test_a_name_that_is_taken_keeps_its_meaning():
    run(f"""
        kr.load_plugin(MYLIB)
        for _ in range(2):
            with pytest.raises(kr.Error, match="libtakes_names.so: .*mylib_saxpy_f32 is already.*'softmax'"):
                kr.load_plugin("{LIBRARIES}/libtakes_names.so")
        assert kr.find_operator("softmax")(kr.asarray([5.0])).item() == 1
        x = kr.asarray([1.0])
        kr.get_kernel("mylib_saxpy_f32")(x, x, 2.0, 1, items=1)
        assert x.item() == 3
        kr.get_kernel("takes_names_one_f32")
    """)


def test_another_abi_version_is_refused_before_it_runs(tmp_path):
    image = bytearray(MYLIB.read_bytes())
    struct.pack_into("=I", image, image.index(b"Kernelry\0\0\0\0") + 12, 999)
    newer = tmp_path / "libnewer.so"
    newer.write_bytes(image)
    assert "ABI version 999" in refusal(newer)
    assert not is_loaded(newer)


def test_one_that_links_the_static_library_is_refused_before_it_runs():
    assert "links the static library" in refusal(LIBRARIES / "liblinks_static.so")
    assert not is_loaded(LIBRARIES / "liblinks_static.so")


def test_other_files_are_refused(tmp_path):
    assert "No such file" in refusal(tmp_path / "libabsent.so")
    assert "not a regular file" in refusal(tmp_path)
    assert "not a 64-bit shared library" in refusal(Path(__file__))
    assert "not a Kernelry plugin" in refusal(Path(kr._core.__file__))
    (tmp_path / "libhalf.so").write_bytes(MYLIB.read_bytes()[:5000])
    assert "cut short" in refusal(tmp_path / "libhalf.so")


def test_one_that_needs_what_is_missing_is_refused(tmp_path):
    needy = tmp_path / "libneedy.so"
    needy.write_bytes(MYLIB.read_bytes().replace(b"11parse_dtype", b"11parse_other"))
    assert "cannot be loaded" in refusal(needy)


@pytest.mark.parametrize("command", [["-m", "kernelry"], None], ids=["python", "native"])
def test_the_command_takes_plugins(command):
    line = [sys.executable, *command] if command else [Path(kr.__file__).parent / "bin" / "kernelry"]
    output = subprocess.check_output([*line, "--plugin", MYLIB, "--plugin", MYLIB, "list"], text=True)
    assert "mylib_saxpy_f16" in output and "mylib.axpy(x, y, alpha=1) -> z" in output
    assert subprocess.check_output([*line, "--cmake-dir"], text=True) == f"{Path(kr.cmake_dir()).resolve()}\n"
    refused = subprocess.run([*line, "--plugin", "absent.so", "list"], capture_output=True, text=True)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert refused.stderr.startswith("kernelry: bad_file: absent.so")


def test_the_package_holds_what_a_build_needs():
    root = Path(kr.__file__).parent
    assert (Path(kr.cmake_dir()) / "KernelryConfig.cmake").exists()
    assert {"kernelry.hpp", "kernelry.h", "rows.kr"} <= {
        path.name for path in root.glob("include/kernelry/*")
    }
    library = ctypes.CDLL(root / "lib" / "libkernelry.so.0")
    assert library.kr_abi_version() >= 3
    # Another glslang in the process cannot meet ours.
    assert not hasattr(library, "_ZN7glslang17InitializeProcessEv")
