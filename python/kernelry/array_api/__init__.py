"""The namespace of the Array API standard, version 2024.12, on any device."""

from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi

from .._core import dtype as _dtype
from . import fft as fft
from . import linalg as linalg
from ._creation import *  # noqa: F403
from ._dtypes import *  # noqa: F403
from ._elementwise import *  # noqa: F403
from ._manipulation import *  # noqa: F403
from ._products import *  # noqa: F403
from ._searching import *  # noqa: F403
from ._statistics import *  # noqa: F403

__array_api_version__ = "2024.12"
newaxis = None

bool = _dtype("bool")
int8, int16, int32, int64 = map(_dtype, ("i8", "i16", "i32", "i64"))
uint8, uint16, uint32, uint64 = map(_dtype, ("u8", "u16", "u32", "u64"))
float16, bfloat16, float32, float64 = map(_dtype, ("f16", "bf16", "f32", "f64"))
complex64, complex128 = map(_dtype, ("c32", "c64"))
