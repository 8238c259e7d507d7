"""Queues, settings, threads, and the start and end of the interpreter."""

import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

import kernelry as kr

ENDLESS = "kernel endless(in i64 x[]) { while (x[0] == 0) {} }"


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


@pytest.mark.parametrize(
    "step",
    [
        "(x + 1).numpy()",
        "kr.relu(np.ones(3, 'f4'))",
        "kr.relu(Slow()).reshape(Slow()).slice(0, 0, Slow())",
        "kr.Kernel(f'kernel k{time.time_ns()}() {{}}')(groups=1, device=x.device)",
        "kr.Kernel(ENDLESS, 1)(kr.asarray([0]), groups=64)",
    ],
    ids=["reading", "importing", "calling back", "compiling", "endless"],
)
def test_a_daemon_thread_may_be_at_work_when_the_interpreter_ends(step, device):
    script = f"""
import threading, time, numpy as np, kernelry as kr
ENDLESS = {ENDLESS!r}
kr.configure(log=lambda message: None, cache_max_bytes=0)
x = kr.asarray([1.0], device="{device}")
class Slow:
    def __index__(self): return time.sleep(0.001) or 1
    def __dlpack_device__(self): return time.sleep(0.001) or (1, 0)
    def __dlpack__(self, **options): return time.sleep(0.001) or np.ones(1, "f4").__dlpack__(**options)
def work():
    while True: {step}
for _ in range(2): threading.Thread(target=work, daemon=True).start()
time.sleep(0.5)
"""
    assert output_of("-c", script) == ""


@pytest.mark.parametrize("endless_groups", ["true", "group_id(0) == 63"])
def test_ctrl_c_stops_a_kernel_on_the_cpu(endless_groups):
    script = f"""
import os, signal, threading, kernelry as kr
signal.signal(signal.SIGINT, signal.default_int_handler)
kernel = kr.Kernel("kernel k(in i64 x[]) {{ while (x[0] == 0 && {endless_groups}) {{}} }}", 1024)
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    kernel(kr.asarray([0]), groups=64)
except KeyboardInterrupt:
    kernel(kr.asarray([1]), groups=64)
    print(kr.sum(kr.full(shape=1 << 20, value=1, device="cpu")).item())
"""
    assert output_of("-c", script) == "1048576.0\n"


def test_an_error_reaches_the_user_of_a_result(device):
    def fails():
        return pytest.raises(kr.Error, match="embedding: index 7")

    w, bad = kr.asarray([[1.0, 2.0]], device=device), kr.asarray([7], device=device)
    for use in (
        kr.Tensor.tolist,
        torch.from_dlpack,
        lambda y: (y * 2).numpy(),
        lambda y: y.to("cpu").tolist(),
    ):
        with fails():
            with kr.Queue(device) as queue:
                y = kr.embedding(w, bad)
            use(y)
        queue.synchronize()
    with fails(), ThreadPoolExecutor(1) as other:
        y = kr.embedding(w, bad)
        assert other.submit(w.tolist).result() == [[1, 2]]
        y.tolist()


def test_an_error_reaches_the_owner_of_an_array_that_is_written():
    kernel = kr.Kernel("kernel k(out f32 y[]) { fail(INVALID_ARGUMENT, 3); }", 1)
    with pytest.raises(kr.Error, match="the value 3"):
        kernel(torch.zeros(1), groups=1)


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
    assert all(f"def {name}(" in stub for name in kr.ops.__all__)


def test_the_debugger_names_a_race_that_machine_code_lets_pass(monkeypatch):
    script = """
import kernelry as kr
kernel = kr.Kernel("kernel k(out i64 y[]) { y[0] = local_id(0); }", 4, name="k.kr")
try:
    kernel(kr.asarray([9], device="cpu"), groups=1)
    kr.device("cpu").synchronize()
    print("ran")
except kr.Error as error:
    print(error)
"""
    monkeypatch.delenv("KERNELRY_DEBUG", raising=False)
    assert output_of("-c", script) == "ran\n"
    monkeypatch.setenv("KERNELRY_DEBUG", "1")
    assert "k.kr:1:25: a race: thread 1 of group 0 writes y[0]" in output_of("-c", script)


def test_a_forked_child_compiles_for_the_cpu_and_runs_its_parents_code():
    script = """
import os, kernelry as kr
x = kr.asarray([-1.0, 2.0], device="cpu")
kr.relu(x)
if os.fork() == 0:
    print(kr.relu(x).tolist(), kr.neg(x).tolist(), flush=True)
    os._exit(0)
os.wait()
"""
    assert output_of("-W", "ignore", "-c", script) == "[0.0, 2.0] [1.0, -2.0]\n"


def test_a_process_that_may_not_make_memory_executable_interprets():
    script = """
import ctypes, kernelry as kr
SET_MEMORY_DENY_WRITE_EXECUTE = 65
if ctypes.CDLL(None).prctl(SET_MEMORY_DENY_WRITE_EXECUTE, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0:
    kr.configure(log=print)
    print(kr.relu(kr.asarray([-1.0, 2.0], device="cpu")).tolist())
"""
    output = output_of("-c", script)
    if not output:
        pytest.skip("Linux can deny that from 6.3 on")
    assert "the CPU interprets elementwise" in output and output.endswith("[0.0, 2.0]\n")
