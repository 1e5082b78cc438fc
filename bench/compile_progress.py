"""Runs a build, and reads the time of its last step, the compile, from the builder's progress output."""

import json
import os
import re
import signal
import subprocess
import threading
import time
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Progress:
    """What a build has reported. A subclass reads one builder's output."""

    compile_has_started: bool = False
    compile_seconds: float | None = None
    build_seconds: float = 0
    statistics: dict[str, Any] = field(default_factory=dict)  # Slipway's `compiles`, or sccache's hits and misses
    log: list[str] = field(default_factory=list)

    def read(self, line: str) -> None:
        raise NotImplementedError


class SlipwayProgress(Progress):
    """Reads --progress=json."""

    compile_task: int | None = None

    def read(self, line: str) -> None:
        if not line.startswith("{"):
            self.log.append(line)
            return
        event = json.loads(line)
        if event["event"] == "output":
            self.log.append(event["text"])
        elif event["event"] in ("warning", "error"):
            self.log.append(event["message"] + "\n")
            print(f"{event['event']}: {event['message']}", flush=True)
        elif event["event"] == "started" and "step" in event and event["step"] == event["steps"]:
            self.compile_task = event["task"]
            self.compile_has_started = True
        elif event["event"] == "finished" and event["task"] == self.compile_task and event["outcome"] == "done":
            self.compile_seconds = event["seconds"]
            self.statistics = event.get("compiles", {})


class BuildKitProgress(Progress):
    """Reads --progress=plain, in which each line starts with the number of its step, as in "#7 DONE 1.5s"."""

    compile_task: str | None = None

    def read(self, line: str) -> None:
        self.log.append(line)
        task, _, text = line.rstrip().partition(" ")
        if re.match(r"\[(\S+ +)?(\d+)/\2\] RUN ", text):
            self.compile_task = task
            self.compile_has_started = True
        if task != self.compile_task:
            return
        if done := re.fullmatch(r"DONE ([\d.]+)s", text):
            self.compile_seconds = float(done[1])
        elif count := re.fullmatch(r"[\d.]+ Cache (hits|misses) +(\d+)", text):
            self.statistics[count[1]] = int(count[2])


def follow(command: list[str], env: dict[str, str] | None, progress: Progress, kill_after: float | None) -> Progress:
    """Runs the command. With `kill_after`, sends SIGKILL when the compile has run for that many seconds."""
    start = time.monotonic()
    with subprocess.Popen(
        command,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        process_group=0,
    ) as child:
        assert child.stdout
        killer = threading.Timer(kill_after or 0, os.killpg, (child.pid, signal.SIGKILL))
        try:
            for line in child.stdout:
                was_compiling = progress.compile_has_started
                progress.read(line)
                if kill_after is not None and progress.compile_has_started and not was_compiling:
                    killer.start()
        except KeyboardInterrupt:
            # The terminal's signal does not reach the child's process group.
            os.killpg(child.pid, signal.SIGINT)
            raise
        finally:
            killer.cancel()
    progress.build_seconds = time.monotonic() - start

    problem = ""
    if kill_after is not None:
        if child.returncode != -signal.SIGKILL or progress.compile_seconds is not None:
            problem = "ended its compile before the kill"
    elif child.returncode != 0:
        problem = "failed"
    elif progress.compile_seconds is None:
        problem = "did not run its last step"
    if problem:
        raise SystemExit(f"{' '.join(command)} {problem}:\n{''.join(progress.log)[-3000:]}")
    return progress
