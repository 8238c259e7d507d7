"""Write a kernel once; run it on CUDA, HIP, OpenCL, Vulkan or the CPU."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import _numpy_methods, _nvidia, _pickling, _tensor
from . import array_api as array_api
from . import ops as ops
from ._arrays import asarray as asarray
from ._checking import check_operator as check_operator
from ._core import Choose as Choose
from ._core import Device as Device
from ._core import Elementwise as Elementwise
from ._core import Event as Event
from ._core import Graph as Graph
from ._core import Kernel as Kernel
from ._core import Profiler as Profiler
from ._core import Queue as Queue
from ._core import Reduction as Reduction
from ._core import RowFunction as RowFunction
from ._core import Tensor as Tensor
from ._core import Tunable as Tunable
from ._core import add_block_format as add_block_format
from ._core import choices_of as choices_of
from ._core import configure as configure
from ._core import device as device
from ._core import devices as devices
from ._core import empty as empty
from ._core import from_dlpack as from_dlpack
from ._core import get_kernel as get_kernel
from ._core import operators as operators
from ._core import output as output
from ._core import settings as settings
from ._core import stats as stats
from ._core import tune as tune
from ._core import version as _version
from ._declaring import operator as operator
from ._dtypes import DType as DType
from ._error import Error as Error
from ._expressions import elementwise as elementwise
from ._files import GgufTensors as GgufTensors
from ._files import NamedTensors as NamedTensors
from ._files import load as load
from ._files import save as save
from ._quantized import QuantizedTensor as QuantizedTensor
from ._quantized import dequantize as dequantize
from ._quantized import embedding as embedding
from ._quantized import quantize as quantize
from ._quantized import quantized_matmul as quantized_matmul
from ._registry import Operator as Operator
from ._registry import cmake_dir as cmake_dir
from ._registry import find_operator as find_operator
from ._registry import load_plugin as load_plugin

# The operators, but for those above that take a declared one's place.
if _TYPE_CHECKING:
    from .ops import *  # type: ignore[assignment, unused-ignore]  # noqa: F403
else:
    globals().update({name: getattr(ops, name) for name in ops.__all__ if name not in globals()})

__version__ = _version

_tensor.install(_numpy_methods.NumpyMethods)
_pickling.install()
_nvidia.add_pip_folders()
