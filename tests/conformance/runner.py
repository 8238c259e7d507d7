"""Runs one case of a row, and holds it against the oracle."""

import zlib
from contextlib import nullcontext
from dataclasses import dataclass, field

import torch

import kernelry as kr
from conformance import inputs as make_inputs
from conformance.dtypes import PART, TOLERANCES, TORCH, exact, is_inexact, widened
from conformance.layouts import Placed
from conformance.table import DECLARED, Data, Given, Sample, as_tuple, gradients

NAMES = {dtype: name for name, dtype in TORCH.items()}
STATISTICS = ("mean", "var", "lse")
MANY_VALUES = 32


@dataclass(frozen=True)
class Case:
    sample: Sample
    layout: str = "contiguous"
    special: str | None = None
    gives_out: bool = True
    # Its values are those of the same case run at once.
    in_graph: bool = field(default=False, repr=False)


def each(function, values):
    """Maps the tensors among inputs, which may also be None or lists."""
    return [v if v is None else each(function, v) if isinstance(v, list) else function(v) for v in values]


def usual_dtype(name, expected, dtype):
    if expected.dtype == torch.bool:
        return "bool"
    if expected.is_complex():
        return {part: whole for whole, part in PART.items()}.get(dtype, dtype)
    if not expected.is_floating_point():
        return "i64" if is_inexact(dtype) else dtype
    return widened(dtype) if name in STATISTICS else PART.get(dtype, dtype)


def result_dtypes(row, expected, dtype, attributes):
    if row.result_dtypes:
        return as_tuple(row.result_dtypes(dtype, attributes))
    return [usual_dtype(*pair, dtype) for pair in zip(DECLARED[row.name]["results"], expected, strict=True)]


def backward_call(row, inputs, attributes, dtype, make, special):
    """The backward's inputs and attributes, and its oracle as a function of what to do to their values."""
    declared, forward = DECLARED[row.name], DECLARED[row.forward.name]
    results = as_tuple(row.forward.oracle(*each(exact, inputs), **attributes))
    dtypes = result_dtypes(row.forward, results, dtype, attributes)
    known = dict(zip([each["name"] for each in forward["inputs"]], inputs, strict=False))
    known |= {name: r.to(TORCH[d]) for name, r, d in zip(forward["results"], results, dtypes, strict=True)}
    # A huge g would only scale up the rounding of a slope, which the oracle has too. In attention, how far a
    # NaN spreads depends on the tiles.
    g = known["g"] = make(Data(tuple(results[0].shape), tame=special == "huge" or row.error == "rounded"))
    shape = tuple(inputs[row.positions[0]].shape)
    offered = {"input_shape": shape, "weight_shape": shape, "grid_shape": shape, **attributes}
    if shape:
        offered["num_embeddings"] = shape[0]
    taken = [each["name"] for each in declared["inputs"]]
    given = [known[name] if name in taken else None for name in forward["results"]]
    return (
        [known.get(name) for name in taken],
        {a["name"]: offered[a["name"]] for a in declared["attributes"] if a["name"] in offered},
        lambda prepare: gradients(row, each(prepare, inputs), attributes, prepare(g), given),
    )


def magnitudes(tensor):
    tensor = exact(tensor)
    return tensor.abs().to(tensor.dtype) if tensor.is_floating_point() or tensor.is_complex() else tensor


def allowed_error(row, dtype, expected, terms, is_ordinary):
    dtype = PART.get(dtype, dtype)
    relative, absolute = TOLERANCES[dtype]
    size = expected.abs().nan_to_num(0, 0, 0)
    # A narrow result is rounded once, from a sum that errs only as an f32 does.
    summed = TOLERANCES[widened(dtype)][0]
    allowed = absolute + relative * size
    if row.error == "largest":
        allowed = absolute + torch.maximum(relative * size, summed * size.max())
    if row.error == "rounded":
        allowed = allowed + relative * size.max()
    if terms is not None:
        allowed = allowed + summed * terms.abs().nan_to_num(0, 0, 0)
    # However small the values are, zeros must fail for the larger half. That cannot be asked of a few values,
    # or beside huge ones, since they may be all that is left where terms cancel.
    values = size[size > 0]
    if is_ordinary and len(values) >= MANY_VALUES:
        limits = torch.finfo(TORCH[dtype])
        allowed = torch.minimum(
            allowed, size.clamp(min=values.median()) / 8 + limits.smallest_normal * limits.eps
        )
    return allowed


def assert_close(row, name, actual, expected, terms, is_ordinary=True):
    dtype = NAMES[actual.dtype]
    assert actual.shape == expected.shape, f"{name} has the wrong shape"
    rounded = exact(expected.to(actual.dtype))
    actual = exact(actual)
    wrong = actual != rounded
    if is_inexact(dtype):
        expected = expected.to(actual.dtype)
        wrong &= ~(actual.isnan() & rounded.isnan())
        if actual.is_complex():
            # As in C, one infinite part makes the number infinite, whatever the other is.
            wrong &= ~(actual.isinf() & rounded.isinf())
        if not row.tells_nan_from_infinity:
            wrong &= actual.isfinite() | rounded.isfinite()
    if is_inexact(dtype) and row.error != "exact" and expected.numel():
        wrong &= ~((actual - expected).abs() <= allowed_error(row, dtype, expected, terms, is_ordinary))
    if wrong.any():
        at = tuple(wrong.nonzero()[0].tolist())
        raise AssertionError(
            f"{int(wrong.sum())} of {wrong.numel()} values of {name} are wrong: "
            f"at {at} it is {actual[at].item()}, not {expected[at].item()}"
        )


def place(values, device, layout):
    placed = Placed(values.shape, NAMES[values.dtype], device, layout, values)
    if layout == "broadcast" and values.ndim and len(values) and values.stride(0) == 0:
        placed.tensor = placed.tensor[:1].expand(values.shape)
    return placed


def check(row, case, dtype, device):
    declared = DECLARED[row.name]
    generator = torch.Generator().manual_seed(zlib.crc32(repr(case).encode()))
    is_elementwise = declared["family"] == "elementwise" and row.error != "largest"

    def make(description):
        values = make_inputs.make(description, dtype, generator, case.special, is_elementwise)
        repeats = (
            case.layout == "broadcast" and not declared["in_place"] and isinstance(description, Data | tuple)
        )
        repeats = repeats and not (getattr(description, "diagonal", 0) and values.ndim == 2)
        return values[:1].expand(values.shape) if repeats and values.ndim and len(values) else values

    inputs = [make(description) for description in case.sample.inputs]
    attributes = dict(case.sample.attributes)
    # An attribute that is Given is passed in a tensor, as a count must be for a graph.
    held = {name: value for name, value in attributes.items() if isinstance(value, Given)}
    if case.in_graph:
        counts = [a for a in declared["attributes"] if a["varying"] and a["type"] == "integer"]
        held = {a["name"]: Given(attributes.get(a["name"], a["default"]), "i64") for a in counts} | held
    attributes |= {name: value.values for name, value in held.items()}
    if all(each["kind"] in ("bytes", "index") for each in declared["inputs"]):
        attributes["dtype"] = dtype

    def oracle(prepare, inputs=inputs, attributes=attributes):
        told = {"dtype": dtype} if row.oracle_takes_dtype else {}
        return as_tuple(row.oracle(*each(prepare, inputs), **attributes, **told))

    if row.forward:
        inputs, attributes, oracle = backward_call(row, inputs, attributes, dtype, make, case.special)
    expected = oracle(exact)
    terms = oracle(magnitudes) if row.error == "terms" else [None] * len(expected)

    placed = each(lambda values: place(values, device, case.layout), inputs)
    if declared["in_place"]:
        # Its oracle gives every input that it changes.
        changed = [(p, d["name"]) for p, d in zip(placed, declared["inputs"], strict=False) if d["in_place"]]
        outputs, names = zip(*changed, strict=True)
    else:
        dtypes, names = result_dtypes(row, expected, dtype, attributes), declared["results"]
        w = dict(zip([each["name"] for each in declared["inputs"]], inputs, strict=False)).get("w")
        if w is not None:
            dtypes = [NAMES[w.dtype] if n in ("dw", "db") else d for n, d in zip(names, dtypes, strict=True)]
        outputs = [Placed(e.shape, d, device, case.layout) for e, d in zip(expected, dtypes, strict=True)]
    options = {} if declared["inputs"] else {"device": device}
    if case.gives_out and not declared["in_place"]:
        options["out"] = outputs[0].tensor if len(outputs) == 1 else [output.tensor for output in outputs]
    options |= {name: kr.asarray(make(value), device=device) for name, value in held.items()}

    with kr.Graph(device) if case.in_graph else nullcontext() as graph:
        results = as_tuple(
            getattr(kr.ops, row.name)(*each(lambda p: p.tensor, placed), **(attributes | options))
        )
    if graph:
        graph.replay()
    if not case.gives_out and not declared["in_place"]:
        for output, result in zip(outputs, results, strict=True):
            assert (result.shape, result.dtype) == (output.tensor.shape, output.tensor.dtype)
            output.tensor.copy_from(result)
    device.synchronize()
    for name, output, value, term in zip(names, outputs, expected, terms, strict=True):
        assert_close(row, name, output.read(), value, term, case.special is None)
