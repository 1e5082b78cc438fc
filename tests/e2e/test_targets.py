"""`build --targets`: several stages of one Dockerfile as one graph."""

import json
import re

from harness import Image

FLEET = """\
FROM base AS common
RUN cat /proc/sys/kernel/random/uuid > /once
FROM base AS twin
RUN cat /proc/sys/kernel/random/uuid > /once
FROM common AS app-a
RUN echo a > /name
FROM twin AS app-b
RUN echo b > /name
FROM common AS bad-step
RUN echo oops && false
FROM bad-step AS bad-child
"""


def build(slipway, text, *flags, status=0):
    return slipway(*slipway.build_args(text, *flags), status=status)


def rows(result):
    header, *lines = (re.split(r"  +", line) for line in result.stdout.splitlines())
    assert header == ["TARGET", "STATUS", "NAME", "DIGEST", "SIZE", "AUDIT"]
    return {line[0]: line[1:] for line in lines}


def test_each_target_gets_its_names_and_a_shared_step_runs_once(slipway):
    flags = ["-t", "x:{target}", "--label=team=a", "--metadata-file=m.json", "--iidfile={target}.id", "--no-cache"]
    table = rows(build(slipway, FLEET, "--targets=APP-*,app-a", *flags))
    metadata = json.loads((slipway.folder / "m.json").read_text())
    assert list(table) == list(metadata) == ["app-a", "app-b"]
    for name, row in table.items():
        assert row[:3] == ["built", f"x:{name}", metadata[name]["containerimage.digest"]]
        assert (slipway.folder / f"{name}.id").read_text() == metadata[name]["containerimage.config.digest"]
    a, b = (slipway("run", f"x:{name}", "cat", "/once", "/name").stdout.split() for name in table)
    assert (a[0], a[1], b[1]) == (b[0], "a", "b")

    alone = slipway.build(FLEET, "--target=app-b", "--label=team=a")
    assert alone.digest == table["app-b"][2]


def test_a_failure_leaves_the_other_targets(slipway):
    text = FLEET + "FROM oci:absent AS bad-base\n"
    result = build(slipway, text, "--targets=bad-*,app-b", "-o", "type=local,dest={target}", status=1)
    statuses = {name: row[0] for name, row in rows(result).items()}
    assert statuses == {"bad-step": "failed", "bad-child": "failed", "bad-base": "failed", "app-b": "built"}
    assert (slipway.folder / "app-b/name").read_text() == "b\n"
    assert not (slipway.folder / "bad-step").exists()
    assert "bad-step, bad-child: " in result.stderr
    assert "\n    bad-base: " in result.stderr


def test_fail_fast_stops_the_other_targets(slipway):
    text = "FROM base AS bad\nRUN false\nFROM base AS slow\nRUN sleep 1000\n"
    result = build(slipway, text, "--targets=*", "--fail-fast", status=1)
    assert [row[0] for row in rows(result).values()] == ["failed", "stopped"]


def test_mistakes_are_refused_before_any_step(slipway):
    for flags, message in [
        (["--targets=ap-a"], 'did you mean "app-a"?'),
        (["--targets=app-*,z*"], '"z*" matches no target'),
        (["--targets=app-*", "-t", "x"], "app-a and app-b would both get the name x:latest"),
        (["--targets=app-*", "-o", "type=tar,dest=a.tar"], 'would both be written to "a.tar"'),
        (["--targets=app-*", "--iidfile=id"], "write {target}"),
        (["--targets=app-*", "--target=app-a"], "cannot be combined"),
        (["--targets=,"], "--targets"),
    ]:
        errors = build(slipway, FLEET, *flags, status=2).stderr
        assert message in errors
        assert "RUN" not in errors
    assert "TARGETSTAGE" in build(slipway, "ARG TARGETSTAGE\n" + FLEET, "--targets=app-*", status=2).stderr


def test_a_good_build_says_what_it_made(slipway):
    result = build(slipway, FLEET, "--target=app-a", "-t", "x:1", "-o", "type=oci,tar=false,dest=out")
    digest = Image(slipway.folder / "out", result).digest
    assert re.search(rf"\nBuilt x:1, out\n  digest  {digest}\n  size    .* in \d layers\n$", result.stderr)
    assert result.stdout == ""
