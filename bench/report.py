"""Rewrites the tables of docs/performance.md, and its charts, from the JSON files in bench/results.

The page marks each table's place with `<!-- FILE SET -->` and `<!-- end -->`. The set `summary` has a line
for each set, and `models` one for each model.
"""

import json
import re
from pathlib import Path
from statistics import geometric_mean
from typing import Any

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/performance.md"
NAMES = {
    "eager": "PyTorch eager",
    "compiled": "torch.compile",
    "cuda": "CUDA",
    "opencl": "OpenCL",
    "vulkan": "Vulkan",
    "cpu": "Kernelry",
}
Report = dict[str, Any]


def load(name: str) -> Report:
    report: Report = json.loads((ROOT / f"bench/results/{name}.json").read_text())
    return report


def floor_ms(report: Report, row: Report) -> float:
    return float(row["bytes"] / report["copy_gb_per_s"] / 1e6)


def is_memory_bound(name: str) -> bool:
    return name.startswith("memory")


def is_by_dtype(name: str) -> bool:
    return not is_memory_bound(name) and name != "matmuls"


def figure(report: Report, name: str, who: str, dtype: str | None = None) -> float | None:
    """The geometric mean of the share of the copy limit, or else of the speed against PyTorch eager's."""
    ratios = [
        (floor_ms(report, row) if is_memory_bound(name) else row["ms"]["eager"]) / row["ms"][who]
        for row in report["sets"][name]
        if who in row["ms"] and dtype in (None, row["dtype"])
    ]
    return geometric_mean(ratios) if ratios else None


def runners(report: Report, names: list[str]) -> list[str]:
    return [who for who in NAMES if any(figure(report, name, who) for name in names)]


def table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [header, ["-"] * len(header), *rows])


def summary(report: Report) -> str:
    def cell(name: str, who: str, dtype: str | None) -> str:
        value = figure(report, name, who, dtype)
        return "" if value is None else f"{value:.0%}" if is_memory_bound(name) else f"{value:.2f}x"

    columns, small = runners(report, list(report["sets"])), report["small_add_us"]
    rows = [
        [f"{name}, {dtype}" if dtype else name, *(cell(name, who, dtype) for who in columns)]
        for name, cases in report["sets"].items()
        for dtype in (dict.fromkeys(row["dtype"] for row in cases) if is_by_dtype(name) else [None])
    ]
    if "memory" in report["sets"]:
        rows.append(
            ["A small add, µs a call", *(f"{small[who]:.1f}" if who in small else "" for who in columns)]
        )
    drivers = "; ".join(driver for driver in report["drivers"].values() if driver)
    machine = f"{report['hardware']} ({drivers}), PyTorch {report['torch']}."
    machine += f" A copy ran at {report['copy_gb_per_s']:,.0f} GB/s."
    return f"{machine}\n\n" + table(["Set", *(NAMES[who] for who in columns)], rows)


def cases(report: Report, name: str) -> str:
    by_case: dict[str, list[dict[str, float]]] = {}
    for row in report["sets"][name]:
        by_case.setdefault(row["case"], []).append({"floor": floor_ms(report, row), **row["ms"]})
    columns = ["floor"] * is_memory_bound(name) + runners(report, [name])
    rows = [
        [case, *(" / ".join(f"{ms[who]:.3f}" for ms in times if who in ms) for who in columns)]
        for case, times in by_case.items()
    ]
    return table(["Case", *(NAMES.get(who, "Floor") for who in columns)], rows)


def models(report: Report) -> str:
    def cell(ms: dict[str, float], who: str) -> str:
        return f"{ms[who]:.1f} ({ms['eager'] / ms[who]:.2f}x)" if who in ms else ""

    rows = [
        [name, f"{it['ms']['eager']:.1f}", cell(it["ms"], "cuda"), cell(it["ms"], "vulkan")]
        for name, it in report["models"].items()
    ]
    return table(["Training step, ms", *(NAMES[who] for who in ("eager", "cuda", "vulkan"))], rows)


WHOLE = {"summary": summary, "models": models}


def rewritten(page: str) -> str:
    def fill(marker: re.Match[str]) -> str:
        report, name = load(marker[2]), marker[3]
        return marker[1] + (WHOLE[name](report) if name in WHOLE else cases(report, name))

    return re.sub(r"(<!-- (\S+) (\S+) -->\n).*?(?=<!-- end -->)", fill, page, flags=re.DOTALL)


def draw_chart(report: Report, path: Path) -> None:
    from matplotlib import pyplot

    columns = runners(report, ["memory"])
    shares = [100 * (figure(report, "memory", who) or 0) for who in columns]
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "kernelry", "font.family": "sans-serif"})
    chart, axes = pyplot.subplots(figsize=(7, 2.4), layout="constrained")
    is_theirs = [who in ("eager", "compiled") for who in columns]
    labels = [
        NAMES[who] if theirs else f"Kernelry, {NAMES[who]}"
        for who, theirs in zip(columns, is_theirs, strict=True)
    ]
    bars = axes.barh(labels, shares, color=["#a0a4ab" if theirs else "#2563c9" for theirs in is_theirs])
    axes.bar_label(bars, fmt="%.0f%%", padding=3)
    axes.set(
        xlim=(0, 105),
        xticks=[],
        title=f"Memory-bound operators: share of the copy limit, {report['hardware']}",
    )
    axes.title.set_size(10)
    axes.invert_yaxis()
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    chart.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    PAGE.write_text(rewritten(PAGE.read_text()))
    draw_chart(load("h100"), ROOT / "docs/memory_bound.svg")
