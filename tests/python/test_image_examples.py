"""The resnet and train programs, run as a user would. KERNELRY_PROGRAMS is the folder that holds them."""

import os
import re
import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import kernelry as kr

ROOT = Path(__file__).parents[2]


def run(name, *arguments, status=0, launcher=()):
    if "KERNELRY_PROGRAMS" not in os.environ:
        pytest.skip("KERNELRY_PROGRAMS is not set")
    command = [*launcher, Path(os.environ["KERNELRY_PROGRAMS"]) / name, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def weights():
    path = Path(os.environ.get("KERNELRY_MODELS", ROOT / "build/models")) / "resnet18.safetensors"
    if not path.exists() and "KERNELRY_PROGRAMS" in os.environ:
        subprocess.run([ROOT / "examples/resnet/download", path.parent], check=False)
    if not path.exists():
        pytest.skip(f"{path} is missing, and was not downloaded")
    return path


def write_png(path, pixels):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    )


def resnet18(path, x):
    w = {name: torch.from_dlpack(tensor).double() for name, tensor in kr.load(path).items()}

    def layer(x, conv, norm, stride):
        filters = w[f"{conv}.weight"]
        y = F.conv2d(x, filters, stride=stride, padding=filters.shape[-1] // 2)
        return F.batch_norm(
            y, *(w[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias"))
        )

    x = F.max_pool2d(layer(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for name in (f"layer{stage}.{block}" for stage in (1, 2, 3, 4) for block in (0, 1)):
        stride = 2 if f"{name}.downsample.0.weight" in w else 1
        y = layer(layer(x, f"{name}.conv1", f"{name}.bn1", stride).relu(), f"{name}.conv2", f"{name}.bn2", 1)
        x = (y + (layer(x, f"{name}.downsample.0", f"{name}.downsample.1", 2) if stride == 2 else x)).relu()
    return F.linear(x.mean((2, 3)), w["fc.weight"], w["fc.bias"])


def test_resnet_gives_the_logits_of_pytorch(device, weights, tmp_path):
    y, x = np.mgrid[:480, :600]
    pixels = (127 + 127 * np.sin(np.stack([x / 9, np.hypot(x - 300, y - 200) / 6, x * y / 4000], -1))).astype(
        "u1"
    )
    write_png(tmp_path / "rings.png", pixels)
    files = ["--save-input", tmp_path / "x.npy", "--save-logits", tmp_path / "y.npy"]
    printed = run("resnet", tmp_path / "rings.png", "--device", device, "--weights", weights, *files)
    image, logits = (torch.from_numpy(np.load(tmp_path / name)).double() for name in ("x.npy", "y.npy"))

    middle = torch.from_numpy(pixels[12:468, 72:528]).permute(2, 0, 1)[None].double() / 255
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    resized = F.interpolate(F.avg_pool2d(middle, 2), 224, mode="bilinear")
    assert (image - (resized - mean) / deviation).abs().max() < 1e-5

    expected = resnet18(weights, image)
    assert (logits - expected).abs().max() < 1e-3
    assert [int(number) for number in re.findall(r"% +(\d+)", printed)] == expected.topk(5).indices[
        0
    ].tolist()
    assert "with 0 fallbacks" in printed


def test_resnet_names_what_is_wrong(tmp_path):
    picture, other = tmp_path / "dot.png", tmp_path / "other.safetensors"
    write_png(picture, np.zeros((1, 1, 3), "u1"))
    kr.save(other, {"w": kr.asarray([1.0], device="cpu")})
    for arguments, cause in [
        ([], "name a JPEG or PNG"),
        ([other], "cannot be read as a JPEG or PNG"),
        ([picture, "--time", 0], "--time takes a count"),
        ([picture, "--weights", tmp_path / "none"], "not found"),
        ([picture, "--weights", other], "the weights have no bn1"),
    ]:
        assert cause in run("resnet", "--device", "cpu", *arguments, status=1)


def write_dataset(folder, count):
    """Noise, in which the class is the row that is brightest."""
    generator = np.random.default_rng(0)
    labels = generator.integers(5, size=count).astype("u1")
    images = generator.integers(60, size=(count, 5, 6)).astype("u1")
    images[np.arange(count), labels] += 190
    for part in ("train", "t10k"):
        for name, array in (("images-idx3", images), ("labels-idx1", labels)):
            header = struct.pack(f">2xBB{array.ndim}I", 8, array.ndim, *array.shape)
            (folder / f"{part}-{name}-ubyte").write_bytes(header + array.tobytes())


def test_train_saves_and_reloads_a_conv_network(device, tmp_path):
    write_dataset(tmp_path, 64)
    first, second = tmp_path / "first.safetensors", tmp_path / "second.safetensors"
    train = ["train", "--data", tmp_path, "--model", "conv"]
    printed = run(*train, "--device", device, "--epochs", 30, "--save", first)
    assert re.search(r"Test accuracy: 100.00% .* 0 fallbacks", printed)
    assert "Test accuracy: 100.00%" in run(*train, "--device", "cpu", "--load", first, "--save", second)
    assert first.read_bytes() == second.read_bytes()
    assert "another --model" in run("train", "--data", tmp_path, "--device", "cpu", "--load", first, status=1)


def mpirun(ranks):
    if not shutil.which("mpirun") and os.environ.get("CI") != "true":
        pytest.skip("Open MPI is not installed")
    on_this_machine = "--mca plm isolated --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo"
    return f"mpirun -n {ranks} --allow-run-as-root --oversubscribe --bind-to none {on_this_machine}".split()


def test_ranks_give_the_weights_of_one_with_the_whole_batch(device, tmp_path):
    write_dataset(tmp_path, 5 * 256)

    def after_20_steps(launcher):
        path = tmp_path / "weights.safetensors"
        arguments = ["--data", tmp_path, "--device", device, "--epochs", 4, "--save", path]
        printed = run("train", *arguments, launcher=launcher)
        losses = [float(loss) for loss in re.findall(r"loss ([\d.]+)", printed)]
        return losses, np.concatenate([tensor.numpy().ravel() for tensor in kr.load(path).values()])

    losses, weights = after_20_steps(())
    assert len(losses) == 4 and losses[-1] < losses[0] / 2
    # Three ranks take parts of different sizes.
    for ranks in (2, 3) if device.backend == "cpu" else (2,):
        shared_losses, shared_weights = after_20_steps(mpirun(ranks))
        assert shared_losses == pytest.approx(losses, abs=1.1e-4)
        assert np.abs(shared_weights - weights).max() < 1e-6


def test_each_rank_takes_its_own_device(tmp_path, monkeypatch):
    monkeypatch.setenv("POCL_DEVICES", "pthread pthread")
    if "opencl:1" not in run("kernelry", "devices"):
        pytest.skip("there is no second OpenCL device")
    write_dataset(tmp_path, 2)
    printed = run("train", "--data", tmp_path, "--device", "opencl", "--epochs", 1, launcher=mpirun(2))
    assert sorted(re.findall(r"Rank (\d) of 2: Training on opencl:(\d)", printed)) == [("0", "0"), ("1", "1")]


def test_a_rank_that_fails_ends_them_all(tmp_path):
    write_dataset(tmp_path, 2)
    train = ["--device", "cpu", "--data", tmp_path]
    assert "more ranks than" in run("train", *train, launcher=mpirun(3), status=1)
    second_rank = [":", "-n", 1, Path(os.environ["KERNELRY_PROGRAMS"]) / "train", "--data", tmp_path / "none"]
    assert "not found" in run("train", *train, *second_rank, launcher=mpirun(1), status=1)
