"""Prints the tables of docs/performance.md from a file of results, and draws its chart."""

import json
import statistics
import sys
from collections import defaultdict
from pathlib import Path

COLOURS = {"Slipway": "#2563c9", "Slipway without root": "#7ba3e8", "BuildKit": "#8b949e", "buildah": "#c4cad1"}
Runs = list[dict[str, float]]


def median(runs: Runs, figure: str) -> float:
    return statistics.median(run.get(figure, 0) for run in runs)


def seconds(value: float) -> str:
    return f"{value:.{3 if value < 0.1 else 2 if value < 1 else 1}f}"


def megabytes(value: float) -> str:
    return f"{value / 1e6:,.{0 if value >= 1e6 else 2}f}" if value > 0 else ""


def row(workload: str, builder: str, runs: Runs, others: dict[str, Runs]) -> str:
    times = [run["seconds"] for run in runs]
    spread = f"{seconds(min(times))} to {seconds(max(times))}, {len(runs)} runs" if len(runs) > 1 else "1 run"
    ahead = median(others["BuildKit"], "seconds") / median(runs, "seconds") if "BuildKit" in others else 0
    sizes = [megabytes(median(runs, figure)) for figure in ("memory", "disk", "size")]
    lead = f"**{ahead:.1f}**" if builder.startswith("Slipway") and ahead else ""
    return "| " + " | ".join([workload, builder, seconds(median(runs, "seconds")), spread, lead, *sizes]) + " |"


def chart(results: dict[str, dict[str, Runs]]) -> str:
    """Each workload's bars are scaled to its slowest builder."""
    parts, y = [], 10
    for workload, builders in results.items():
        if "BuildKit" not in builders:
            continue
        parts.append(f'<text x="10" y="{y + 12}" font-weight="bold">{workload}</text>')
        slowest = max(median(runs, "seconds") for runs in builders.values())
        for builder, runs in builders.items():
            width = max(1, 400 * median(runs, "seconds") / slowest)
            parts.append(f'<rect x="170" y="{y}" width="{width:.0f}" height="14" fill="{COLOURS[builder]}"/>')
            parts.append(
                f'<text x="{176 + width:.0f}" y="{y + 12}">{builder} {seconds(median(runs, "seconds"))} s</text>'
            )
            y += 17
        y += 12
    top = f'<svg xmlns="http://www.w3.org/2000/svg" width="700" height="{y}" font-family="sans-serif" font-size="12">'
    return "\n".join([top, '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])


def main() -> None:
    results: dict[str, dict[str, Runs]] = defaultdict(lambda: defaultdict(list))
    for run in map(json.loads, Path(sys.argv[1]).read_text().splitlines()):
        results[run["workload"]][run["builder"]].append(run)
    print("| Workload | Builder | Median, s | Spread | Times as fast | Memory, MB | Disk, MB | Image, MB |")
    print("|---|---|--:|---|--:|--:|--:|--:|")
    for workload, builders in results.items():
        for number, builder in enumerate(name for name in COLOURS if name in builders):
            print(row(workload * (number == 0), builder, builders[builder], builders))
    print("\n| Floor, on a tar of the payload | Seconds |\n|---|--:|")
    for workload, builders in results.items():
        if "floor" in builders:
            print(f"| {workload} | {seconds(median(builders['floor'], 'seconds'))} |")
    if len(sys.argv) > 2:
        Path(sys.argv[2]).write_text(chart({name: {b: r[b] for b in COLOURS if b in r} for name, r in results.items()}))


if __name__ == "__main__":
    main()
