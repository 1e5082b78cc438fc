"""Runs one command for a benchmark, and records the result."""

import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Measured:
    seconds: float
    memory: int  # the peak of its largest process, in bytes
    status: int
    output: str


def measure(*args: str | Path, env: dict[str, str] | None = None, statuses: tuple[int, ...] = (0,)) -> Measured:
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        start = time.monotonic()
        child = subprocess.Popen(args, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.monotonic() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        text = log.read()
    if child.returncode not in statuses:
        raise SystemExit(f"{' '.join(map(str, args))} failed:\n{text[-3000:]}")
    return Measured(seconds, usage.ru_maxrss * 1024, child.returncode, text)


def record(results: Path, workload: str, builder: str, **figures: float) -> None:
    """Prints a line for report.py, and appends the line to `results`."""
    line = json.dumps({"workload": workload, "builder": builder} | figures)
    print(line, flush=True)
    with results.open("a") as file:
        file.write(line + "\n")
