"""What the benchmark times: a Kernelry operator beside PyTorch's way to do the same."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F

aten = torch.ops.aten
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Input:
    """Normal values, unless it holds indices below `indices`."""

    shape: Shape
    indices: int = 0
    dtype: Any = None
    seed: int = 0
    # The dims in memory, the slowest first, if they are not in order.
    order: Shape = ()


@dataclass(frozen=True)
class Case:
    name: str
    operator: str
    inputs: list[Input]
    theirs: Callable[..., Any]
    attributes: dict[str, Any] = field(default_factory=dict)
    # Derives the operator's inputs from random ones, as a backward pass needs.
    prepare: Callable[..., Any] = lambda *inputs: inputs


def case(
    name: str, shapes: list[Any], theirs: Callable[..., Any], prepare: Any = None, **attributes: Any
) -> Case:
    inputs = [each if isinstance(each, Input) else Input(each, seed=i) for i, each in enumerate(shapes)]
    return Case(name, name.split()[0], inputs, theirs, attributes, *([prepare] if prepare else []))


def label(shape: Shape) -> str:
    return str(list(shape)).replace(" ", "")


def with_statistics(dims: Shape) -> Callable[..., Any]:
    def prepare(g: Any, x: Any, w: Any) -> Any:
        var, mean = torch.var_mean(x.float(), dims, correction=0)
        return g, x, w, mean, var

    return prepare


def layer_norm_backward(g: Any, x: Any, w: Any, mean: Any, var: Any) -> Any:
    return aten.native_layer_norm_backward(
        g, x, w.shape, mean[:, None], (var[:, None] + 1e-5).rsqrt(), w, w, [True] * 3
    )


def batch_norm_backward(g: Any, x: Any, w: Any, mean: Any, var: Any) -> Any:
    return aten.native_batch_norm_backward(
        g, x, w, None, None, mean, (var + 1e-5).rsqrt(), True, 1e-5, [True] * 3
    )


def pooled(x: Any) -> Any:
    y, indices = F.max_pool2d(x, 3, 2, 1, return_indices=True)
    return y, indices


def memory_bound(
    x: Shape, rows: list[Shape], cube: Shape, image: Shape, small: Shape, table: Shape, count: int
) -> list[Case]:
    row, channels, size = x[1:], image[1:2], (2 * small[2], 2 * small[3])
    index = Input((count,), indices=table[0])
    m, i, s = label(x), label(image), label(small)

    def pool_backward(g: Any, indices: Any) -> Any:
        return aten.max_pool2d_with_indices_backward(
            g, g.new_empty(image), [3, 3], [2, 2], [1, 1], [1, 1], False, indices
        )

    return [
        case(f"add {m}", [x, x], torch.add),
        case(f"add {m}, a row", [x, row], torch.add),
        case(f"gelu {m}", [x], F.gelu),
        case(f"mish {m}", [x], F.mish),
        case(f"transpose {m}", [x], lambda a: a.T.contiguous()),
        case(f"sum {m}", [x], torch.sum),
        case(f"sum {m}, dim 0", [x], lambda a: a.sum(0), dim=0),
        case(f"var {m}, dim 1", [x], lambda a: a.var(1), dim=1),
        case(f"mv {m}", [x, row], torch.mv),
        *(case(f"softmax {label(shape)}", [shape], lambda a: a.softmax(-1)) for shape in [x, *rows]),
        case(f"softmax {label(cube)}, dim 1", [cube], lambda a: a.softmax(1), dim=1),
        case(
            f"softmax_backward {m}",
            [x, x],
            lambda g, y: aten._softmax_backward_data(g, y, -1, y.dtype),
            lambda g, a: (g, a.softmax(-1)),
        ),
        case(f"layer_norm {m}", [x, row, row], lambda a, w, b: F.layer_norm(a, row, w, b)),
        case(f"layer_norm_backward {m}", [x, x, row], layer_norm_backward, with_statistics((1,))),
        case(
            f"batch_norm {i}",
            [image, channels, channels],
            lambda a, w, b: F.batch_norm(a, None, None, w, b, True),
        ),
        case(
            f"batch_norm_backward {i}",
            [image, image, channels],
            batch_norm_backward,
            with_statistics((0, 2, 3)),
        ),
        case(
            f"max_pool2d {i}", [image], lambda a: F.max_pool2d(a, 3, 2, 1), kernel_size=3, stride=2, padding=1
        ),
        case(
            f"max_pool2d_backward {i}",
            [image],
            pool_backward,
            pooled,
            input_shape=image,
            kernel_size=3,
            stride=2,
            padding=1,
        ),
        case(f"avg_pool2d {i}", [image], lambda a: F.avg_pool2d(a, 2), kernel_size=2),
        case(
            f"depthwise_conv2d {i}",
            [image, (image[1], 1, 3, 3)],
            lambda a, w: F.conv2d(a, w, padding=1, groups=image[1]),
            padding=1,
        ),
        case(f"upsample_nearest2d {s}", [small], lambda a: F.interpolate(a, scale_factor=2), scale=2),
        case(
            f"upsample_bilinear2d {s}", [small], lambda a: F.interpolate(a, size, mode="bilinear"), size=size
        ),
        case(f"pixel_shuffle {i}", [image], lambda a: F.pixel_shuffle(a, 2), factor=2),
        case(f"pad {i}", [image], lambda a: F.pad(a, (1, 1, 1, 1)), pad=(1, 1, 1, 1)),
        case(f"embedding {label(table)}", [table, index], lambda w, at: F.embedding(at, w)),
        case(
            f"embedding_backward {label(table)}",
            [(count, table[1]), index],
            lambda g, at: aten.embedding_dense_backward(g, at, table[0], -1, False),
            num_embeddings=table[0],
        ),
    ]


def sparsemax(x: Any) -> Any:
    ordered = x.float().sort(descending=True).values
    threshold = ((ordered.cumsum(-1) - 1) / torch.arange(1, x.shape[-1] + 1, device=x.device)).amax(-1, True)
    return (x - threshold).clamp(min=0).to(x.dtype)


def taylor_softmax(x: Any) -> Any:
    terms = (1 + x + x * x / 2).clamp(min=1e-10)
    return terms / terms.sum(-1, keepdim=True)


def positional_encoding(x: Any) -> Any:
    angles = x.float()[..., None] * (math.pi * 2.0 ** torch.arange(10, device=x.device))
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1).to(x.dtype)


def volume_rendering(rgb: Any, density: Any, t: Any) -> Any:
    depth = density.clamp(min=0).float() * F.pad(t.diff().clamp(min=0), (0, 1), value=0.01)
    weights = -torch.expm1(-depth) * (depth - depth.cumsum(1)).exp()
    return (weights[..., None] * rgb).sum(1).to(rgb.dtype)


def trilinear(grid: Any, pos: Any) -> Any:
    places = (2 * pos.float().flip(-1) - 1)[None, None, None]
    volume = grid.float().permute(3, 0, 1, 2)[None]
    return F.grid_sample(volume, places, padding_mode="border", align_corners=True)[0, :, 0, 0].T.to(
        grid.dtype
    )


def other(shrink: int) -> list[Case]:
    x, volume, rays = (16384 // shrink, 4096), (32 // shrink, 32, 32, 56, 56), (262144 // shrink, 64)
    index, points = Input(x, indices=x[1]), (2097152 // shrink, 3)
    return [
        case("log_softmax", [x], lambda a: a.log_softmax(-1)),
        case("gumbel_softmax", [x, x], lambda a, noise: (a + noise).softmax(-1)),
        case("taylor_softmax", [x], taylor_softmax),
        case("sparsemax", [x], sparsemax),
        case("spherical_softmax", [x], lambda a: F.normalize(a, dim=-1, eps=1e-10).softmax(-1)),
        case("max_pool3d", [volume], lambda a: F.max_pool3d(a, 2), kernel_size=2),
        case("avg_pool3d", [volume], lambda a: F.avg_pool3d(a, 2), kernel_size=2),
        case("gather", [x, index], lambda a, at: a.gather(1, at), dim=1),
        case(
            "scatter",
            [x, x, x],
            lambda a, at, src: a.scatter(1, at, src),
            lambda a, keys, src: (a, keys.argsort(), src),
            dim=1,
        ),
        case("scatter_add", [x, index, x], lambda a, at, src: a.scatter_add(1, at, src), dim=1),
        case("positional_encoding", [points], positional_encoding, frequencies=10),
        case(
            "volume_rendering",
            [(*rays, 3), rays, rays],
            volume_rendering,
            lambda rgb, d, t: (rgb, d, t.sort().values),
        ),
        case(
            "trilinear_interpolate",
            [(128, 128, 128, 8), points],
            trilinear,
            lambda grid, p: (grid, p.sigmoid()),
            normalized=True,
        ),
    ]


def compute_bound(shrink: int, less: int = 0) -> list[Case]:
    """`less` comes off each size, so that it is no multiple of a tile."""
    products = [(4096 // shrink, 4096, 4096), (8192 // shrink, 768, 3072), (16, 4096, 11008 // shrink)]
    products = [(m - less * (m > 16), k - less, n - less) for m, k, n in products]
    batches, channels, side = 192 // shrink, 128 - less, 56 - less // 4
    x, w = (64 // shrink, channels, side, side), (channels, channels, 3, 3)
    photos = (64 // shrink, 3, 224 - less, 224 - less)
    signals = [
        (64 // shrink, 1024 - 3 * less, 1024 - 3 * less),
        (32 // shrink, 1080 - 10 * less, 1920 - 15 * less),
    ]
    return [
        *(case(f"matmul {m}x{k}x{n}", [(m, k), (k, n)], torch.matmul) for m, k, n in products),
        case(
            f"bmm {batches} of {512 - less}x{64 - less}x{512 - less}",
            [(batches, 512 - less, 64 - less), (batches, 64 - less, 512 - less)],
            torch.bmm,
        ),
        case(f"conv2d {label(x)}, 3x3", [x, w], lambda a, b: F.conv2d(a, b, padding=1), padding=1),
        case(
            f"conv2d_backward_input {label(x)}",
            [x, w],
            lambda g, b: torch.nn.grad.conv2d_input(x, b, g, padding=1),
            input_shape=x,
            padding=1,
        ),
        case(
            f"conv2d_backward_weight {label(x)}",
            [x, x],
            lambda g, a: torch.nn.grad.conv2d_weight(a, w, g, padding=1),
            weight_shape=w,
            padding=1,
        ),
        case(
            f"conv2d {label(photos)}, 7x7",
            [photos, (64, 3, 7, 7)],
            lambda a, b: F.conv2d(a, b, stride=2, padding=3),
            stride=2,
            padding=3,
        ),
        *(
            case(f"fft2d {label(shape)}", [Input(shape, dtype=torch.complex64)], torch.fft.fft2)
            for shape in signals
        ),
    ]


def channels_last(cases: list[Case]) -> list[Case]:
    """Those that take images."""

    def turned(spec: Input) -> Input:
        return replace(spec, order=(0, 2, 3, 1)) if len(spec.shape) == 4 else spec

    return [
        replace(each, inputs=[*map(turned, each.inputs)]) for each in cases if len(each.inputs[0].shape) == 4
    ]


def with_tf32(a: Any, b: Any) -> Any:
    torch.backends.cuda.matmul.allow_tf32 = True
    product = a @ b
    torch.backends.cuda.matmul.allow_tf32 = False
    return product


def matmuls(shrink: int) -> list[Case]:
    """Real models' shapes, and other dtypes. Each has one dtype of its own, and 8-bit weights lie along k."""

    def product(
        label: str, sizes: Shape, dtype: Any, theirs: Any = torch.matmul, /, **attributes: Any
    ) -> Case:
        m, k, n = sizes[0] // shrink, *sizes[1:]
        inputs = [
            Input((m, k), dtype=dtype),
            Input((k, n), dtype=dtype, seed=1, order=(1, 0) * (dtype.itemsize == 1)),
        ]
        return Case(f"matmul {m}x{k}x{n}, {label}", "matmul", inputs, theirs, attributes)

    cube, one = (4096,) * 3, Input((), dtype=torch.float32)
    scaled = product("fp8", cube, torch.float8_e4m3fn, partial(torch._scaled_mm, out_dtype=torch.bfloat16))
    return [
        *(
            product("bf16", sizes, torch.bfloat16)
            for sizes in [(8192, 50257, 768), (4097,) * 3, (768, 8192, 768), (1001, 777, 3003)]
        ),
        product("TF32", cube, torch.float32, with_tf32, precision="tf32"),
        product("f32, split", cube, torch.float32, precision="split"),
        product("f64", cube, torch.float64),
        product("int8", cube, torch.int8, torch._int_mm, dtype="i32"),
        replace(scaled, operator="scaled_matmul", inputs=[*scaled.inputs, one, one]),
    ]


def arrays(shrink: int) -> list[Case]:
    """What array code adds: sorting, masks, mixed dtypes and factorizations."""
    many, rows, side = (2**26 // shrink,), (32768 // shrink, 1024), 4096 // math.isqrt(shrink)
    square = Input((side, side), dtype=torch.float32)

    def definite(a: Any) -> Any:
        return (a @ a.T / side + torch.eye(side, device=a.device),)

    return [
        *(
            case(f"sort {label(shape)}", [shape], partial(torch.sort, stable=True))
            for shape in (many, rows, (64 // shrink, 128256))
        ),
        case(f"cumsum {label(many)}", [many], partial(torch.cumsum, dim=0), dim=0),
        case(f"topk {label(rows)}, 50", [rows], partial(torch.topk, k=50), k=50),
        case(
            f"masked_select {label(many)}", [many, many], torch.masked_select, lambda x, noise: (x, noise > 0)
        ),
        case(f"add {label(many)}, with f16", [many, Input(many, dtype=torch.float16)], torch.add),
        case(f"cholesky {side}", [square], torch.linalg.cholesky, definite),
        case(f"lu_factor {side}", [square], torch.linalg.lu_factor, definite),
    ]


def sets(shrink: int) -> dict[str, list[Case]]:
    """`shrink` divides each leading dim."""

    def lead(*shape: int) -> Shape:
        return (shape[0] // shrink, *shape[1:])

    cases = {
        "memory": memory_bound(
            lead(32768, 4096),
            [lead(1048576, 128), lead(2048, 50257)],
            lead(32, 1024, 4096),
            lead(128, 64, 112, 112),
            lead(128, 64, 56, 56),
            lead(50257, 768),
            131072 // shrink,
        ),
        "memory-odd": memory_bound(
            lead(40001, 3001),
            [lead(1300001, 101), lead(3001, 32003)],
            lead(48, 777, 3333),
            lead(96, 100, 101, 101),
            lead(200, 48, 45, 61),
            lead(32003, 1000),
            100003 // shrink,
        ),
        "other": other(shrink),
        "compute": compute_bound(shrink),
        "compute-odd": compute_bound(shrink, less=8),
        "matmuls": matmuls(shrink),
        "arrays": arrays(shrink),
    }
    return cases | {f"{name}-channels-last": channels_last(cases[name]) for name in ("memory", "compute")}
