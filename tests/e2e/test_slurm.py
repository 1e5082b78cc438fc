"""Stages as jobs of a real Slurm, whose nodes have stores of their own."""
# ruff: noqa: F811

import json
import signal

import pytest
from harness import Image, Slipway, steps, tool
from slurm_lab import gated, slurm  # noqa: F401
from test_isolation import eventually

FLAGS = ["--executor=slurm", "--cache-to=type=local,dest=cache", "--progress=json"]
TOKEN = "head -c 16 /dev/urandom | sha256sum"


def use(slurm, slipway, settings=""):
    (slipway.folder / "site.toml").write_text(f'{settings}\n[slurm]\npartition = "build"\ntime = 10\n')
    slipway.env |= slurm.env | {
        "SLIPWAY_CONFIG": str(slipway.folder / "site.toml"),
        "SLIPWAY_SCRATCH": str(slipway.folder / "scratch"),
    }


@pytest.fixture
def gate():
    with gated() as one:
        yield one


@pytest.fixture
def held(slurm, slipway, gate):
    """The arguments of a build whose first job waits at the gate after one step, and whose second waits for that."""
    use(slurm, slipway)
    slipway.write("file", "first")
    text = f"""
        FROM base AS one
        RUN {TOKEN} | tee /token
        RUN --mount=type=secret,id=key,required wget -qO- {gate.url}/one && \\
            cat /run/secrets/key && wc -c </run/secrets/key >/n
        FROM base AS two
        COPY --from=one /token /n /
        COPY file /
        RUN echo $MAX_JOBS >/jobs
    """
    slipway.env["KEY"] = "very-secret-value"
    return slipway.build_args(
        text, *FLAGS, "--secret=id=key,env=KEY", "--build-env=MAX_JOBS=7", "-otype=oci,tar=false,dest=image"
    )


def finish(build, status=0):
    told = build.communicate(timeout=280)[1]
    assert build.returncode == status, told[-4000:]
    return told


def test_a_stack_is_spread_over_the_nodes_and_survives_a_requeue(slurm, stack, gate, tmp_path):
    names = ["one", "two", "three", "four"]
    for name in names:
        setup = f"""
            import setuptools, sys, urllib.request
            if "bdist_wheel" in sys.argv:
                urllib.request.urlopen("{gate.url}/{name}")
            setuptools.setup(name="{name}", version="1", ext_modules=[setuptools.Extension("{name}", ["code.c"])])
        """
        stack.put({"setup.py": setup, "code.c": f"int {name}(void) {{ return {len(name)}; }}\n"}, name)
    # The libraries are no modules that Python could import.
    stack.write("[components]\n" + "".join(f'{name} = {{ path = "{name}", smoke = "" }}\n' for name in names))
    slipway = Slipway(stack.slipway.program, tmp_path, None)
    slipway.env = stack.slipway.env | {"SLIPWAY_STORE": str(slipway.store)}
    use(slurm, slipway, (stack.slipway.folder / "site.toml").read_text())
    stack.slipway("export", "builder", f"-otype=oci,tar=false,dest={tmp_path}/builder")
    slipway("import", "oci:builder", "builder")

    with slipway.start(
        "build", *FLAGS, "-otype=oci,tar=false,compression=uncompressed,dest=spread", stack.folder
    ) as build:
        assert any(eventually(lambda: len(gate.arrived) == 2 or build.poll()) for _ in range(4))
        assert not build.poll(), build.stderr.read()
        requeued = slurm.jobs("running")[0]["id"]
        slurm("scontrol", "requeue", requeued)
        assert eventually(lambda: requeued in [job["id"] for job in slurm.jobs("pending")])
        slurm("scontrol", "update", f"job={requeued}", "starttime=now")
        gate.opened.set()
        finish(build)
    compiles = [job for job in slurm.jobs() if job["stage"].removeprefix("build.") in names]
    assert [job["state"] for job in compiles] == ["COMPLETED"] * 4
    assert {job["node"] for job in compiles} == {"n1", "n2"}
    assert len(gate.arrived) == 5
    assert sorted(path.name for path in tmp_path.glob("scratch/*/store-*")) == ["store-n1", "store-n2"]

    stack("build", f"-otype=oci,tar=false,compression=uncompressed,dest={tmp_path}/local")
    assert set(Image(tmp_path / "spread").listing()) ^ set(Image(tmp_path / "local").listing()) == set()


def test_a_stage_of_several_targets_is_one_job(slurm, slipway):
    use(slurm, slipway)
    text = f"""
        FROM base AS shared
        RUN {TOKEN} > /token
        FROM shared AS app-a
        RUN true
        FROM shared AS app-b
        RUN echo b
        FROM shared AS app-bad
        RUN false
    """
    earlier = {job["id"] for job in slurm.jobs()}
    slipway(*slipway.build_args(text, *FLAGS, "--targets=app-*", "-otype=local,dest={target}"), status=1)
    stages = [job["stage"] for job in slurm.jobs() if job["id"] not in earlier]
    assert sorted(stages) == ["app-a", "app-b", "app-bad", "shared"]
    assert (slipway.folder / "app-a/token").read_text() == (slipway.folder / "app-b/token").read_text()


def test_a_build_that_died_attaches_and_secrets_stay_out_of_slurm(slurm, slipway, gate, held):
    with slipway.start(*held) as build:
        assert eventually(lambda: gate.arrived)
        build.kill()
    first, second = slurm.jobs()
    assert second["after"].startswith(f"afterok:{first['id']}")
    assert not [path for path in slurm.folder.rglob("*") if path.is_file() and b"very-secret" in path.read_bytes()]
    with slipway.start(*held) as build:
        assert any("attached to job" in line for line in build.stderr)
        gate.opened.set()
        told = build.stderr.read()
    assert build.returncode == 0, told
    assert (len(slurm.jobs()), gate.arrived) == (2, ["one"])
    image = Image(slipway.folder / "image")
    assert (image.text("/n"), image.text("/jobs")) == ("17\n", "7\n")
    assert slipway("logs", "one/1").stdout == image.text("/token")
    assert "very-secret" not in told
    assert not [
        path for path in (slipway.folder / "cache").rglob("*") if path.is_file() and b"very-secret" in path.read_bytes()
    ]


@pytest.mark.parametrize("end", ["cancelled", "timed out"])
def test_a_job_that_is_ended_goes_on_from_its_last_step(slurm, slipway, gate, held, end):
    with slipway.start(*held) as build:
        assert eventually(lambda: gate.arrived)
        job = slurm.running("one")
        slurm(*(["scancel", job] if end == "cancelled" else ["scontrol", "update", f"job={job}", "endtime=now+1"]))
        assert any(eventually(lambda: len(gate.arrived) == 2) for _ in range(2))
        gate.opened.set()
        told = finish(build)
    assert sum("/token" in title and title.startswith("RUN") for title in steps(told, "done")) == 1
    assert steps(told, "cached") == []
    assert not list(slipway.folder.glob("cache/jobs/*/secret*"))


def test_ctrl_c_cancels_the_jobs_whatever_defaults_slurms_commands_have(slurm, slipway, gate, held):
    slipway.env |= {"SQUEUE_NAMES": "other", "SCANCEL_STATE": "PENDING", "SBATCH_WAIT": "1", "SBATCH_ARRAY_INX": "0-3"}
    with slipway.start(*held) as build:
        assert eventually(lambda: gate.arrived)
        assert any("waiting: Dependency" in line for line in build.stderr)
        build.send_signal(signal.SIGINT)
        finish(build, 130)
    assert eventually(lambda: [job["state"] for job in slurm.jobs()] == ["CANCELLED"] * 2)
    assert not list(slipway.folder.glob("cache/jobs/*/secret*"))


def test_a_failed_job_is_reported_as_a_local_step_is_and_others_are_kept(slurm, slipway):
    use(slurm, slipway)
    text = """
        FROM base AS good
        RUN sleep 2 && touch /a
        FROM base AS bad
        RUN echo 'x.c:1:1: error: no' && false
        FROM bad
        COPY --from=good /a /
        RUN true
    """
    told = slipway.fail(text, *FLAGS[:2])
    assert "Dockerfile:4" in told
    assert "x.c:1:1: error: no" in told
    assert slipway("logs").stdout == "x.c:1:1: error: no\n"
    mended = text.replace("false", "true")
    assert not any("sleep" in title for title in steps(slipway.build(mended, *FLAGS).result.stderr, "done"))
    assert len(steps(slipway.build(mended, *FLAGS, "--no-cache").result.stderr, "done")) == 4


def test_stages_that_begin_alike_agree_on_their_beginning(slurm, slipway, gate):
    use(slurm, slipway)
    common = f"RUN wget -qO- {gate.url}/both && {TOKEN} >/token"
    text = f"FROM base AS a\n{common}\nRUN cp /token /a\nFROM base AS b\n{common}\nRUN cp /token /b\n"
    text += "FROM scratch\nCOPY --from=a /a /\nCOPY --from=b /b /\n"
    with slipway.start(*slipway.build_args(text, *FLAGS, "-o", "out")) as build:
        assert eventually(lambda: len(gate.arrived) == 2)
        gate.opened.set()
        finish(build)
    assert (slipway.folder / "out/a").read_text() == (slipway.folder / "out/b").read_text()


def test_any_launcher_can_run_the_jobs_without_the_context(slipway, gate):
    slipway.write("src/file", "text")
    gate.opened.set()
    text = f"""
        FROM base AS common
        RUN {TOKEN} >/token
        FROM common AS a
        RUN --mount=source=src,target=/src cp /src/file /a
        FROM common AS b
        COPY src/f* /b
        ADD {gate.url}/download /
        RUN true
        FROM a
        COPY --from=b /b /
    """
    jobs = json.loads(slipway("jobs", *slipway.build_args(text, FLAGS[1])[1:]).stdout)["jobs"]
    assert [(job["stage"], job["after"]) for job in jobs] == [("common", []), ("a", ["common"]), ("b", ["common"])]
    tool("mv", slipway.context, slipway.folder / "away")
    downloads = len(gate.arrived)
    for job in jobs:
        slipway.empty_store()
        slipway(*job["command"][1:])
    assert len(gate.arrived) == downloads
    tool("mv", slipway.folder / "away", slipway.context)
    image = slipway.build(text, "--cache-from=type=local,src=cache", "--progress=json")
    assert (image.text("/a"), image.text("/b"), steps(image.result.stderr, "done")) == (
        "text",
        "text",
        ["COPY --from=b /b /"],
    )


@pytest.mark.parametrize("flag", ["--no-compile-cache", "--verify-compiles=2.5"])
def test_workers_get_the_flags_of_the_compile_cache(slipway, flag):
    arguments = slipway.build_args("FROM base\nRUN true\n", FLAGS[1], flag)[1:]
    (job,) = json.loads(slipway("jobs", *arguments).stdout)["jobs"]
    assert flag in job["command"]
    slipway(*job["command"][1:])


def test_plan_estimates_from_recorded_times(slipway):
    stages = "".join(f"FROM base AS s{n}\nRUN sleep {seconds} && touch /f\n" for n, seconds in enumerate([0.6, 0.7, 2]))
    text = stages + "FROM s2\nCOPY --from=s0 /f /\nCOPY --from=s1 /f /\n"
    slipway.build(text)

    def plan(nodes):
        return json.loads(
            slipway("plan", *slipway.build_args(text, "--no-cache", f"--nodes={nodes}", "--format=json")[1:]).stdout
        )

    times = [stage["steps"][0]["seconds"] for stage in plan(1)["stages"][:3]]
    assert plan(1)["estimate"]["seconds"] == pytest.approx(sum(times))
    assert plan(3)["estimate"]["seconds"] == pytest.approx(max(times))
    assert [one["seconds"] for one in plan(3)["estimate"]["critical_path"]] == [max(times)]


def test_what_jobs_need_is_asked_for(slipway):
    assert "add --cache-to" in slipway.fail("FROM base\nRUN true\n", FLAGS[0], status=2)
