#!/usr/bin/python3
"""Runs the tests that depend on the kernel, under the kernels of Debian 11, 12 and 13.

Each file cases/NAME.sh is one case, which passes if it exits with 0. guest/init says what a case finds.
"""

import argparse
import os
import re
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.dont_write_bytecode = True
sys.path.insert(0, str(HERE.parent / "e2e"))

from harness import make_busybox_layout, tool  # noqa: E402
from machine import boot  # noqa: E402
from nodes_lab import copy_real_compiler, write_project, write_tools  # noqa: E402

SUITES = {"5.10": "bullseye", "6.1": "bookworm", "6.12": "trixie"}
SHORT_KERNEL = "6.1"
# The short form runs the cases that have this line.
SHORT_MARK = "# Part of the short form."
# Only a guest that hangs should reach this limit.
SECONDS_PER_CASE = 900
SECONDS_PER_SIMULATION = 7200
# guest/init reports each case with such a line.
VERDICT = re.compile(r"case (\S+) (passed|skipped|failed)\b")


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help=f"a few cases on Linux {SHORT_KERNEL}, as in CI")
    parser.add_argument("--kernel", action="append", choices=SUITES, help="only this kernel")
    parser.add_argument("--verbose", action="store_true", help="show the output of cases that pass too")
    parser.add_argument("--simulation", type=Path, help="a context from bench/nodes.py, for the case nodes_nfs")
    parser.add_argument("cases", nargs="*", metavar="CASE", help="only the cases whose names start with this")
    return parser.parse_args()


def select_cases(arguments):
    paths = sorted(HERE.glob("cases/*.sh"))
    if arguments.short:
        paths = [path for path in paths if SHORT_MARK in path.read_text()]
    return [path.stem for path in paths if path.stem.startswith(tuple(arguments.cases) or "")]


def prepare_job(job, program):
    """Fills the guest's /job. The host builds each image first, with the script that the guests use."""
    shutil.copytree(HERE / "guest", job)
    for name in ("cases", "images"):
        shutil.copytree(HERE / name, job / name)
    shutil.copy(program, job / "bin/slipway")
    make_busybox_layout(job / "base")

    (job / "digests").mkdir()
    env = os.environ | {"SLIPWAY_STORE": str(job.with_name("store")), "SLIPWAY_CONFIG": "/dev/null"}
    for path in HERE.glob("images/*.Dockerfile"):
        (job / "digests" / path.stem).write_text(tool(job / "bin/image_digest", path.stem, env=env))


def write_spread_context(context, simulation):
    """The context of a step for several workers. By default the project is a small one."""
    if simulation:
        shutil.copytree(simulation, context, symlinks=True)
        (context / "workers").write_text("16")
        return
    write_tools(context / "root")
    write_project(context / "root/src", count=30, seconds=2)
    (context / "root/bin").mkdir()
    for applet in ("sh", "cat"):
        shutil.copy(shutil.which("busybox"), context / "root/bin" / applet)
    step = "# slipway: spread\nRUN PATH=/sleeping:$PATH ninja -j1\n"
    (context / "Dockerfile").write_text(f"FROM scratch\nCOPY root /\nWORKDIR /src\n{step}")
    (context / "workers").write_text("3")


def write_archive(path, job, program):
    """The libraries go to the same paths as on the host."""

    def owned_by_root(member):
        readable = 0o755 if member.mode & 0o100 else 0o644
        member.uid, member.gid, member.uname, member.gname, member.mode = 0, 0, "", "", readable
        return member

    with tarfile.open(path, "w", format=tarfile.GNU_FORMAT, dereference=True) as tar:
        tar.add(job, "job", filter=owned_by_root)
        for library in re.findall(r"/\S+", tool("ldd", program)):
            tar.add(library, filter=owned_by_root)


def run_guest(kernel, archive, work, cases, is_simulation):
    """Returns the cases that have failed, or that the guest never finished."""
    seconds = SECONDS_PER_CASE * len(cases) + (SECONDS_PER_SIMULATION if is_simulation else 0)
    verdicts = {}
    for line in boot(SUITES[kernel], archive, work, seconds, is_simulation):
        print(f"{kernel:5} {line.rstrip()}", flush=True)
        if verdict := VERDICT.match(line):
            verdicts[verdict[1]] = verdict[2]
    if len(verdicts) < len(cases):
        console = (work / "console").read_text(errors="replace").splitlines()
        print("The guest stopped early. The end of its console:", *console[-30:], sep="\n")
    return [f"{case} on {kernel}" for case in cases if verdicts.get(case, "failed") == "failed"]


def main():
    arguments = parse_arguments()
    os.environ["PATH"] += ":/usr/sbin"
    program = Path(os.environ.get("SLIPWAY", HERE.parents[1] / "build/slipway")).resolve()
    kernels = arguments.kernel or ([SHORT_KERNEL] if arguments.short else list(SUITES))
    cases = select_cases(arguments)
    if not cases:
        sys.exit(f"No case is selected. The cases are in {HERE / 'cases'}.")

    with tempfile.TemporaryDirectory(prefix="slipway-kernels-", dir="/var/tmp") as name:
        work = Path(name)
        prepare_job(work / "job", program)
        if any("/job/compiler" in (HERE / f"cases/{case}.sh").read_text() for case in cases):
            copy_real_compiler(work / "job/compiler")
        if "nodes_nfs" in cases:
            write_spread_context(work / "job/spread", arguments.simulation)
        settings = (
            f"cases=({' '.join(cases)}) short={str(arguments.short).lower()} verbose={str(arguments.verbose).lower()}\n"
        )
        (work / "job/settings").write_text(settings)
        write_archive(work / "job.tar", work / "job", program)
        failures = []
        for kernel in kernels:
            failures += run_guest(kernel, work / "job.tar", work, cases, arguments.simulation is not None)
    if failures:
        sys.exit("Failed: " + ", ".join(failures))


if __name__ == "__main__":
    main()
