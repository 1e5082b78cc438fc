"""`plan` says what `build` then does, and why."""

import json

from harness import tool

DOCKERFILE = """
    FROM base AS tools
    ARG LEVEL=1
    RUN echo $LEVEL >/level
    FROM base AS unused
    RUN false
    FROM base AS app
    COPY src /src
    RUN cat /src/* >/all
    COPY --from=tools /level /level
    COPY --link notes /notes
"""


def run_plan(slipway, dockerfile, *flags):
    return slipway("plan", *slipway.build_args(dockerfile, *flags)[1:]).stdout


def steps(slipway, *flags, dockerfile=DOCKERFILE):
    plan = json.loads(run_plan(slipway, dockerfile, "--format=json", *flags))
    assert plan["schema"] == 1
    return [(step["status"], "; ".join(step["reasons"])) for stage in plan["stages"] for step in stage["steps"]]


def statuses(*args, **options):
    return [status for status, _ in steps(*args, **options)]


def write_context(slipway):
    for name in ("src/a", "src/b", "notes"):
        slipway.write(name, name)


def test_a_plan_runs_nothing_and_then_finds_the_build(slipway):
    write_context(slipway)
    assert statuses(slipway) == statuses(slipway) == ["run"] * 5
    slipway.build(DOCKERFILE)
    assert statuses(slipway) == ["cached"] * 5
    assert statuses(slipway, "--no-cache-filter=tools") == ["run", "cached", "cached", "maybe", "cached"]
    assert run_plan(slipway, DOCKERFILE).endswith("5 cached, 0 to run, 0 that may run\n")


def test_a_plan_names_the_cause(slipway):
    write_context(slipway)
    slipway.build(DOCKERFILE)
    assert steps(slipway, "--build-arg=LEVEL=2")[::3] == [
        ("run", "the variable LEVEL changed"),
        ("maybe", "the stage tools may give other files"),
    ]
    assert steps(slipway, dockerfile=DOCKERFILE.replace(">/all", ">/every"))[2] == ("run", "the instruction changed")
    assert steps(slipway, "--build-context=base=bootstrap://bookworm")[0][1].startswith("the base image changed")
    slipway.write("src/a", "edited")
    slipway.write("src/c")
    (slipway.context / "src/b").unlink()
    assert steps(slipway)[1:3] == [
        ("run", '"src/b" is gone; "src/a" changed; "src/c" is new'),
        ("run", "a step before it runs"),
    ]
    # The plan only hashed the new files, which the build must not mistake for having them.
    assert slipway.build(DOCKERFILE).text("/all") == "edited"


def test_graphviz_reads_the_plan(slipway):
    write_context(slipway)
    folder = slipway.folder / 'a "quoted\\" name'
    folder.mkdir()
    dot = run_plan(slipway, DOCKERFILE, "--format=dot", f"--build-context=base={folder}")
    assert tool("gc", "-n", "-e", input=dot).split()[:2] == ["2", "1"]
