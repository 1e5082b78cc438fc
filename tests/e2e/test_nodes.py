"""Workers that build one stage together, as `slipway jobs --nodes` lists them, with real make and ninja."""
# ruff: noqa: F811

import itertools
import json
import random
import shutil
import signal
from contextlib import ExitStack

import pytest
from compile_lab import needs_x86
from harness import tool
from nodes_lab import Team, write_project, write_tools
from registry_lab import lab, registries  # noqa: F401
from slurm_lab import gated
from test_isolation import eventually

pytestmark = needs_x86

FILES = 20
SECONDS = 0.3
OPENING = "FROM base\nCOPY tools /\nCOPY src /src\nWORKDIR /src\nENV PATH=/sleeping:/usr/bin:/usr/local/bin:/bin\n"


@pytest.fixture(scope="session")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools") / "root"
    write_tools(folder)
    return folder


@pytest.fixture
def gate():
    with gated() as one:
        yield one


@pytest.fixture
def team_for(slipway, tools):
    """Lists the jobs of a Dockerfile that goes on from a project for the sleeping compiler."""
    with ExitStack() as stack:

        def list_jobs(steps, *flags, builder=slipway, files=FILES, seconds=SECONDS, **options):
            if not (builder.context / "src").exists():
                shutil.copytree(tools, builder.context / "tools")
                write_project(builder.context / "src", files, seconds)
            return Team(builder, stack, OPENING + steps + "\n", *flags, **options)

        yield list_jobs


def gated_step(gate, command):
    """All workers start the command together, however slowly they have come there."""
    return f"# slipway: spread\nRUN wget -qO- {gate.url}/step && {command}"


def open_when_all_wait(gate, count):
    assert eventually(lambda: len(gate.arrived) == count)
    gate.opened.set()


def finish(workers):
    """Returns what each node has compiled, as the worker knows it whose result is kept."""
    for worker in workers:
        worker.finish()
    winners = [
        worker
        for worker in workers
        if any(event.get("outcome") == "done" and "compiles" in event for event in worker.events())
    ]
    assert len(winners) == 1
    return winners[0].compiled_by_node()


def total(by_node):
    return sum(share["compiles"] for share in by_node.values())


def assert_complete(team, *flags):
    image = team.assemble(*flags)
    assert image.text("src/program") == image.text("src/expected")
    return image


def test_jobs_lists_a_compiling_stage_once_for_each_node(slipway):
    def jobs(*flags):
        text = "FROM base AS one\n# slipway: spread\nRUN true\nFROM one AS two\n# slipway: no-spread\nRUN true\n"
        arguments = slipway.build_args(text, "--cache-to=type=local,dest=cache", *flags)[1:]
        listed = json.loads(slipway("jobs", *arguments).stdout)["jobs"]
        return [(job["stage"], job["after"], job.get("node_number"), job.get("nodes")) for job in listed]

    single = [("one", [], None, None), ("two", ["one"], None, None)]
    assert jobs("--nodes=2") == [("one", [], 1, 2), ("one", [], 2, 2), single[1]]
    assert jobs() == jobs("--nodes=1") == jobs("--nodes=2", "--no-compile-cache") == single


def test_a_bad_number_of_nodes_is_refused(slipway):
    text, cache = "FROM base\nRUN true\n", "--cache-to=type=local,dest=cache"
    assert "add --executor slurm" in slipway.fail(text, "--nodes=2", status=2)
    assert "a number above 0" in slipway.fail(text, "--nodes=0", status=2)
    assert "at most 256" in slipway.fail(text, "--nodes=257", "--executor=slurm", cache, status=2)
    worker = ["worker", "--cache=type=local,src=cache", "0" * 64, "stage", "--nodes=2"]
    assert "--node-number is missing" in slipway(*worker, status=2).stderr
    assert "node 3 of 2" in slipway(*worker, "--node-number=3", status=2).stderr


@pytest.mark.parametrize(
    "command",
    [
        "ninja -j1",
        "make -sj 2 -- program",
        "MAKEFLAGS=-j2 make",
        "echo 'all:; $(MAKE) program' | make -j2 -f -",
    ],
)
def test_the_nodes_divide_the_compiles_whatever_the_job_count(team_for, gate, command):
    team = team_for(gated_step(gate, command))
    workers = team.start_all()
    open_when_all_wait(gate, 3)
    by_node = finish(workers)

    assert sorted(by_node) == ["w1", "w2", "w3"]
    assert total(by_node) == FILES
    # A node with one core has run its compiles one after the other.
    assert all(share["seconds"] >= share["compiles"] * SECONDS for share in by_node.values())
    assert len(gate.arrived) == 3
    assert_complete(team)


def test_workers_without_root_divide_the_compiles(team_for, user, gate):
    team = team_for(gated_step(gate, "make -j2"), builder=user, nodes=2)
    workers = team.start_all()
    open_when_all_wait(gate, 2)
    by_node = finish(workers)
    assert (sorted(by_node), total(by_node)) == (["w1", "w2"], FILES)
    assert_complete(team)


def test_a_node_runs_no_more_compiles_than_fit_its_memory(team_for):
    team = team_for("# slipway: job-memory 300MB\nRUN ninja -j64", files=6)
    (share,) = finish([team.start(1, "--memory=500MB", "--cpus=2")]).values()
    assert share["seconds"] >= 6 * SECONDS


@pytest.mark.parametrize("make", ["make", "nproc && make -j$((2 - 1))"])
def test_a_serial_makefile_keeps_its_order_in_the_result(slipway, team_for, gate, make):
    serial = "all: first program last\\nfirst:\\n\\tsleep 0.2; echo 1 >order\\nlast:\\n\\techo 2 >>order\\n"
    team = team_for(gated_step(gate, f"printf '{serial}' >Order && {make} -f Order -f Makefile"), files=40)
    workers = team.start_all()
    open_when_all_wait(gate, 3)
    by_node = finish(workers)

    assert any("first compile its files in a parallel run" in worker.output() for worker in workers)
    assert len(by_node) > 1
    assert assert_complete(team).text("src/order") == "1\n2\n"


def test_a_step_that_fails_with_more_jobs_runs_again_as_written(team_for):
    check = 'check: program\\n\\tcase "$$MAKEFLAGS " in *"-j2 "*) ;; *) false ;; esac\\n'
    team = team_for(f"RUN printf '{check}' >Check && make -j2 -f Check -f Makefile", files=3)
    worker = team.start(1)
    assert total(finish([worker])) == 3
    assert "runs again as written" in worker.output()
    assert_complete(team)


def test_only_steps_that_compile_and_may_be_spread_run_more_than_once(slipway, team_for, gate):
    slipway.env["KEY"] = "a-secret-value"
    gate.opened.set()
    steps = f"""
RUN wget -qO- {gate.url}/plain && sleep 1 && head -c 16 /dev/urandom >token
RUN --mount=type=secret,id=key wget -qO- {gate.url}/secret && make -j2 f0.o f1.o f2.o
# slipway: no-spread
RUN wget -qO- {gate.url}/no-spread && make -j2 f3.o f4.o f5.o
RUN wget -qO- {gate.url}/compile && ninja -j1 && cp token later"""
    team = team_for(steps)
    assert "runs on one node despite --nodes" in team.listing.stderr
    for worker in team.start_all("--secret=id=key,env=KEY"):
        worker.finish()

    assert gate.arrived[:3] == ["plain", "secret", "no-spread"]
    assert gate.arrived[3:] in (["compile"] * 2, ["compile"] * 3)
    image = assert_complete(team)
    assert (image.root / "src/token").read_bytes() == (image.root / "src/later").read_bytes()


def test_the_hint_lets_a_step_with_a_secret_be_spread(slipway, team_for, gate):
    slipway.env["KEY"] = "a-secret-value"
    step = f"# slipway: spread\nRUN --mount=type=secret,id=key,required wget -qO- {gate.url}/step && ninja -j1"
    workers = team_for(step, "--secret=id=key,env=KEY", nodes=2).start_all("--secret=id=key,env=KEY")
    open_when_all_wait(gate, 2)
    assert total(finish(workers)) == FILES


def test_a_failed_step_is_not_tried_by_the_other_jobs(team_for, gate):
    team = team_for(f"# slipway: no-spread\nRUN wget -qO- {gate.url}/step && false\nRUN make")
    first = team.start(1)
    assert eventually(lambda: gate.arrived)
    waiting = team.start(2)
    assert eventually(lambda: "wget" in waiting.log.read_text())
    gate.opened.set()
    first.finish(status=1)

    for worker in (waiting, team.start(3)):
        worker.finish(status=3)
        assert "has failed in another job" in worker.output()
    assert gate.arrived == ["step"]


def test_compiles_that_cannot_be_cached_keep_to_the_cores(slipway, team_for):
    slipway.env["KEY"] = "a-secret-value"
    loop = "for n in 1 2 3; do echo '0.5 a-secret-value' >s$n.c; gcc -c s$n.c -o s$n.o & done; wait"
    ends = "stat -c %y s?.o | cut -d' ' -f2 | sort >ends"
    team = team_for(f"RUN {loop}; {ends}")
    worker = team.start(1, "--secret=id=key,env=KEY")
    assert finish([worker]) == {}

    ends = [float(line.split(":")[2]) for line in team.assemble().text("src/ends").split()]
    assert all((later - earlier) % 60 > 0.45 for earlier, later in itertools.pairwise(ends))


def test_jobs_on_one_node_do_not_wait_for_a_locked_cache_mount(team_for, gate):
    step = f"# slipway: spread\nRUN --mount=type=cache,target=/c,sharing=locked wget -qO- {gate.url}/step && ninja -j1"
    team = team_for(step, nodes=2, files=4)
    workers = [team.start(number, store="store-of-both") for number in (1, 2)]
    open_when_all_wait(gate, 2)
    assert total(finish(workers)) == 4


@pytest.mark.parametrize(("seed", "stop"), [(1, signal.SIGKILL), (2, signal.SIGTERM), (3, signal.SIGSTOP)])
def test_a_lost_worker_costs_only_its_unfinished_file(team_for, gate, seed, stop):
    chance = random.Random(seed)
    team = team_for(gated_step(gate, "ninja -j1"))
    workers = team.start_all()
    open_when_all_wait(gate, 3)

    lost = workers.pop(chance.randrange(3))
    moment = chance.randrange(2, FILES // 2)
    assert eventually(lambda: total(lost.compiled_by_node()) >= moment)
    lost.process.send_signal(stop)
    assert FILES - 1 <= total(finish(workers)) <= FILES + 1
    assert_complete(team)


def test_a_late_worker_joins_and_a_very_late_worker_runs_nothing(team_for, gate):
    team = team_for(f"RUN make -j2 f0.o && wget -qO- {gate.url}/step && make -j2")
    first = team.start(3)
    assert eventually(lambda: gate.arrived)
    second = team.start(1)
    open_when_all_wait(gate, 2)
    by_node = finish([first, second])
    assert (sorted(by_node), total(by_node)) == (["w1", "w3"], FILES)

    team.start(2).finish()
    assert len(gate.arrived) == 2
    assert_complete(team)


def test_the_nodes_divide_the_compiles_through_a_registry(slipway, lab, team_for, gate):
    front = lab.front("open")
    cache = f"type=registry,ref={front.host}/{lab.repository}:cache"
    team = team_for(gated_step(gate, "ninja -j1"), nodes=2, files=8, seconds=1, cache=cache)
    workers = team.start_all()
    open_when_all_wait(gate, 2)
    by_node = finish(workers)
    assert (sorted(by_node), total(by_node)) == (["w1", "w2"], 8)
    assert_complete(team)

    slipway("gc", f"--cache={cache}", "--max-size=0")
    assert [tag for tag in lab.tags(front) if "-v1-" in tag] == []


def test_pruning_removes_the_bulletins_of_finished_builds(slipway, team_for):
    team = team_for("RUN make -j2", files=1)
    team.start(1).finish()
    (board,) = (slipway.folder / "cache").glob("*/boards-1/*")
    slipway("gc", "--cache=type=local,src=cache")
    assert board.exists()
    tool("touch", "--date=2 hours ago", board)
    slipway("gc", "--cache=type=local,src=cache")
    assert not board.exists()


def test_a_step_whose_last_run_was_quick_still_gets_its_nodes(slipway, team_for):
    text = team_for("RUN ninja -j1", files=4).dockerfile
    for _ in range(2):
        slipway(*slipway.build_args(text, "--no-cache", "--output=type=cacheonly"))
    assert len(team_for("RUN ninja -j1", "--no-cache").jobs) == 3


def test_plan_divides_the_recorded_compile_time_among_the_nodes(slipway, team_for):
    def estimate(text, nodes):
        arguments = slipway.build_args(text, "--no-cache", f"--nodes={nodes}", "--format=json")[1:]
        return json.loads(slipway("plan", *arguments).stdout)["estimate"]["seconds"]

    text = team_for("RUN ninja -j1", files=8).dockerfile
    progress = slipway(*slipway.build_args(text, "--progress=json", "--output=type=cacheonly")).stderr
    compiles = json.loads(progress.splitlines()[-1])["compiles"]

    saving = compiles["seconds_compiling"] / 2
    assert estimate(text, 1) - estimate(text, 2) == pytest.approx(saving, abs=0.01)
    saving = compiles["seconds_compiling"] - compiles["longest_compile"]
    assert estimate(text, 1) - estimate(text, 100) == pytest.approx(saving, abs=0.01)
    assert estimate(text.replace("RUN", "# slipway: no-spread\nRUN"), 2) == estimate(text, 1)
