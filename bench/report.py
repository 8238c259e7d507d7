"""Rewrites the tables of docs/performance.md, and its charts, from the JSON files in bench/results.

The page marks each table's place with `<!-- FILE SET -->` and `<!-- end -->`. The set `summary` has a line
for each set, `models` and `steps` one for each model, and `tokens` one for each comparison with llama.cpp.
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
LLAMA_RUNNERS = {"llama.cpp": "llama.cpp, Vulkan", "vulkan": "Kernelry, Vulkan", "cuda": "Kernelry, CUDA"}
GREY, LIGHT_BLUE, BLUE = "#a0a4ab", "#7fa6e8", "#2563c9"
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


def steps(report: Report) -> str:
    titles = [title for title, row in report["torch"].items() if "peak_mb" in row]

    def line(runner: str) -> list[str]:
        device, _, compiles = runner.partition("+")
        ours, theirs = ([report[who][title] for title in titles] for who in (runner, "torch"))
        pairs = list(zip(ours, theirs, strict=True))
        return [
            NAMES.get(device, "PyTorch") + (", compiled" if compiles else ""),
            *(f"{row['ms']:.1f}" for row in ours),
            f"{geometric_mean(b['ms'] / a['ms'] for a, b in pairs):.2f}x",
            f"{max(a['peak_mb'] / b['peak_mb'] for a, b in pairs):.2f}x",
        ]

    return table(["Training step, ms", *titles, "Speed", "Memory"], [line(runner) for runner in report])


def tokens(report: Report) -> str:
    rows = [
        [case, *(f"{rates[who]:,.0f} ({rates[who] / rates['llama.cpp']:.2f}x)" for who in LLAMA_RUNNERS)]
        for case, rates in report["cases"].items()
    ]
    return table(["Tokens a second", *LLAMA_RUNNERS.values()], rows)


WHOLE = {"summary": summary, "models": models, "steps": steps, "tokens": tokens}


def rewritten(page: str) -> str:
    def fill(marker: re.Match[str]) -> str:
        report, name = load(marker[2]), marker[3]
        return marker[1] + (WHOLE[name](report) if name in WHOLE else cases(report, name))

    return re.sub(r"(<!-- (\S+) (\S+) -->\n).*?(?=<!-- end -->)", fill, page, flags=re.DOTALL)


def new_chart(rows: int, columns: int, height: float) -> Any:
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "kernelry", "font.family": "sans-serif"})
    return pyplot.subplots(rows, columns, figsize=(7, height), sharey=True, layout="constrained")


def draw_bars(axes: Any, title: str, values: dict[str, float], colors: list[str], form: str) -> None:
    axes.bar_label(axes.barh(list(values), list(values.values()), color=colors), fmt=form, padding=3)
    axes.set(xlim=(0, 1.25 * max(values.values())), ylim=(len(values) - 0.4, -0.6), xticks=[])
    axes.set_title(title, size=10)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def draw_memory_bound(report: Report) -> Any:
    shares, colors = {}, []
    for who in runners(report, ["memory"]):
        is_theirs = who in ("eager", "compiled")
        label = NAMES[who] if is_theirs else f"Kernelry, {NAMES[who]}"
        shares[label] = 100 * (figure(report, "memory", who) or 0)
        colors.append(GREY if is_theirs else BLUE)
    chart, axes = new_chart(1, 1, 2.4)
    title = f"Memory-bound operators: share of the copy limit, {report['hardware']}"
    draw_bars(axes, title, shares, colors, "{:.0f}%")
    return chart


def draw_llama(report: Report) -> Any:
    chart, grid = new_chart(2, 2, 3)
    chart.suptitle(f"An 8B Llama: tokens a second, {report['hardware']}", size=10)
    for axes, (case, rates) in zip(grid.flat, report["cases"].items(), strict=True):
        values = {label: rates[who] for who, label in LLAMA_RUNNERS.items()}
        draw_bars(axes, case, values, [GREY, LIGHT_BLUE, BLUE], "{:,.0f}")
    return chart


if __name__ == "__main__":
    PAGE.write_text(rewritten(PAGE.read_text()))
    charts = {"memory_bound": draw_memory_bound(load("h100")), "llama": draw_llama(load("h100_llama"))}
    for stem, drawn in charts.items():
        drawn.savefig(ROOT / f"docs/{stem}.svg", metadata={"Date": None, "Creator": None})
