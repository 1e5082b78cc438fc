"""One stage as a job array of a real Slurm, and the way back to a step that has failed on a node."""
# ruff: noqa: F811

import json

import pytest
from compile_lab import needs_x86
from harness import Image, steps
from nodes_lab import copy_real_compiler, write_project, write_tools
from slurm_lab import slurm  # noqa: F401
from test_isolation import eventually
from test_nodes import OPENING, open_when_all_wait
from test_slurm import FLAGS, finish, gate, use  # noqa: F401

pytestmark = needs_x86


def events_of(progress, kind):
    return [event for event in map(json.loads, progress.splitlines()) if event["event"] == kind]


def output_of(progress):
    return "".join(event["text"] for event in events_of(progress, "output"))


@pytest.fixture
def project(slipway):
    write_tools(slipway.context / "tools")
    write_project(slipway.context / "src", count=12, seconds=0.3)


def test_an_array_gives_the_objects_of_a_local_build(slurm, slipway, gate, project):
    use(slurm, slipway)
    copy_real_compiler(slipway.context / "tools")
    for number in range(12):
        functions = "".join(f"int f{number}_{n}(int x) {{ return x * {n} / 7; }}\n" for n in range(300))
        slipway.write(f"src/f{number}.c", functions)
    text = f"""{OPENING.replace("FROM base", "FROM base AS compile")}
ENV PATH=/usr/bin:/usr/local/bin:/bin C_INCLUDE_PATH=/usr
# slipway: spread
RUN wget -qO- {gate.url}/step && ninja -j1 && rm .ninja_log && echo the-last-line
FROM base AS later
COPY --from=compile /src /src
# slipway: no-spread
RUN md5sum /src/*.o >/sums
"""
    # The cluster has two nodes, so the third job never starts.
    with slipway.start(*slipway.build_args(text, *FLAGS, "--nodes=3", "-otype=oci,tar=false,dest=spread")) as build:
        open_when_all_wait(gate, 2)
        progress = finish(build)

    assert sum("ninja" in event["title"] for event in events_of(progress, "started")) == 1
    assert sum("ninja" in title for title in steps(progress, "done")) == 1
    assert output_of(progress).count("the-last-line") == 1
    (compiles,) = (event["compiles"] for event in events_of(progress, "finished") if "compiles" in event)
    assert sorted(compiles["nodes"]) == ["n1", "n2"]
    assert sum(share["compiles"] for share in compiles["nodes"].values()) == compiles["misses"] == 12
    assert events_of(progress, "compiles")
    assert eventually(lambda: not slurm.jobs("pending,running"))
    assert len(gate.arrived) == 2

    slipway.empty_store()
    assert Image(slipway.folder / "spread").listing() == slipway.build(text, "--no-compile-cache").listing()


def test_the_recorded_compile_time_gives_a_hinted_step_its_nodes(slurm, slipway, project):
    use(slurm, slipway)
    settings = slipway.folder / "site.toml"
    settings.write_text(settings.read_text() + "min_seconds = 0\nseconds_per_node = 1\nnodes = 2\n")

    def build(hint, edition):
        slipway.write("src/edition", edition)
        arguments = slipway.build_args(f"{OPENING}{hint}\nRUN ninja -j1\n", *FLAGS, "-otype=cacheonly")
        return output_of(slipway(*arguments).stderr)

    slipway.build(f"{OPENING}RUN ninja -j1\n")
    assert "on each of 2 nodes" in build("# slipway: spread", "1")
    assert "on each of" not in build("", "2")


@pytest.mark.parametrize("nodes", [1, 2])
def test_shell_and_resume_reach_a_step_that_failed_on_a_node(slurm, slipway, project, nodes):
    use(slurm, slipway)
    slipway.write("mounted/note", "from the mount")
    slipway.write("src/verdict", "echo the-cause; exit 7")
    command = "make -j2 && echo run >>runs && sh verdict"
    text = f"{OPENING}RUN --mount=source=mounted,target=/mnt {command}\nRUN cp runs /runs\n"
    flags = [*FLAGS, f"--nodes={nodes}", "-otype=oci,tar=false,dest=image"]

    progress = slipway.fail(text, *flags)
    assert len(steps(progress, "failed")) == 1
    assert "the-cause" in output_of(progress)
    (error,) = events_of(progress, "error")
    assert (error["line"], "exit status 7" in error["message"]) == (6, True)
    assert eventually(lambda: not slurm.jobs("pending,running"))
    assert slipway("shell", "-c", "cmp program expected && cat runs /mnt/note").stdout == "run\nfrom the mount"

    # No node keeps anything, as after a cluster has cleaned its scratch disks.
    slipway.env["SLIPWAY_SCRATCH"] += "-new"
    slipway.write("src/verdict", "true")
    progress = slipway(*slipway.build_args(text, *flags, "--resume")).stderr
    assert "resuming on the files that this step left" in output_of(progress)
    assert not any("resume" in event["message"] for event in events_of(progress, "warning"))
    image = Image(slipway.folder / "image")
    assert image.text("runs") == "run\nrun\n"
    assert image.config["config"]["Labels"]["slipway.resumed"] == "true"

    assert "no failed or interrupted step" in slipway("shell", "-c", "true", status=2).stderr
    assert slipway.build(text, "--cache-from=type=local,src=cache").text("runs") == "run\n"


def test_the_files_of_a_failed_step_with_a_secret_stay_on_the_node(slipway):
    slipway.env["KEY"] = "a-secret-value"
    text = "FROM base\nRUN --mount=type=secret,id=key base64 /run/secrets/key >/copy && false\n"
    arguments = slipway.build_args(text, FLAGS[1], "--secret=id=key,env=KEY")[1:]
    (job,) = json.loads(slipway("jobs", *arguments).stdout)["jobs"]
    cached = sorted((slipway.folder / "cache").rglob("*"))

    assert "may hold a credential" in slipway(*job["command"][1:], "--secret=id=key,env=KEY", status=1).stderr
    assert sorted((slipway.folder / "cache").rglob("*")) == cached


def test_a_job_does_not_repeat_the_failed_step_of_an_array_that_it_awaited(slurm, slipway, gate):
    use(slurm, slipway)
    text = f"""
        FROM base AS one
        # slipway: no-spread
        RUN wget -qO- {gate.url}/step && false
        RUN true
        FROM one
        RUN true
    """
    with slipway.start(*slipway.build_args(text, *FLAGS, "--nodes=3")) as build:
        assert eventually(lambda: gate.arrived)
        build.kill()
    gate.opened.set()
    assert eventually(lambda: not slurm.jobs("pending,running,completing"))
    assert [job["state"] for job in slurm.jobs()] == ["FAILED"] * 6
    assert gate.arrived == ["step"]
