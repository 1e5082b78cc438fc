"""Prints a table for each project from the results of bench/compiles.py."""

import json
import statistics
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from compile_cases import CASES
from report import median, seconds

Result = dict[str, Any]
# A builder without a compile cache compiles everything in these cases. Its first build stands in for them.
LIKE_FIRST = {"earlier-step", "source", "verify", "shared-directory", "shared-registry", "killed"}


def read_results(file: Path) -> list[Result]:
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def median_seconds(results: list[Result], project: str, builder: str, case: str) -> float | None:
    times = [
        run["seconds"] for run in results if (run["project"], run["builder"], run["case"]) == (project, builder, case)
    ]
    return statistics.median(times) if times else None


def describe_compiles(compiles: dict[str, Any]) -> str:
    names = ("hits", "misses", "uncached", "target_hits", "target_misses", "verified", "seconds_uncached")
    return ", ".join(f"{compiles[name]} {name.replace('_', ' ')}" for name in names if compiles.get(name))


def ratio(results: list[Result], run: Result, time: float, other_builder: str) -> str:
    """The other builder's time divided by `time`. A star marks a comparison with the other's first build."""
    if run["builder"] == other_builder:
        return ""
    if other := median_seconds(results, run["project"], other_builder, run["case"]):
        return f"{other / time:.2f}"
    if run["case"] in LIKE_FIRST and (other := median_seconds(results, run["project"], other_builder, "first")):
        return f"{other / time:.2f}*"
    return ""


def row(results: list[Result], runs: list[Result]) -> str:
    last = runs[-1]
    time = median(runs, "seconds")
    times = [run["seconds"] for run in runs]
    spread = f"{seconds(min(times))} to {seconds(max(times))}, {len(runs)} runs" if len(runs) > 1 else "1 run"
    cells = [last["case"], last["builder"], seconds(time), spread]
    cells += [ratio(results, last, time, other) for other in ("buildkit", "slipway-uncached")]
    cells += [seconds(median(runs, "build_seconds")), describe_compiles(last["compiles"])]
    return "| " + " | ".join(cells) + " |"


def print_tables(results: list[Result]) -> None:
    projects: dict[str, dict[tuple[str, str], list[Result]]] = defaultdict(lambda: defaultdict(list))
    for run in sorted(results, key=lambda run: list(CASES).index(run["case"])):
        projects[run["project"]][run["case"], run["builder"]].append(run)
    for project, rows in projects.items():
        print(f"\n{project}\n")
        print(
            "| Case | Builder | Median, s | Spread | Times as fast as BuildKit | Times as fast as slipway-uncached "
            "| Whole build, s | Compiles of the last run |"
        )
        print("|---|---|--:|---|--:|--:|--:|---|")
        for runs in rows.values():
            print(row(results, runs))
    print("\nA star marks a comparison with the other builder's first build.")


if __name__ == "__main__":
    print_tables(read_results(Path(sys.argv[1])))
