"""pip builds examples/compare_score against this package. One test does it all, so that it is built once."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import kernelry as kr

EXAMPLE = Path(__file__).parents[2] / "examples/compare_score"


def jaro_winkler(a, b, prefix_scale):
    a, b = np.trim_zeros(a, "b").tolist(), np.trim_zeros(b, "b").tolist()
    reach = max(max(len(a), len(b)) // 2 - 1, 0)
    pairs = {}
    for i, character in enumerate(a):
        near = [j for j in range(len(b)) if abs(i - j) <= reach and b[j] == character and j not in pairs]
        if near:
            pairs[near[0]] = character
    if not pairs:
        return float(a == b)
    swaps = sum(x != b[j] for x, j in zip(pairs.values(), sorted(pairs), strict=True)) // 2
    jaro = (len(pairs) / len(a) + len(pairs) / len(b) + 1 - swaps / len(pairs)) / 3
    return jaro + prefix_scale * len(os.path.commonprefix([a[:4], b[:4]])) * (1 - jaro)


def reference(a, b, weights, prefix_scale=0.1):
    similarities = np.zeros(a.shape[:2])
    for place in np.ndindex(similarities.shape):
        similarities[place] = jaro_winkler(a[place], b[place], prefix_scale)
    return similarities @ weights, similarities


def use_it(devices):
    """In a process of its own, which can import the package."""
    from record_linkage import PLUGIN, compare_score, encode

    a = encode([["MARTHA", "DIXON"], ["DWAYNE", ""], ["AB" * 20, "Zoë"]])
    b = encode([["MARHTA", "DICKSONX"], ["DUANE", ""], ["BA" * 19, "Zoé"]])
    weights = kr.asarray([0.4, 0.6])
    np.testing.assert_allclose(compare_score(a, b, weights)[1].numpy()[0], [0.9611, 0.8133], atol=1e-4)
    calls = kr.check_operator(
        compare_score, [(a, b, weights, {"prefix_scale": 0.2})], reference, devices=devices
    )
    for variant in ("cpu", "portable"):
        assert any(f"compare={variant}" in call and "a graph's replay" in call for call in calls)

    inputs = [x.to(devices[-1]) for x in (a, b, weights)]
    with kr.Choose("record_linkage.compare=portable"):
        trials = kr.tune(devices[-1], lambda: compare_score(*inputs))
    threads = [trial for trial in trials if trial["tunable"] == "record_linkage threads"]
    assert [(trial["value"], trial["problem"]) for trial in threads] == [(64, ""), (32, ""), (128, "")]

    for name, x in zip(("a.npy", "b.npy", "weights.npy"), inputs, strict=True):
        kr.save(name, x)
    command = [sys.executable, "-m", "kernelry", "--plugin", PLUGIN]
    call = ["record_linkage.compare_score", "a.npy", "b.npy", "weights.npy", "--device", devices[-1]]
    subprocess.check_call([*command, "run", *call, "--prefix-scale", "0.25", "-o", "score.npy"])
    expected, _ = reference(a.numpy(), b.numpy(), weights.numpy(), 0.25)
    np.testing.assert_allclose(kr.load("score.npy").numpy(), expected, rtol=1e-6)
    tuned = subprocess.check_output([*command, "tune", *call], text=True)
    assert "Stored: record_linkage threads" in tuned or devices[-1] == "cpu"


def test_pip_builds_it_and_python_and_the_command_use_it(tmp_path, pytestconfig):
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-index",
        "--no-build-isolation",
        "--no-deps",
    ]
    options = [f"-Ccmake.define.Kernelry_DIR={kr.cmake_dir()}", "-Ccmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0"]
    subprocess.check_call([*pip, *options, "--target", tmp_path, EXAMPLE])
    wanted = pytestconfig.getoption("devices").split(",")
    devices = [
        "cpu",
        *(str(each) for each in kr.devices() if each.backend != "cpu" and each.backend in wanted),
    ]
    path = os.pathsep.join([str(tmp_path), str(Path(kr.__file__).parents[1])])
    environment = {**os.environ, "PYTHONPATH": path, "KERNELRY_CACHE_DIR": str(tmp_path / "cache")}
    subprocess.check_call([sys.executable, __file__, *devices], cwd=tmp_path, env=environment)


if __name__ == "__main__":
    use_it(sys.argv[1:])
