"""Queues, settings, threads, and the start and end of the interpreter."""

import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import kernelry as kr


def output_of(*arguments):
    finished = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=300)
    assert (finished.returncode, finished.stderr) == (0, "")
    return finished.stdout


def test_a_child_forked_after_import_may_use_a_device(device):
    script = f"""
import os, kernelry as kr
assert not any(name in open("/proc/self/maps").read() for name in ("libcuda", "libOpenCL", "libvulkan"))
if os.fork() == 0:
    print(kr.sum(kr.asarray([1.0, 2.0], device="{device}")).item(), flush=True)
    os._exit(0)
os.wait()
"""
    assert output_of("-W", "ignore", "-c", script) == "3.0\n"


def test_tensors_outlive_the_start_of_shutdown(device):
    script = f"""
import atexit, numpy as np, kernelry as kr
kr.configure(log=lambda message: None)
class Late:
    def __del__(self): print(self.x.shape)
late = Late()
late.x = kr.relu(kr.asarray(np.ones(3, "f4"), device="{device}"))
late.cycle, late.imported, late.exported = late, kr.asarray(np.ones(3)), np.from_dlpack(late.x.to("cpu"))
kr.Queue("{device}").__enter__()
atexit.register(lambda: print(late.x.tolist()))
"""
    assert output_of("-c", script) == "[1.0, 1.0, 1.0]\n(3,)\n"


def test_the_command():
    assert "cpu" in output_of("-m", "kernelry", "devices")


def test_queues_keep_their_own_errors(device):
    x = kr.asarray([[1.0], [2.0]], device=device)
    bad, good = kr.asarray([2], device=device), kr.asarray([1], device=device)
    with kr.Queue(device) as queue:
        assert device.queue == queue
        queue.wait(start := device.queue.record())
        with pytest.raises(kr.Error, check=lambda error: error.code == "index_out_of_range"):
            kr.index_select(x, bad).numpy()
        assert queue.record().milliseconds_since(start) >= 0 and start.done()
    assert device.queue != queue
    assert kr.index_select(x, good).item() == 2


def test_threads_share_a_device(device):
    def work(value):
        with kr.Queue(device):
            return kr.sum(kr.full(shape=1000, value=value, device=device)).item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(16))) == [1000 * value for value in range(16)]


def test_other_threads_run_while_one_compiles(device, own_settings):
    """With a switch interval of hours, the watcher runs only if the call gives up the GIL."""
    kernel = kr.Kernel(f"kernel k_{uuid.uuid4().hex}(out f32 y[]) {{ y[0] = pow(sin(y[0]), y[0]); }}")
    y, go, seen = kr.empty(1, device=device), threading.Event(), []
    watcher = threading.Thread(target=lambda: go.wait() and seen.append(kr.stats()["launches"]))
    watcher.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(3600)
    try:
        go.set()
        for _ in range(10000):
            if not seen:
                kernel(y, items=1)
        assert seen
    finally:
        sys.setswitchinterval(interval)
        watcher.join()


def test_settings_and_the_log(tmp_path, own_settings):
    messages = []
    kr.configure(log=messages.append, cache_dir=tmp_path, threads=1)
    assert (kr.settings()["cache_dir"], kr.settings()["threads"]) == (str(tmp_path), 1)
    kr.Kernel(f"kernel k_{uuid.uuid4().hex}() {{}}")(groups=1, device="cpu")
    assert any("compiled" in message for message in messages)


def test_nvrtc_is_sought_in_nvidias_packages(tmp_path):
    (tmp_path / "nvidia/cu13/lib").mkdir(parents=True)
    script = f"import sys; sys.path.append({str(tmp_path)!r}); import kernelry; print(kernelry.settings())"
    assert str(tmp_path / "nvidia/cu13/lib") in output_of("-c", script)


def test_the_stub_has_every_operator():
    stub = (Path(kr.__file__).parent / "ops.pyi").read_text()
    compile(stub, "ops.pyi", "exec")
    assert "def softmax(x: TensorLike, /, *, dim: int = -1, out: TensorLike | None = None) -> Tensor:" in stub
    assert all(f"def {operator['name']}(" in stub for operator in kr.operators())
