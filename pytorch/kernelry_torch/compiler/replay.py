"""Replays a graph's launches, for as long as its calls keep their shapes.

A recording reads and writes fixed memory. The first calls show which inputs stay where they are, as weights
do, and which results the program keeps. The other inputs are copied in, and those results are copied out.
"""

import operator
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._pytree import tree_leaves

import kernelry as kr

from .. import _C
from .._sharing import is_shared

MOST_SHAPES = 4
MOST_RECORDINGS = 4


def _span(x: Tensor) -> Tensor:
    """All the memory from its first element to its last, since its elements may overlap."""
    reach = sum((size - 1) * stride for size, stride in zip(x.shape, x.stride(), strict=True))
    return x.detach().as_strided([reach + 1 if x.numel() else 0], [1])


def _take_views(results: list[Any], inputs: list[Any]) -> dict[int, tuple[Any, ...]]:
    """Takes out each result that is a view of an input, so that none is held, and tells how to make it."""
    owners = {
        _C.allocation_number(it): i for i, it in enumerate(inputs) if isinstance(it, Tensor) and it.numel()
    }
    views = {}
    for i, x in enumerate(results):
        if isinstance(x, Tensor) and (owner := owners.get(_C.allocation_number(x))) is not None:
            if x.dtype != inputs[owner].dtype:
                raise RuntimeError("a result is an input in another dtype")
            views[i] = owner, x.shape, x.stride(), x.storage_offset() - inputs[owner].storage_offset()
            results[i] = None
    return views


class _Recording:
    def __init__(
        self,
        run: Callable[[list[Any]], Any],
        arguments: list[Any],
        moving: set[int],
        kept: set[int],
        device: torch.device,
    ) -> None:
        self._device = device
        self._copies = {i: torch.empty_like(_span(arguments[i])) for i in moving}
        self._places = {i: it for i, it in enumerate(_C.places(arguments)) if i not in moving}
        inputs = [
            self._copies[i].as_strided(it.shape, it.stride()) if i in moving else it
            for i, it in enumerate(arguments)
        ]
        self._first_offset = torch.empty((), dtype=torch.int64, device=device)
        self._results: list[Any] = []
        with kr.Graph(kr.asarray(self._first_offset).device) as self._graph:
            self._draws = _C.record_draws(self._first_offset, lambda: self._results.extend(run(list(inputs))))

        self._views = _take_views(self._results, inputs)
        own = {i: it for i, it in enumerate(self._results) if isinstance(it, Tensor)}
        self._kept = {_C.allocation_number(own[i]): own[i] for i in kept & own.keys()}
        self._numbers = {i: _C.allocation_number(it) for i, it in own.items()}
        self._lent = [i for i in own if self._numbers[i] not in self._kept]
        self._lent_tensors = [own[i] for i in self._lent]
        self._storages = [it.untyped_storage() for it in self._lent_tensors]
        self._users = _C.users(self._lent_tensors)

    def fits(self, places: list[Any]) -> bool:
        return all(places[i] == place for i, place in self._places.items())

    def is_in_use(self) -> bool:
        """Whether the program still has a result that the next replay would overwrite."""
        return any(map(operator.gt, _C.users(self._lent_tensors), self._users))

    def escaped(self) -> set[int]:
        """The results whose memory the program has replaced, or may hold unseen."""
        return {
            i
            for i, storage, place in zip(
                self._lent, self._storages, _C.places(self._lent_tensors), strict=True
            )
            if place[0] != self._numbers[i] or is_shared(storage)
        }

    def replay(self, arguments: list[Any]) -> list[Any]:
        for i, copy in self._copies.items():
            copy.copy_(_span(arguments[i]))
        if self._draws:
            self._first_offset.fill_(_C.take_offsets(None, self._device.index, self._draws))
        # Another stream may still be reading the last results.
        _C.follow_other_streams(self._device.index)
        self._graph.replay()
        copies = {number: it.untyped_storage().clone() for number, it in self._kept.items()}
        results = list(self._results)
        for i, number in self._numbers.items():
            x = results[i]
            results[i] = (
                x.new_empty(0).set_(copies[number], x.storage_offset(), x.shape, x.stride())
                if number in copies
                else x.data
            )
        for i, (owner, shape, strides, offset) in self._views.items():
            results[i] = arguments[owner].as_strided(
                shape, strides, arguments[owner].storage_offset() + offset
            )
        arguments.clear()
        return results


class _History:
    """What the calls with one set of shapes have shown."""

    def __init__(self) -> None:
        self.places: list[Any] | None = None
        self.results: dict[int, StorageWeakRef] = {}
        self.escaped: set[int] = set()
        self.calls = 0
        self.recordings = 0
        self.recording: _Recording | None = None


class Replayed:
    def __init__(
        self, module: torch.fx.GraphModule, device: torch.device, changed: set[int], is_backward: bool
    ) -> None:
        self._module = module
        self._device = device
        self._changed = changed
        # A backward pass's inputs stay in place only once its forward pass is replayed.
        self._warm_calls = 4 if is_backward else 3
        self._histories: OrderedDict[Any, _History] = OrderedDict()
        self._lock = threading.Lock()

    @staticmethod
    def of(module: torch.fx.GraphModule, is_backward: bool) -> "Replayed | None":
        """None if some of its work may be the host's, which a replay would leave out."""
        nodes = list(module.graph.nodes)
        devices = {
            it.device for node in nodes for it in tree_leaves(node.meta.get("val")) if isinstance(it, Tensor)
        }
        calls = [node for node in nodes if node.op == "call_function"]
        is_known = all(
            node.target.namespace in ("aten", "prims", "kernelry")
            if isinstance(node.target, torch._ops.OperatorBase)
            else True
            for node in calls
        )
        if len(devices) != 1 or next(iter(devices)).type != "kernelry" or not is_known:
            return None
        changed = {
            nodes.index(it.args[0])
            for it in calls
            if getattr(getattr(it.target, "_schema", None), "is_mutable", False)
        }
        return Replayed(module, devices.pop(), changed, is_backward)

    def __call__(self, arguments: list[Any]) -> Any:
        key = _C.layouts(arguments), torch.accelerator.current_stream(self._device)
        with self._lock:
            history = self._histories.setdefault(key, _History())
            self._histories.move_to_end(key)
            if len(self._histories) > MOST_SHAPES:
                self._histories.popitem(last=False)
            if recording := self._recording_for(history, arguments):
                return recording.replay(arguments)
        results = self._module.forward(arguments)
        history.results = {
            i: StorageWeakRef(it.untyped_storage()) for i, it in enumerate(results) if isinstance(it, Tensor)
        }
        return results

    def _recording_for(self, history: _History, arguments: list[Any]) -> _Recording | None:
        places = _C.places(arguments)
        if history.recording is not None:
            escaped = history.recording.escaped()
            history.escaped |= escaped
            if not escaped and not history.recording.is_in_use() and history.recording.fits(places):
                return history.recording
            history.recording, history.calls = None, 0
        earlier, history.places = history.places, places
        history.calls += 1
        if history.calls < self._warm_calls or earlier is None or history.recordings >= MOST_RECORDINGS:
            return None
        history.recordings += 1
        moving = {i for i, place in enumerate(places) if place != earlier[i]}
        if moving & self._changed:
            return None
        kept = {i for i, result in history.results.items() if not result.expired()} | history.escaped
        try:
            history.recording = _Recording(self._module.forward, arguments, moving, kept, self._device)
        except (RuntimeError, kr.Error):
            # It reads a value, or needs too much memory. A real error comes again from the ordinary call.
            history.recordings = MOST_RECORDINGS
        return history.recording
