"""Builds that share a store, uploads that outlast a stop, and builds with more stages than the limits allow."""
# ruff: noqa: F811

import signal
import threading
from contextlib import contextmanager

import pytest
from harness import steps
from registry_lab import lab, registries  # noqa: F401
from test_isolation import eventually

# Counts its runs in a cache mount, and ends with the status that the test puts there.
HELD = """
    FROM base
    RUN --mount=type=cache,target=/c echo >>/c/runs; until [ -s /c/status ]; do sleep 0.02; done; \\
        status=$(cat /c/status); echo 0 >/c/status; exit $status
"""


@contextmanager
def running(slipway, *args):
    with slipway.start(*args) as build:
        try:
            yield build
        finally:
            build.kill()


def read_until(build, words):
    assert any(words in line for line in build.stderr), f"the build ended without saying {words}"


def end_of(build):
    build.stderr.read()
    return build.wait()


@pytest.mark.parametrize(("ending", "runs"), [("succeeds", 1), ("fails", 2), ("is killed", 2)])
def test_two_builds_run_a_step_once(slipway, ending, runs):
    args = slipway.build_args(HELD, "--output=type=cacheonly")
    with running(slipway, *args) as first:
        assert eventually(lambda: list(slipway.store.glob("local/caches/*/0/runs")))
        (cache,) = slipway.store.glob("local/caches/*/0")
        with running(slipway, *args) as second, running(slipway, *args) as impatient:
            read_until(second, f"waiting for another build that is running this step (process {first.pid})")
            read_until(impatient, "waiting for another build")
            impatient.send_signal(signal.SIGINT)
            assert end_of(impatient) == 130

            if ending == "is killed":
                first.kill()
                first.wait()
            (cache / "status").write_text("1" if ending == "fails" else "0")
            assert end_of(first) == {"succeeds": 0, "fails": 1, "is killed": -9}[ending]
            assert end_of(second) == 0
    assert len((cache / "runs").read_text()) == runs


def test_builds_that_need_steps_in_opposite_orders_do_not_deadlock(slipway):
    stages = "".join(f"FROM base AS s{n}\nRUN --mount=type=cache,target=/c echo {n} >>/c/runs\n" for n in range(6))
    for name, order in (("up", range(6)), ("down", reversed(range(6)))):
        stages += f"FROM scratch AS {name}\n" + "".join(f"COPY --from=s{n} /etc /{n}\n" for n in order)
    args = slipway.build_args(stages, "--output=type=cacheonly")
    with running(slipway, *args, "--target=up") as up, running(slipway, *args, "--target=down") as down:
        assert (end_of(up), end_of(down)) == (0, 0)
    (runs,) = slipway.store.glob("local/caches/*/0/runs")
    assert sorted(runs.read_text().split()) == list("012345")


@pytest.mark.parametrize("stop", ["fail-fast", "ctrl-c", "ctrl-c twice"])
def test_a_stop_waits_for_the_upload_of_finished_steps(slipway, lab, stop):
    front = lab.front("open", "http")
    may_upload = threading.Event()

    def hold(front, request):
        may_upload.wait(120)
        request.reply(*front.forward(request))

    front.on("^POST", hold)
    cache = f"{front.host}/{lab.repository}:cache"
    finished = "FROM base\nRUN echo 1 >/one\nRUN echo 2 >/two\n"
    last = "false" if stop == "fail-fast" else "echo $((6 * 7))th; sleep 999"
    args = slipway.build_args(f"{finished}RUN {last}\n", f"--cache-to=type=registry,ref={cache}", "--fail-fast")
    with running(slipway, *args) as build:
        if stop == "fail-fast":
            read_until(build, "publish to the shared cache")
        else:
            read_until(build, "42th")
            build.send_signal(signal.SIGINT)
            read_until(build, "press Ctrl-C a second time to give up")
        if stop == "ctrl-c twice":
            build.send_signal(signal.SIGINT)
            assert end_of(build) == 130
        may_upload.set()
        assert end_of(build) == (1 if stop == "fail-fast" else 130)

    slipway.empty_store()
    ran = steps(slipway.build(finished, f"--cache-from={cache}", "--progress=json").result.stderr, "done")
    assert len(ran) == (2 if stop == "ctrl-c twice" else 0)


def side_by_side(count, command):
    stages = "".join(f"FROM base AS s{n}\nRUN {command} >/{n}\n" for n in range(count))
    return stages + "FROM scratch\n" + "".join(f"COPY --from=s{n} /{n} /\n" for n in range(count))


def test_the_soft_limit_on_files_is_raised_for_slipway_alone(slipway):
    slipway.prefix = ["prlimit", "--nofile=64:4000"]
    # No step ends before all have started.
    meet = "mktemp -p /c; until [ $(ls /c | wc -l) = 12 ]; do sleep 0.1; done"
    image = slipway.build(side_by_side(12, f"--mount=type=cache,target=/c {meet}; echo $(ulimit -Sn) $(ulimit -Hn)"))
    assert image.text("11") == "64 4000\n"


def test_stages_take_turns_under_a_low_hard_limit(slipway):
    slipway.prefix = ["prlimit", "--nofile=128:128"]
    assert slipway.build(side_by_side(24, "sleep 0.2; echo done")).text("23") == "done\n"


def test_a_chain_of_stages_needs_no_thread_for_each(slipway):
    chain = "".join(f"FROM s{n} AS s{n + 1}\nWORKDIR /d{n}\n" for n in range(200))
    args = slipway.build_args(f"FROM base AS s0\nRUN echo $((6 * 7))th; sleep 999\n{chain}")
    with running(slipway, *args) as build:
        read_until(build, "42th")
        with open(f"/proc/{build.pid}/status") as status:
            threads = next(int(line.split()[1]) for line in status if line.startswith("Threads:"))
    assert threads < 200


def test_a_cache_mount_that_cannot_be_read_is_reported(slipway):
    # No system call accepts so long a path.
    deep = "cd /c; for n in $(seq 25); do mkdir $(printf %0200d 0); cd -P 0*; done; touch f"
    text = f"FROM base\nRUN --mount=type=cache,id=deep,target=/c {deep}; true\n"
    told = slipway.build(text, "--cache-to=type=local,dest=cache,mounts=true").result.stderr
    assert 'the cache mount "deep" is not published' in told
