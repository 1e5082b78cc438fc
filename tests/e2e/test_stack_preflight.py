"""What can fail without a compile fails before the first compile."""

import json
import subprocess
import tomllib

from stack_lab import pins, python_project

BACK_END = """
    from setuptools.build_meta import *
    from setuptools import build_meta

    def get_requires_for_build_wheel(config_settings=None):
        return ["gen" + "erator"]

    def build_wheel(*arguments, **options):
        import generator
        return build_meta.build_wheel(*arguments, **options)
"""


def compiles_in(titles):
    return [title for title in titles if title.startswith("compile ")]


def test_what_the_back_end_asks_for_is_locked(stack):
    files = python_project("asking") | {"asker.py": BACK_END}
    files["pyproject.toml"] = files["pyproject.toml"].replace(
        '"setuptools.build_meta"', '"asker"\nbackend-path = ["."]'
    )
    stack.put(files, "asking")
    stack.index.publish("generator", "1")
    stack.write('[components]\nasking = { path = "asking" }\n')
    stack("lock")
    assert "asks for generator, which the lock lacks" in stack.fail("--locked", status=2)

    assert compiles_in(stack.build("--preflight")) == []
    assert pins(stack, "building asking")["generator"] == "1"
    stack.index.publish("generator", "2", code="raise SystemExit(1)")
    titles = stack.build("--locked")
    assert compiles_in(titles) == ["compile asking"]
    assert not [title for title in titles if title.startswith(("install the Python packages", "try the tools"))]
    assert stack.build("--locked") == ["export", "audit"]


def test_all_faults_are_reported_together_and_nothing_is_compiled(stack):
    patch = "--- a/absent\n+++ b/absent\n@@ -1 +1 @@\n-old\n+new\n"
    stack.put({"wrong.patch": patch, "notes": "mine"})
    for name, setup in {"slow": "", "patched": "", "broken": "import absent_module"}.items():
        stack.put(python_project(name, setup=setup), name)
    stack.write("""
        [components]
        slow = { path = "slow" }
        patched = { path = "patched", against = ["slow"], patches = ["wrong.patch"] }
        broken = { path = "broken" }
        [image]
        files = [{ from = "notes", to = "/notes", owner = "nobody-known" }]
    """)
    events = [json.loads(line) for line in stack.fail("--progress=json", status=None).splitlines()]
    assert compiles_in(event.get("title", "") for event in events) == []
    last = json.dumps(events[-1])
    assert "3 faults" in last, events[-1]["message"]
    assert all(cause in last for cause in ("wrong.patch does not apply", "absent_module", "nobody-known"))


def test_a_computed_requirement_that_conflicts_is_found_before_the_compile(stack):
    setup = "import setuptools\nsetuptools.setup(name='lib', version='1', install_requires=['sympy=' + '=1'.lower()])\n"
    stack.put({"setup.py": setup}, "lib")
    for version in ("1", "2"):
        stack.index.publish("sympy", version)
    stack.write('[components]\nlib = { path = "lib" }\n[image]\npip = ["sympy>=2"]\n')
    message = stack.fail(status=2)
    assert "sympy==1" in message
    assert "Building lib" not in message

    stack.write('[components]\nlib = { path = "lib" }\n[image]\npip = ["sympy"]\n')
    assert compiles_in(stack.build("--preflight")) == []
    assert pins(stack)["sympy"] == "1"
    assert tomllib.loads((stack.folder / "stack.lock").read_text())["components"]["lib"]["late_requires"] == [
        "sympy==1"
    ]


def test_a_dockerfile_has_no_preflight(slipway):
    assert "--preflight applies only to" in slipway.fail("FROM scratch", "--preflight", status=2)


def test_a_failed_compile_is_shown_while_another_compile_runs(stack):
    stack.put({"main.c": ""}, "source")
    stack.write("""
        [components]
        broken = { path = "source", build = "echo 'main.c:1:1: error: no good' >&2; exit 1" }
        endless = { path = "source", build = "sleep 600" }
    """)
    command = [stack.slipway.program, "build", "--progress=plain", "--cpus=2", stack.folder]
    with subprocess.Popen(command, env=stack.slipway.env, stderr=subprocess.PIPE, text=True) as build:
        try:
            warning = next(line for line in build.stderr if "this step has failed" in line)
            assert "stack.toml:" in warning
            assert "error: no good" in next(build.stderr)
            assert build.poll() is None
        finally:
            build.terminate()
            build.stderr.read()
