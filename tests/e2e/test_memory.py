"""A build keeps within its memory and its cores, whatever its steps start."""

import json
import os
import re
from pathlib import Path

import pytest
from harness import tool

START = "FROM base AS start\nCOPY hog /bin/\n"
EIGHT = "for i in 1 2 3 4 5 6 7 8; do (hog 100 && touch /done$i) & done; wait"
# The kernel is the judge: this loop creates /was-paused when it sees a hog in the state T, which means stopped.
WATCH = "( (until grep -qs '(hog) T' /proc/[0-9]*/stat; do sleep 0.02; done; touch /was-paused) & );"


@pytest.fixture(scope="session")
def hog(tmp_path_factory):
    path = tmp_path_factory.mktemp("hog") / "hog"
    tool("gcc", "-static", Path(__file__).with_name("hog.c"), "-o", path)
    return path.read_bytes()


@pytest.fixture(autouse=True)
def with_hog(slipway, hog):
    slipway.write("hog", hog, 0o755)


@pytest.fixture
def cgroup(slipway):
    """Runs Slipway in a cgroup of 300 MiB, which the kernel enforces."""
    own = re.search(r":memory:(.*)", Path("/proc/self/cgroup").read_text())
    if not own or re.search("build-(sanitize|threads)", str(slipway.program)):
        pytest.skip("needs version 1 of cgroups, and a program of the usual size")
    folder = Path(f"/sys/fs/cgroup/memory{own[1]}/slipway-test-{os.getpid()}")
    folder.mkdir()
    (folder / "memory.limit_in_bytes").write_text("300M")
    wrapper = slipway.folder / "limited"
    wrapper.write_text(f'#!/bin/sh\necho $$ >{folder}/cgroup.procs && exec {slipway.program} "$@"\n')
    wrapper.chmod(0o755)
    slipway.program = wrapper
    yield lambda: int(re.search(r"oom_kill (\d+)", (folder / "memory.oom_control").read_text())[1])
    folder.rmdir()


def events(image, kind):
    return [one for one in map(json.loads, image.result.stderr.splitlines()) if one["event"] == kind]


def test_eight_compilers_share_what_two_need(slipway):
    dockerfile = f"{START}RUN {WATCH} {EIGHT}\n"
    image = slipway.build(dockerfile, "--memory=256m", "--cpus=8", "--progress=json")
    assert len(list(image.root.glob("done*"))) == 8
    assert (image.root / "was-paused").exists()
    ((stage,),) = [one["stages"] for one in events(image, "summary")]
    assert 100 << 20 <= stage["peak_memory"] <= 256 << 20
    assert "out of memory" not in image.result.stderr
    plan = json.loads(slipway("plan", "--format=json", *slipway.build_args(dockerfile)[1:]).stdout)
    assert plan["stages"][0]["steps"][1]["peak_memory"] == stage["peak_memory"]


def test_nothing_is_paused_while_everything_fits(slipway):
    image = slipway.build(f"{START}RUN {WATCH} hog 100 & hog 100 & wait\n", "--memory=2g", "--cpus=2")
    assert not (image.root / "was-paused").exists()


def test_the_limit_of_a_cgroup_is_found(slipway, cgroup):
    assert len(list(slipway.build(f"{START}RUN {EIGHT}\n").root.glob("done*"))) == 8
    assert cgroup() == 0


def test_stages_that_start_together_share_one_budget(slipway):
    stages = "".join(f"FROM start AS s{i}\nRUN hog 100 && touch /done{i}\n" for i in range(8))
    copies = "".join(f"COPY --from=s{i} /done{i} /\n" for i in range(8))
    slipway.env["SLURM_MEM_PER_NODE"] = "256"
    image = slipway.build(f"{START}{stages}FROM scratch\n{copies}")
    assert len(list(image.root.glob("done*"))) == 8
    assert "pausing" in image.result.stderr


def test_one_job_that_cannot_fit_is_no_success(slipway):
    for _ in ("first", "not cached"):
        message = slipway.fail(f"{START}RUN hog 300; true\n", "--memory=128MiB")
        assert re.search(r"out of memory: .* peak of 1[2-9]\d MiB, and the limit is 128 MiB; hog alone", message)


def test_a_child_that_the_kernel_killed_is_no_success(slipway, cgroup):
    assert "limit is 300 MiB" in slipway.fail(f"{START}RUN hog 400; true\n")
    assert cgroup() == 1


def test_a_limit_at_which_the_kernel_would_freeze_the_step_is_enforced(slipway, cgroup):
    (control,) = Path("/sys/fs/cgroup/memory").glob(f"**/slipway-test-{os.getpid()}/memory.oom_control")
    control.write_text("1")
    assert "limit is 300 MiB; hog alone" in slipway.fail(f"{START}RUN hog 400; true\n")


def test_a_step_that_runs_out_is_tried_again_with_more_caution(slipway):
    # Each seems to have stopped growing while the others start, which leaves no room for any to go on.
    script = "for i in 1 2 3; do hog 50 3000 70 & done; wait"
    image = slipway.build(f"{START}RUN {script}\n", "--memory=200m", "--cpus=3")
    assert "running the step again" in image.result.stderr


@pytest.mark.parametrize("how", ["asleep", "spinning"])
def test_a_large_process_may_wait_for_a_paused_one(slipway, how):
    tool("gcc", "-static", Path(__file__).with_name("waiter.c"), "-o", slipway.context / "waiter")
    small = "until [ -e /ready ]; do sleep 0.01; done; hog 20 500; touch /small"
    dockerfile = f"{START}COPY waiter /bin/\nRUN {WATCH} waiter {how} & {small}; wait\n"
    image = slipway.build(dockerfile, "--memory=200m", "--cpus=1")
    assert (image.root / "was-paused").exists()
    assert "running the step again" not in image.result.stderr


def test_cores(slipway):
    assert slipway.build("FROM base\nRUN nproc >/n\n", "--cpus=1").text("n") == "1\n"
    for flag in ("--cpus=0", "--cpus=many", "--memory=much", "--memory=32"):
        assert flag.split("=")[0] in slipway.fail("FROM base\n", flag, status=2)


def test_build_env_is_in_no_key_and_no_image(slipway):
    text = "FROM base\nENV MAX_JOBS=64\nRUN echo $MAX_JOBS $OWN >/jobs\n"
    first = slipway.build(text, "--build-env=MAX_JOBS=3")
    assert (first.text("jobs"), "MAX_JOBS=3" in json.dumps(first.config)) == ("3\n", False)
    assert slipway.build(text, "--build-env=MAX_JOBS=4").digest == first.digest
    for variable in ("OWN=1", "MAKEFLAGS=-j2 CC=clang"):
        assert "--build-arg" in slipway.fail(text, f"--build-env={variable}", status=2)
    slipway.env["SLIPWAY_CONFIG"] = str(slipway.write("site.toml", '[build]\nenv_names = ["OWN"]\n'))
    assert slipway.build(text, "--build-env=OWN=1", "--no-cache").text("jobs") == "64 1\n"


def test_a_parent_that_stops_with_its_child_is_woken(slipway):
    """As su does."""
    state = 'grep -qs "^State:.{}" /proc/$!/status'.format
    follow = f"hog 100 & while {state('[^Z]')}; do {state('T')} && kill -STOP $$; sleep 0.1; done"
    image = slipway.build(f"{START}RUN for i in 1 2 3 4 5 6; do sh -c '{follow}' & done; wait\n", "--memory=256m")
    assert "pausing" in image.result.stderr
