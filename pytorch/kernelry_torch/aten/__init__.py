"""The operators that are written in Python. Importing a module registers its own."""

from .._registration import complete, complete_anyway
from . import (  # noqa: F401
    images,
    indexing,
    layers,
    linalg,
    losses,
    optimizers,
    pointwise,
    random,
    reductions,
    sorting,
)

complete_anyway("mode", "mode.values")
complete_anyway("mvlgamma", "mvlgamma.out")
complete()
