"""The exchange with a PyTorch that has two GPUs, of which there is a stand-in here."""

import contextlib
import sys
from types import SimpleNamespace

from kernelry import _libraries


def test_a_tensor_is_exported_from_its_own_device(monkeypatch):
    current = [0]

    @contextlib.contextmanager
    def on_device(index):
        current.append(index)
        yield
        current.pop()

    class Tensor:
        def __dlpack__(self, stream):
            if current[-1] != 1:
                raise BufferError("not the current device")
            return f"a capsule for stream {stream}"

    cuda = SimpleNamespace(current_device=lambda: current[-1], device=on_device)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(Tensor=Tensor, cuda=cuda))
    assert _libraries.gpu_capsule(Tensor(), 1, stream=5) == "a capsule for stream 5"
    assert current == [0]
