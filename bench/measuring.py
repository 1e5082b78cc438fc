"""Runs one command for a benchmark."""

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
