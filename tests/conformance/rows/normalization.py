import torch.nn.functional as F

from conformance.table import Row, Sample, backward


def layer_norm(x, w, b=None, eps=1e-5):
    dims = tuple(range(-w.ndim, 0))
    mean = x.mean(dims, keepdim=True)
    leading = x.shape[: x.ndim - w.ndim]
    var = (x - mean).square().mean(dims)
    return F.layer_norm(x, w.shape, w, b, eps), mean.reshape(leading), var


def trailing(shape, dims=1, **attributes):
    return Sample(shape, shape[-dims:], shape[-dims:], **attributes)


def drawn_trailing(n):
    return trailing((n(1, 9), n(1, 9), n(4, 90)), n(1, 2))


TRAILING = [
    trailing((3, 5, 7)),
    trailing((0, 3)),
    trailing((1,), eps=0.5),
    trailing((3, 5, 7), 2, eps=0.1),
    trailing((301, 1024)),
    trailing((2, 50257)),
]
LAYER_NORM = Row("layer_norm", layer_norm, TRAILING, drawn_trailing, "largest", tells_nan_from_infinity=False)

ROWS = [
    Row("layer_norm", layer_norm, [*TRAILING, Sample((4, 6), (6,))], drawn_trailing, "largest", False),
    backward("layer_norm_backward", LAYER_NORM, (0, 1, 2)),
]
