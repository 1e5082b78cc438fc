"""Times the compile step of real projects, with and without compile caches. docs/performance.md has the method.

It needs root. BuildKit needs a Docker daemon that serves nothing else, because the benchmark empties its store.
Each result is appended to a file of JSON lines, so the benchmark can run in pieces.
"""

import argparse
import json
import os
from collections.abc import Callable, Collection
from functools import partial
from itertools import product
from pathlib import Path

from compile_builders import BUILDER_NAMES, all_builders
from compile_cases import CASES, Trial
from compile_progress import Progress
from compile_projects import PROJECTS, Lab
from compile_report import median_seconds, print_tables, read_results


def names_from(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = text.split(",")
        for name in names:
            if name not in known:
                raise argparse.ArgumentTypeError(f"{name} is not one of {', '.join(known)}")
        return names

    return parse


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--lab", type=Path, required=True, help="a directory for the base images and the stores")
    parser.add_argument("--slipway", type=Path, default=Path("build/slipway"))
    parser.add_argument("--registry", default="127.0.0.1:5000", help="on loopback, for the case shared-registry")
    for flag, known in (("--projects", PROJECTS), ("--builders", BUILDER_NAMES), ("--cases", CASES)):
        parser.add_argument(flag, type=names_from(known), default=list(known), help=",".join(known))
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--prepare-only", action="store_true", help="make the base images, and measure nothing")
    return parser.parse_args()


def first_build_seconds(results: Path, project: str, builder: str) -> float | None:
    return median_seconds(read_results(results), project, builder, "first")


def record(results: Path, trial: Trial, case: str, progress: Progress) -> None:
    result = {
        "project": trial.project.name,
        "builder": trial.builder.name,
        "case": case,
        # The trivial steps have no compile step.
        "seconds": progress.build_seconds if case == "steps" else progress.compile_seconds,
        "build_seconds": round(progress.build_seconds, 3),
        "load": round(os.getloadavg()[1], 1),  # far above the number of cores, other work has disturbed the run
        "compiles": progress.statistics,
    }
    print(json.dumps(result), flush=True)
    with results.open("a") as file:
        file.write(json.dumps(result) + "\n")
    (trial.lab.root / f"{trial.project.name}-{trial.builder.name}-{case}.log").write_text("".join(progress.log))


def main() -> None:
    args = parse_arguments()
    lab = Lab(args.lab)
    program = args.slipway.resolve()
    projects = [PROJECTS[name] for name in args.projects]
    lab.prepare(projects, program)
    if args.prepare_only:
        return

    builders = all_builders(lab, program)
    for project, _, name in product(projects, range(args.runs), args.builders):
        whole_compile_seconds = partial(first_build_seconds, args.results, project.name, name)
        trial = Trial(lab, project, builders[name], args.registry, whole_compile_seconds)
        for case in args.cases:
            if progress := CASES[case](trial):
                record(args.results, trial, case, progress)
    print_tables(read_results(args.results))


if __name__ == "__main__":
    main()
