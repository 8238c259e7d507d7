"""Tiles in a user's kernel, on whichever matrix unit each device has."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import kernelry as kr
from conformance.routes import is_hopper

HERE = Path(__file__).parent
TORCH = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "i8": torch.int8,
    "f8e4m3": torch.float8_e4m3fn,
    "f8e5m2": torch.float8_e5m2,
}


@functools.cache
def kernel(path, threads, **defines):
    return kr.Kernel((HERE / path).read_text(), workgroup_size=threads, defines=defines)


def whole_numbers(shape, dtype, seed=0):
    """Every unit multiplies these exactly."""
    generator = torch.Generator().manual_seed(seed)
    return torch.randint(-3, 4, shape, generator=generator).to(TORCH[dtype])


def on_host(x):
    return torch.from_dlpack(x.to("cpu")).double()


def inside_nans(x, device, order):
    """x as a view with NaN all around it, so that a read past an edge shows."""
    margin = 3 if order == "odd" else 16
    stored = x.T if order == "columns" else x
    rows, columns = stored.shape
    pitch = columns + 2 * margin if order == "odd" else (columns + 47) // 16 * 16
    whole = torch.full((rows + 2, pitch), torch.nan if x.is_floating_point() else 99).to(x.dtype)
    whole[1:-1, margin : margin + columns] = stored
    moved = kr.asarray(whole, device=device)
    view = moved[1:-1, margin : margin + columns]
    return (view.T if order == "columns" else view), moved


def multiply(device, dtype, sizes, orders=("rows", "rows", "rows"), threads=128, shift=0, **shape):
    """Checks the product, and tells whether tensor cores made it."""
    m, k, n = sizes
    a, b = whole_numbers((m, k), dtype), whole_numbers((k, n), dtype, 1)
    wide = {"i8": torch.int32, "f64": torch.float64}.get(dtype, torch.float32)
    views = [
        inside_nans(x, device, order)
        for x, order in zip((a, b, torch.zeros(m, n, dtype=wide)), orders, strict=True)
    ]
    (left, _), (right, _), (c, around) = views
    before = on_host(around).clone()
    flag = kr.asarray([False], device=device)
    shape = {"M": 64, "N": 32, "K": 32, "STAGES": 3} | shape
    groups = (-(-(m + shift) // shape["M"]), -(-(n + shift) // shape["N"]))
    kernel("matmul.kr", threads, **shape)(left, right, c, flag, shift, groups=groups)
    assert torch.equal(on_host(c), a.double() @ b.double())
    c[...] = 0
    assert torch.equal(on_host(around).nan_to_num(7), before.nan_to_num(7))
    return flag.item()


def unit_dtypes(device):
    """Those that the device is known to multiply on tensor cores."""
    if is_hopper("cuda", "opencl", "vulkan")(device):
        return {"f16", "bf16", "i8"} if device.backend == "vulkan" else set(TORCH)
    return {"f16"} if os.environ.get("KERNELRY_TEST_MATRICES") and device.backend == "vulkan" else set()


@pytest.fixture
def quick_compiler(device, pytestconfig):
    is_slow = device.backend != "cpu" and not device.properties["is_gpu"] and not unit_dtypes(device)
    if is_slow and not pytestconfig.getoption("all"):
        pytest.skip("this driver takes long to compile what cpu tests too: use --all")


@pytest.mark.parametrize("dtype", TORCH)
def test_each_dtype_is_multiplied(device, dtype, request):
    if dtype not in ("f16", "i8"):
        request.getfixturevalue("quick_compiler")
    on_tensor_cores = multiply(
        device, dtype, (80, 208, 48), ("rows", "columns", "rows"), K=16 if dtype == "f64" else 32
    )
    assert on_tensor_cores or dtype not in unit_dtypes(device)
    assert not on_tensor_cores or device.backend != "cpu"


@pytest.mark.parametrize(
    "orders", [("rows", "rows", "odd"), ("columns", "columns", "columns"), ("odd", "odd", "rows")]
)
@pytest.mark.parametrize("dtype", ["f16", "f32", "i8"])
def test_operands_have_any_order(device, dtype, orders, pytestconfig):
    if dtype != "f16" and not pytestconfig.getoption("all"):
        pytest.skip("each is another kernel: use --all")
    multiply(device, dtype, (80, 112, 48), orders)


@pytest.mark.parametrize("steps", [8, 32])
def test_f64_takes_its_steps_of_k_in_any_order(device, steps, quick_compiler):
    multiply(device, "f64", (80, 104, 48), K=steps)


@pytest.mark.parametrize("columns", [128, 160, 256])
def test_a_long_sum_of_8_bit_floats_keeps_its_low_bits(device, columns, quick_compiler):
    a, b = torch.ones(64, 8192), torch.ones(columns, 8192)
    a[:, :64] = b[:, :64] = 256
    c, flag = kr.empty((64, columns), "f32", device), kr.asarray([False], device=device)
    left, right = (kr.asarray(x.to(torch.float8_e4m3fn), device=device) for x in (a, b))
    kernel("matmul.kr", 128, M=64, N=columns, K=64, STAGES=3)(left, right.T, c, flag, 0, groups=1)
    assert torch.equal(on_host(c), a.double() @ b.double().T)
    assert flag.item() == ("f8e4m3" in unit_dtypes(device))


def test_the_cpu_compiles_a_large_tile(own_settings):
    messages = []
    kr.configure(log=messages.append, cache_max_bytes=0)
    multiply(kr.device("cpu"), "f32", (300, 70, 260), threads=256, M=256, N=256)
    assert not any("interprets" in message for message in messages)


@pytest.mark.parametrize("sizes", [(1, 1, 1), (17, 17, 17), (1, 1025, 17), (4097, 1, 1), (1, 0, 4097)])
def test_no_access_passes_an_edge(device, sizes):
    multiply(device, "f16", sizes, ("odd", "odd", "rows"))


def test_a_tile_starts_anywhere(device):
    multiply(device, "f16", (80, 208, 48), ("rows", "columns", "rows"), shift=3)


@pytest.mark.parametrize(
    ("threads", "shape"),
    [
        (32, {"M": 16, "N": 16, "K": 16, "STAGES": 1}),
        (96, {"M": 48, "N": 80, "K": 48, "STAGES": 2}),
        (256, {"M": 16, "N": 32, "K": 64, "STAGES": 8}),
        (128, {"M": 128, "N": 48, "K": 16, "STAGES": 2}),
        (128, {"KR_TENSOR_CORES": 1}),
        (20, {"M": 32}),
    ],
    ids=str,
)
def test_tiles_and_groups_have_any_shape(device, threads, shape, quick_compiler):
    if threads == 20 and unit_dtypes(device) == {"f16"}:
        pytest.skip("it takes no cooperative matrices")
    multiply(device, "f16", (144, 208, 96), threads=threads, **shape)


@pytest.mark.parametrize(("threads", "rows", "dtype"), [(128, 64, "f16"), (64, 16, "bf16")])
def test_attention_reads_like_its_mathematics(device, threads, rows, dtype):
    torch.manual_seed(0)
    q, k, v = (torch.randn(count, 32).to(TORCH[dtype]) for count in (70, 100, 100))
    y, peaks = kr.empty((70, 32), dtype, device), kr.empty((70, 1), "f32", device)
    attention = kernel("attention.kr", threads, ROWS=rows, KEYS=32, DIM=32)
    attention(*(kr.asarray(x, device=device) for x in (q, k, v)), y, peaks, groups=-(-70 // rows))
    scores = q.double() @ k.double().T
    torch.testing.assert_close(on_host(peaks), scores.amax(1, True), atol=1e-4, rtol=0)
    torch.testing.assert_close(
        on_host(y), scores.softmax(1) @ v.double(), atol=3e-2 if dtype == "bf16" else 4e-3, rtol=0
    )


def test_a_lambda_decodes_quantized_weights(device):
    x, start = whole_numbers((5, 96), "f16"), whole_numbers((5, 70), "f32")
    codes = torch.randint(16, (70, 96), generator=torch.Generator().manual_seed(2))
    scales = whole_numbers((70, 3), "f32") / 4
    y = kr.asarray(start.clone(), device=device)
    packed = (codes[:, 0::2] | codes[:, 1::2] << 4).to(torch.uint8)
    kernel("quantized.kr", 64)(
        *(kr.asarray(each, device=device) for each in (x, packed, scales)), y, groups=(1, 2)
    )
    assert torch.equal(
        on_host(y), start + x.double() @ ((codes - 8) * scales.repeat_interleave(32, 1)).double().T
    )


def test_the_example_is_right_and_short(device):
    path = "../../examples/tiles/matmul_relu.kr"
    assert len((HERE / path).read_text().splitlines()) <= 50
    a, b, bias = (whole_numbers(shape, "f16", len(shape)) / 4 for shape in [(130, 72), (72, 264), (264,)])
    c = kr.empty((130, 264), "f16", device)
    kernel(path, 256)(*(kr.asarray(x, device=device) for x in (a, b, bias)), c, groups=(2, 2))
    assert torch.equal(on_host(c), (a.double() @ b.double() + bias).relu().half().double())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tile<f32, 20, 16> t;", "multiples of 16"),
        ("shared tile<f16, 16, 8> t;", "multiples of 16"),
        ("shared tile<f16, 16, 16> t[9];", "1 to 8 stages"),
        ("shared tile<c32, 16, 16> t;", "holds numbers"),
        ("mma(sums, b, a);", r"sums\[M, N\], a\[M, K\] and b\[K, N\]"),
        ("mma(a, a, b);", "adds to a tile in registers"),
        ("mma(sums, a, sums);", "must be a shared tile"),
        ("mma(sums, 1, b);", "must be a tile"),
        ("shared tile<bf16, 32, 16> t; mma(sums, t, b);", "one dtype"),
        ("tile<f64, 32, 64> t; mma(t, a, b);", "operands widen to"),
        ("tile<f32, 16, 64> t; t = t + sums;", "different shapes"),
        ("rows<f32, 32> t = sums;", "different shapes"),
        ("auto t = a + a;", "does not apply"),
        ("auto t = map(a, exp);", "in registers"),
        ("auto t = map(sums, 1);", "a helper or a lambda"),
        ("load(a, flat, 0, 0);", "takes a view"),
        ("load(a, x[0], 0, 0);", "two dims"),
        ("load(a, flat, [](i32 i, i32 j, out index_t at) { return true; });", "the tile's dtype"),
        ("store(x, 0, 0, sums);", "'x' is 'in'"),
        ("store(a, sums);", "different shapes"),
        ("auto t = sums[0];", "cannot be indexed"),
    ],
)
def test_a_misuse_names_its_line(line, message):
    source = f"""kernel misuse(in f16 x[][], in f32 flat[]) {{
      shared tile<f16, 32, 16> a; shared tile<f16, 16, 64> b; tile<f32, 32, 64> sums;
      {line}
    }}"""
    with pytest.raises(kr.Error, match=f":3:[0-9]+: error: .*{message}"):
        kr.Kernel(source)(kr.empty((1, 8), "f16", "cpu"), kr.empty(1, "f32", "cpu"), groups=1)


def test_an_operand_in_registers_outlasts_a_loop_beside_a_preloaded_one(device):
    rows = 64 if device.properties["shared_memory"] > 32768 else 32
    chain = kr.Kernel(
        f"const i32 M = {rows};"
        """kernel chain(in f16 a[][], in f16 b[][], in f16 flat[], out f32 c[][]) {
          shared tile<f16, M, 32> early;
          shared tile<f16, 32, 64> left[2], right[2];
          preload(early, flat, [](i32 row, i32 column, out index_t at) {
            at = 64 * row + column;
            return row < M - 4;
          });
          tile<f32, M, 64> held, sums;
          load(held, a, 0, 0);
          pipeline(b.sizes[0] / 32, left, right,
                   [&](index_t step, inout auto x, inout auto y) {
                     load(x, b, step * 32, 0), load(y, b, step * 32, 0);
                   },
                   [&](index_t step, auto x, auto y) {
                     tile<f32, M, 32> products;
                     mma(products, held, transposed(x));
                     mma(sums, products, y);
                     mma(sums, early, y);
                   });
          store(c, 0, 0, sums);
        }""",
        workgroup_size=128,
    )
    a, b = whole_numbers((rows, 64), "f16"), whole_numbers((192, 64), "f16", 1)
    c = kr.empty((rows, 64), "f32", device)
    chain(*(kr.asarray(x, device=device) for x in (a, b, a)), c, groups=1)
    a, b = a.double(), b.double()
    assert torch.equal(
        on_host(c), a @ b.T @ b + (a[:, :32] * (torch.arange(rows) < rows - 4)[:, None]) @ sum(b.split(32))
    )


def test_a_view_has_its_tensors_sizes_and_strides(device):
    gather = kr.Kernel(
        """kernel gather(in f32 x[][][], out f32 y[][]) {
          const index_t i = global_id(0);
          if (i < y.sizes[0]) y[i][1] = x[1][i][x.sizes[2] - 1] + x.strides[0];
        }"""
    )
    x = torch.arange(24.0).reshape(2, 3, 4)
    y = kr.asarray(torch.zeros(2, 4), device=device)
    gather(kr.asarray(x, device=device).permute((0, 2, 1)), y.T, items=4)
    assert y.tolist() == [[0] * 4, (x[1, 2] + 12).tolist()]
    with pytest.raises(kr.Error, match="'x' takes a tensor of 3 dims"):
        gather(y, y, items=1)


def test_the_manual_shows_the_example_that_its_program_runs():
    example = HERE / "../../examples/tiles/matmul_relu.kr"
    assert example.read_text() in (HERE / "../../docs/tiles.md").read_text()
    command = [sys.executable, example.with_suffix(".py"), "--device", "cpu", "--size", "70"]
    assert "TFLOP/s" in subprocess.run(command, check=True, capture_output=True, text=True).stdout
