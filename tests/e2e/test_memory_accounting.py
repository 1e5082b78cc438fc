"""The budget counts what a step really holds, pauses only what must wait, and survives Ctrl-Z."""

import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import tool

START = "FROM base\nCOPY holder /bin/\n"
MIB = 1 << 20
FOREVER = "sleep 200000"


@pytest.fixture(scope="session")
def holder(tmp_path_factory):
    path = tmp_path_factory.mktemp("holder") / "holder"
    tool("gcc", "-static", "-pthread", Path(__file__).with_name("holder.c"), "-o", path)
    return path.read_bytes()


@pytest.fixture(autouse=True)
def with_holder(slipway, holder):
    slipway.write("holder", holder, 0o755)


def build(slipway, command, *flags):
    """Builds one RUN, and returns the progress as text, and the stage's figures."""
    progress = slipway(*slipway.build_args(f"{START}RUN {command}\n", "--progress=json", *flags)).stderr
    (summary,) = [event for event in map(json.loads, progress.splitlines()) if event["event"] == "summary"]
    return progress, summary["stages"][0]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


TOO_LARGE = {
    "forks that write": f"holder private 40 fork 1 rewrite 0 {FOREVER}",
    "a shared mapping": f"holder shared 80 {FOREVER}",
    "a System V segment": f"holder sysv 80 {FOREVER}",
    "a memfd": f"holder memfd 80 {FOREVER}",
    "/dev/shm": f"dd if=/dev/zero of=/dev/shm/file bs=1M count=80; {FOREVER}",
    "a linked tmpfs": f"--mount=type=tmpfs,target=/link dd if=/dev/zero of=/link/file bs=1M count=80; {FOREVER}",
    "no main thread": f"holder thread 0 private 80 {FOREVER}",
}


@pytest.mark.parametrize("case", TOO_LARGE)
def test_memory_of_every_kind_counts(slipway, case):
    message = slipway.fail(f"{START}RUN ln -s /tmp /link\nRUN {TOO_LARGE[case]}\n", "--memory=64m")
    assert "out of memory: the step reached a peak of" in message


def test_forks_and_tmpfs_count_without_root(user, holder):
    user.write("holder", holder, 0o755)
    command = f"holder memfd 18 shm-file 18 private 18 fork 1 rewrite 0 {FOREVER}"
    assert "out of memory" in user.fail(f"{START}USER app\nRUN {command}\n", "--memory=64m")


SHARED = {
    "forks": "private 40 fork 4 sleep 300",
    "a double fork": "private 40 detach 0 sleep 300",
    "vfork": "private 40 vfork 1200",
    "a shared mapping": "shared 40 fork 3 rewrite 0 sleep 300",
    "a mapped memfd": "mapped-memfd 40 fork 3 rewrite 0 sleep 300",
    "a mapped file of a tmpfs": "shm-file 40 fork 3 rewrite 0 sleep 300",
}


@pytest.mark.parametrize("case", SHARED)
def test_shared_pages_count_once(slipway, case):
    progress, stage = build(slipway, f"holder {SHARED[case]}; true", "--memory=64m")
    assert "out of memory" not in progress
    assert 30 * MIB < stage["peak_memory"] < 56 * MIB


def test_forked_workers_take_turns(slipway):
    _, stage = build(slipway, "holder private 50 fork 4 rewrite 0 sleep 100", "--memory=200m")
    assert 90 * MIB < stage["peak_memory"] < 250 * MIB


def test_processes_that_fit_are_not_paused(slipway):
    command = "for i in 1 2 3; do holder private 45 sleep 300 & done; wait"
    assert "pausing" not in slipway(*slipway.build_args(f"{START}RUN {command}\n", "--memory=200m")).stderr


def test_no_process_waits_for_a_daemon(slipway):
    """The second process ends at 97% of the budget, where a compiler beside it would be waited for."""
    daemon = "ln /bin/holder /bin/server; server private 30 poll 200000 & sleep 3"
    dockerfile = f"{START}RUN {daemon}; holder private 163 sleep 100\n"
    assert "pausing" not in slipway(*slipway.build_args(dockerfile, "--memory=200m")).stderr


def test_the_time_of_a_daemons_children_counts(slipway):
    daemon = "(holder spin 500; touch /done; sleep 200) &"
    _, stage = build(slipway, f"{daemon} until [ -e /done ]; do sleep 0.1; done; sleep 0.2")
    assert stage["cpu_seconds"] >= 0.4


def states_of(marker):
    """The states of the processes that have the marker among their arguments."""
    states = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if marker.encode() in (process / "cmdline").read_bytes().split(b"\0"):
                states.append((process / "stat").read_text().rpartition(") ")[2][0])
    return sorted(states)


@pytest.mark.parametrize("ending", ["fg", "kill -9"])
def test_ctrl_z_stops_the_steps(slipway, ending):
    marker = os.urandom(8).hex()
    script = f"holder {marker} 0 {FOREVER} & sh -c 'kill -STOP $$' {marker} & holder {marker} 0 {FOREVER}; true"
    command = [slipway.program, *slipway.build_args(f"{START}RUN {script}\n")]
    # A shell gives each job a process group. The kernel ignores SIGTSTP in a group that has no shell.
    job = subprocess.Popen(command, env=slipway.env, stderr=subprocess.DEVNULL, process_group=0)
    try:
        wait_until(lambda: states_of(marker) == ["S", "S", "T"])
        for _ in ("first", "again"):
            os.killpg(job.pid, signal.SIGTSTP)
            assert os.WSTOPSIG(os.waitpid(job.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
            wait_until(lambda: states_of(marker) == ["T", "T", "T"])
            if ending == "kill -9":
                break
            os.killpg(job.pid, signal.SIGCONT)
            wait_until(lambda: states_of(marker) == ["S", "S", "T"])
    finally:
        job.kill()
        job.wait()
    wait_until(lambda: not states_of(marker))
