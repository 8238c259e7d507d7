import numpy as np
import pytest

import kernelry as kr

SAXPY = """
kernel saxpy(in T x[], inout T y[], real a, index_t n) {
  index_t i = global_id(0);
  if (i < n) y[i] = a * x[i] + y[i] * SIGN;
}
"""

NATIVE = {
    "cuda": 'extern "C" __global__ void fill(int* y, int value) { y[threadIdx.x] = value; }',
    "hip": 'extern "C" __global__ void fill(int* y, int value) { y[threadIdx.x] = value; }',
    "opencl": "__kernel void fill(__global int* y, int value) { y[get_global_id(0)] = value; }",
    "glsl": """#version 450
        layout(local_size_x = 4) in;
        layout(binding = 0) buffer Y { int y[]; };
        layout(push_constant) uniform P { int value; };
        void main() { y[gl_GlobalInvocationID.x] = value; }""",
}


@pytest.mark.parametrize("dtype", ["f32", "bf16", "i32"])
def test_a_portable_kernel_follows_its_arguments(dtype, device):
    saxpy = kr.Kernel(SAXPY, workgroup_size=64, defines={"SIGN": -1})
    x, y = (kr.asarray(values, dtype, device) for values in ([1, 2, 3], [10, 20, 30]))
    saxpy(x, y, 2, 3, items=3)
    compiled = kr.stats()["compilations"]
    saxpy(x, y, np.int64(2), 2, groups=1)
    assert kr.stats()["compilations"] == compiled
    assert y.tolist() == [10, 20, -24]


def test_optional_and_auto_buffers(device):
    kernel = kr.Kernel(
        """kernel add(in optional T bias[], in auto x[], out T y[]) {
          y[0] = x[0] + (is_present(bias) ? bias[0] : 0);
        }""",
        1,
    )
    y = kr.empty(1, "f16", device)
    kernel(None, kr.asarray([3], "i8", device), y, groups=1)
    assert y.tolist() == [3]
    kernel(kr.asarray([0.5], "f16", device), kr.asarray([2], "f32", device), y, groups=1)
    assert y.tolist() == [2.5]


def test_structs_axes_and_headers(device):
    kernel = kr.Kernel(
        """#include "box.kr"
        kernel other() {}
        kernel grid(in u8 unused[], out T y[], Box box, c32 z) {
          y[global_id(1) * 2 + global_id(0)] = box.sizes[global_id(1)] * box.scale + z.im;
        }""",
        (2, 1),
        entry="grid",
        headers={"box.kr": "struct Box { index_t sizes[2]; f32 scale; };"},
    )
    y = kr.empty((2, 2), "f16", device)
    kernel(kr.empty(1, "u8", device), y, {"sizes": [2, 6], "scale": 0.5}, 10j, items=(2, 2))
    assert y.tolist() == [[11, 11], [13, 13]]


def test_only_the_first_thread_of_a_scan_gets_the_value_for_nothing(device):
    source = """#include <kernelry/prefix.kr>
    kernel scan(out i32 y[]) { y[local_id(0)] = scan_before(i32(local_id(0)) - 200, max, -1, WIDTH); }"""
    y = kr.empty((128,), "i32", device)
    kr.Kernel(source, workgroup_size=128, defines={"WIDTH": 64})(y, groups=1)
    assert y.tolist() == [-1 if i % 64 == 0 else i - 201 for i in range(128)]
    with pytest.raises(kr.Error, match="power of two"):
        kr.Kernel(source, workgroup_size=48, defines={"WIDTH": 12})(y, groups=1)


def test_a_native_kernel(device):
    language = {"vulkan": "glsl", "cpu": "opencl"}.get(device.backend, device.backend)
    entry = "" if language == "glsl" else "fill"
    fill = kr.Kernel(NATIVE[language], 4, language=language, entry=entry, parameters="out i32 y[], i32 value")
    y = kr.asarray([0] * 6, "i32", device)
    if device.backend == "cpu":
        with pytest.raises(kr.Error, check=lambda error: error.code == "backend_not_supported"):
            fill(y, 7, groups=1)
    else:
        fill(y[1:5], 7, groups=1)
        assert y.tolist() == [0, 7, 7, 7, 7, 0]


def test_numpy_arrays_are_arguments():
    y = np.ones(3, np.float32)
    kr.Kernel(SAXPY, defines={"SIGN": 1})(np.arange(3, dtype=np.float32), y, 2.0, 3, items=3)
    assert y.tolist() == [1, 3, 5]


def test_numpy_scalars_are_numbers():
    source = "kernel k(out f32 y[], c32 z, bool flag) { y[0] = z.im + flag * 10 + FLAG * 100; }"
    y = np.zeros(1, np.float32)
    kr.Kernel(source, defines={"FLAG": np.True_})(y, np.complex64(2j), np.True_, items=1)
    assert kr.sum(y, keepdim=np.True_).tolist() == [112]


def test_arguments_are_checked(device):
    saxpy = kr.Kernel(SAXPY, defines={"SIGN": 1})
    x = kr.asarray([1.0, 2.0, 3.0, 4.0], device=device)
    for arguments, match in [
        ((x, x, 2.0), "4 arguments"),
        ((x, x.astype("f16"), 2.0, 4), "f16"),
        ((x, x, 2.0, 0.5), "0.5"),
        ((x, 1.0, 2.0, 4), "tensor"),
    ]:
        with pytest.raises(kr.Error, match=match):
            saxpy(*arguments, items=4)
    with pytest.raises(TypeError, match="argument 3"):
        saxpy(x, x, "2", 4, items=4)
    with pytest.raises(TypeError, match="items= or groups="):
        saxpy(x, x, 2.0, 4)
    with pytest.raises(kr.Error, match="saxpy.kr:4:39: error: 'SIGN' is not declared"):
        kr.Kernel(SAXPY, name="saxpy.kr")(x, x, 2.0, 4, items=4)
