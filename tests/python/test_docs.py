"""A page's Python blocks run as one program, in a folder that holds its kernels as KERNEL.kr."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if blocks(page, "python")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run(page, tmp_path):
    for code in blocks(page, "c"):
        if kernel := re.search(r"^kernel (\w+)", code, re.MULTILINE):
            (tmp_path / f"{kernel[1]}.kr").write_text(code)
    program = "\n".join(["import kernelry as kr", *blocks(page, "python")])
    finished = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (finished.returncode, finished.stderr) == (0, "")


@pytest.mark.parametrize("number", range(len(blocks(ROOT / "docs/dialect.md", "c"))))
def test_the_dialects_examples_compile(number, tmp_path):
    kernel = tmp_path / "example.kr"
    kernel.write_text(blocks(ROOT / "docs/dialect.md", "c")[number])
    subprocess.run([sys.executable, "-m", "kernelry", "check", kernel, "--target", "glsl"], check=True)
