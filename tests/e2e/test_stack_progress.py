"""A stack's internal steps are hidden from people, and not from programs."""

import json
import re

INTERNAL = re.compile(r"\b(kit|preflight|probes)\.\w")


def test_internal_steps_show_only_in_json_and_with_debug(stack):
    stack.write('[image]\nrun = ["touch /mine"]\n', top='base = "builder"\n')
    first = stack("build", "--progress=plain").stderr
    assert "touch /mine" in first
    assert not INTERNAL.search(first)
    shown = re.findall(r"^#\d+ \[", first, re.M)
    assert f" of {len(shown)} steps from the cache" in first
    assert not INTERNAL.search(stack.slipway("logs").stderr)
    assert INTERNAL.search(
        stack.slipway("logs", "--build=" + re.findall(r"Build (\d+) took", first)[0], "--list").stdout
    )

    assert not INTERNAL.search(stack("build", "--progress=tty").stderr)
    assert "write kit/" in stack("build", "--debug").stderr
    events = [json.loads(line) for line in stack("build", "--progress=json").stderr.splitlines()]
    assert any(event.get("stage", "").startswith("kit.") for event in events)

    plan = stack("plan").stdout
    assert not INTERNAL.search(plan)
    assert plan.splitlines()[-1].startswith(f"{plan.count('  cached ')} cached, 0 to run")
    assert not INTERNAL.search(stack("plan", "--format=dot").stdout)
    for flags in (["--debug"], ["--debug", "--format=dot"], ["--format=json"]):
        assert INTERNAL.search(stack("plan", *flags).stdout)


def test_a_dockerfile_hides_no_stage(slipway):
    arguments = slipway.build_args("FROM base AS kit.mine\nRUN true\n", "--progress=plain")
    output = slipway(*arguments).stderr
    assert "[kit.mine 1/1] RUN true" in output
    assert "0 of 1 steps" in output
    assert "kit.mine" in slipway("plan", *arguments[1:]).stdout
