import json
import runpy
import subprocess
import sys
from pathlib import Path

BENCH = Path(__file__).parents[2] / "bench"


def test_the_benchmark_writes_its_results(tmp_path):
    options = [
        "--devices",
        "cpu",
        "--only",
        "^gelu",
        "--calls",
        "1",
        "--output",
        tmp_path / "out.json",
        "--compile",
    ]
    subprocess.run([sys.executable, BENCH / "run.py", *options], check=True, capture_output=True)
    (row,) = json.loads((tmp_path / "out.json").read_text())["sets"]["memory"]
    assert (row["case"], row["bytes"], sorted(row["ms"])) == (
        "gelu [2048,4096]",
        2048 * 4096 * 8,
        ["cpu", "eager"],
    )


def test_the_performance_page_shows_the_stored_results():
    report = runpy.run_path(str(BENCH / "report.py"))
    page = report["PAGE"].read_text()
    assert report["rewritten"](page) == page
