"""finish_install.py MARKER [--compile-bytecode]

Makes the files that uv has installed since the file MARKER was created the same in every build.

- Each file gets one fixed time. With -lineinfo, nvcc records the times of the headers that a kernel uses.
- The bytecode of a module depends on what its process has compiled before, and uv's workers take files as they come.
  Here, each directory is compiled in a fresh process.
"""

from __future__ import annotations

import csv
import glob
import os
import py_compile
import sys
import sysconfig
import warnings

# 2 January 1980 lies in 1980 in every time zone, so a zip archive can hold that time.
FIXED_TIME = 315619200


def list_new_files(site: str, marker: str) -> list[str]:
    files: list[str] = []
    for record in glob.glob(os.path.join(glob.escape(site), "*.dist-info", "RECORD")):
        if os.stat(record).st_mtime_ns < os.stat(marker).st_mtime_ns:
            continue
        with open(record, newline="", encoding="utf-8") as lines:
            files += [os.path.normpath(os.path.join(site, row[0])) for row in csv.reader(lines) if row]
    return [file for file in files if os.path.isfile(file)]


def compile_modules(modules: list[str]) -> None:
    """A file that is no valid Python, such as a template, is skipped."""
    warnings.simplefilter("ignore")
    for module in modules:
        py_compile.compile(module, quiet=2, invalidation_mode=py_compile.PycInvalidationMode.CHECKED_HASH)


def wait_for_child() -> None:
    _, status = os.wait()
    if status != 0:
        sys.exit("slipway: error: Python's bytecode could not be written")


def compile_in_fresh_processes(modules: list[str]) -> None:
    # pathlib and multiprocessing would intern strings in this process, and so change the children's bytecode.
    by_directory: dict[str, list[str]] = {}
    for module in sorted(modules):
        by_directory.setdefault(os.path.dirname(module), []).append(module)

    core_count = len(os.sched_getaffinity(0))
    running = 0
    for group in by_directory.values():
        if running == core_count:
            wait_for_child()
            running -= 1
        if os.fork() == 0:
            compile_modules(group)
            os._exit(0)
        running += 1
    for _ in range(running):
        wait_for_child()


def main(marker: str, flags: list[str]) -> None:
    modules: list[str] = []
    # Where lib64 is a symlink to lib, the second directory has no new files left.
    for site in (sysconfig.get_path("purelib"), sysconfig.get_path("platlib")):
        for file in list_new_files(site, marker):
            os.utime(file, (FIXED_TIME, FIXED_TIME))
            if file.endswith(".py") and file.startswith(site + "/"):
                modules.append(file)
    if "--compile-bytecode" in flags:
        compile_in_fresh_processes(modules)


main(sys.argv[1], sys.argv[2:])
