"""A stack with a matrix: one lock, one graph, and other platforms. The nvcc is real."""

import json
import re
import tomllib

import pytest
from recipe_lab import kept_wheels
from stack_lab import kept_cuda, publish, python_project
from standin_lab import make_wheel
from test_targets import rows

KERNELS = """
    import subprocess, sys
    import setuptools
    if "bdist_wheel" in sys.argv:
        import tensors
        open("kernels/built_for.txt", "w").write(tensors.VERSION)
        subprocess.check_call(["nvcc", "-c", "add.cu", "-o", "kernels/add.o"])
    setuptools.setup(name="kernels", version="1", packages=["kernels"], package_data={"kernels": ["*.o", "*.txt"]})
"""
FAMILY = """
    [components]
    tensors = { wheel = "1" }
    kernels = { path = "kernels", against = ["tensors"] }
    plain = { path = "plain" }
    [variants.devel]
    toolkit = true
    [matrix.gpu]
    ampere = { gpus = ["a100"] }
    hopper = { gpus = ["h100"] }
    [matrix.tensors]
    stable = {}
    next = { components.tensors.wheel = "2" }
"""
SMALL = """
    image.pip = ["common"]
    [matrix.speed]
    slow = { image.env.SPEED = "slow" }
    fast = { image.pip = ["common", "turbo"] }
"""


def lock_of(stack):
    return tomllib.loads((stack.folder / "stack.lock").read_text())


def versions_in(lock, part):
    groups = [group for group in lock["groups"] if part in group["parts"] and "image" in group.get("python", {})]
    return {pin["name"]: pin["version"] for group in groups for pin in group["python"]["image"]["packages"]}


def build(stack, targets, *flags, status=0):
    output = "--output=type=image,compression=uncompressed"
    return stack("build", f"--targets={targets}", "-t", stack.name + "-{target}", output, *flags, status=status)


def shell(stack, target, script):
    return stack.slipway("run", "--entrypoint=sh", f"{stack.name}-{target}", "-ec", script).stdout.split()


def test_a_family_of_eight_is_one_command_and_each_compile_runs_once(stack):
    publish(stack, "tensors 1", "tensors 2")
    kernel = f"__global__ void add(float* x) {{ x[threadIdx.x] += 1; }}  // {stack.name}\n"
    stack.put({"setup.py": KERNELS, "kernels/__init__.py": "", "add.cu": kernel}, "kernels")
    stack.put(python_project("plain", code=f"NAME = '{stack.name}'"), "plain")
    stack.write(FAMILY)

    result = build(stack, "*", "--progress=json")
    table = rows(result)
    combinations = [(gpu, tensors) for gpu in ("ampere", "hopper") for tensors in ("stable", "next")]
    assert list(table) == [f"{kind}-{gpu}-{tensors}" for gpu, tensors in combinations for kind in ("image", "devel")]
    assert {row[0] for row in table.values()} == {"built"}
    assert len({row[2] for row in table.values()}) == 8

    events = [json.loads(line) for line in result.stderr.splitlines()]
    titles = {one["task"]: one["title"] for one in events if one["event"] == "started"}
    ran = [titles[one["task"]] for one in events if one.get("outcome") == "done"]
    assert len([title for title in ran if title.startswith("compile kernels")]) == 4

    for gpu, tensors in combinations:
        version, code = {"stable": "1", "next": "2"}[tensors], {"ampere": "sm_80", "hopper": "sm_90"}[gpu]
        script = (
            "cd $(python -c 'import kernels; print(*kernels.__path__)'); cat built_for.txt; echo;"
            "python -c 'import tensors; print(tensors.VERSION)'; grep -aoE 'arch sm_[0-9]+' add.o | sort -u;"
            "command -v nvcc >/dev/null && echo devel || echo image"
        )
        for kind in ("image", "devel"):
            assert shell(stack, f"{kind}-{gpu}-{tensors}", script) == [version, version, "arch", code, kind]

    assert [path.name for path in stack.folder.glob("*.lock")] == ["stack.lock"]
    assert rows(build(stack, "devel-*-next", "--locked"))["devel-hopper-next"] == table["devel-hopper-next"]


def test_a_combination_that_fails_leaves_the_others(stack):
    publish(stack, "common 1", "turbo 1")
    stack.write(SMALL + 'broken = { image.run = "false" }\nunlockable = { image.pip = ["absent"] }\n')
    result = build(stack, "*", status=None)
    assert result.returncode != 0
    statuses = {name: row[0] for name, row in rows(result).items()}
    assert statuses == {
        "image-slow": "built",
        "image-fast": "built",
        "image-broken": "failed",
        "image-unlockable": "failed",
    }
    assert shell(stack, "image-slow", "echo $SPEED") == ["slow"]

    assert "unlockable: " in stack("lock", status=2).stderr
    assert [part.split()[1] for part in lock_of(stack)["parts"]] == ["broken", "fast", "slow"]


def test_a_new_combination_takes_the_pins_that_the_lock_has(stack):
    publish(stack, "common 1", "turbo 1")
    stack.write(SMALL)
    stack("lock")
    publish(stack, "common 2")
    stack.write(SMALL + 'quiet = { image.env.QUIET = "1" }\n')
    stack("lock")
    assert versions_in(lock_of(stack), "linux/amd64 quiet") == {"common": "1"}

    changes = stack("lock", "--update").stdout
    assert all(f"{name}: " in changes for name in ("slow", "fast", "quiet"))
    assert {versions_in(lock_of(stack), part)["common"] for part in lock_of(stack)["parts"]} == {"2"}

    stack.write('image.pip = ["common"]')
    stack("lock")
    assert lock_of(stack)["schema"] == 1


def test_the_rendered_dockerfile_has_every_target(stack):
    publish(stack, "common 1", "turbo 1")
    stack.write(SMALL + '[matrix.size]\nbig = {}\n"1.5" = {}\n[matrix]\nexclude = ["fast-1*"]\n')
    stack("lock")
    stages = re.findall(r"^FROM .* AS (image-\S+)$", stack("render").stdout, re.M)
    assert sorted(stages) == ["image-fast-big", "image-slow-1.5", "image-slow-big"]
    assert json.loads(stack("plan", "--targets=*-big", "--format=json").stdout)["targets"] == [
        "image-slow-big",
        "image-fast-big",
    ]
    assert "--targets '*'" in stack.fail(status=2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[matrix]\ngpu = ["h100", "b200"]', "an axis of the matrix must be a table"),
        ('[matrix.gpu]\nhopper = "h100"', "must be a table of the stack's keys"),
        ('[matrix.gpu]\nhopper = { gpu = ["h100"] }', 'did you mean "gpus"?'),
        ('[matrix.python]\n3.12 = { python = "3.12" }', 'write "3.12", with the quotes'),
        ('[matrix.a]\n"x y" = {}', "cannot be a part of a target's name"),
        ('[matrix.a]\nx = {}\n[matrix]\nexclude = ["y"]', '"y" matches no combination'),
    ],
)
def test_a_mistake_in_the_matrix_is_named(stack, text, message):
    stack.write(text)
    assert message in stack("lock", status=2).stderr


def test_one_lock_serves_two_platforms(stack):
    def publish_for(name, version, *processors):
        file, data = make_wheel(name, version, (), ((f"{name}.py", ""),))
        for processor in processors:
            stack.index.add(file.replace("-any.", f"-manylinux_2_28_{processor}."), data, "simple")

    # These wheels are only locked for Arm, and never installed there.
    for wheel in kept_wheels() + kept_cuda():
        if "x86_64" in wheel.name:
            stack.index.add(wheel.name.rpartition("-")[0] + "-manylinux_2_17_aarch64.whl", wheel.read_bytes())
    publish_for("native", "1", "x86_64", "aarch64")
    publish_for("native", "2", "x86_64")
    stack.index.publish("top", "1", ["native", "arm-helper; platform_machine == 'aarch64'"])
    publish(stack, "arm-helper 1")
    top = 'base = { bootstrap = "bookworm" }\npython = { version = "3.11", from = "distribution" }\n'
    stack.write('gpus = ["gh200"]\nimage.pip = ["top"]\nvariants.devel.toolkit = true', top)
    assert "Arm processor" in stack("lock").stderr

    assert "Arm processor" not in stack("lock", "--platform=linux/arm64").stderr
    assert versions_in(lock_of(stack), "linux/amd64") == {"top": "1", "native": "2"}
    assert versions_in(lock_of(stack), "linux/arm64") == {"top": "1", "native": "1", "arm-helper": "1"}
    groups = lock_of(stack)["groups"]
    toolkits = [group["parts"] for group in groups if "toolkit of variant devel" in group.get("python", {})]
    assert toolkits == [["linux/amd64"], ["linux/arm64"]]

    both = (stack.folder / "stack.lock").read_text()
    stack("lock")
    assert "not locked" not in stack("render").stdout
    assert (stack.folder / "stack.lock").read_text() == both
    stack("lock", "--drop-platform=linux/arm64")
    assert lock_of(stack)["schema"] == 1


def test_a_base_without_the_platform_is_named(stack):
    stack.write("")
    assert "linux/arm64" in stack("lock", "--platform=linux/arm64", status=2).stderr
    assert "cannot be locked for" in stack("lock", "--platform=linux/s390x", status=2).stderr


def test_a_removal_must_name_something_and_lasts(stack):
    stack.put(python_project("plain"), "plain")
    text = """
        components.plain.path = "plain"
        matrix.size = { lean = { components.NAME = false }, full = {} }
        matrix.mode = { tuned = { components.plain.env.TUNED = "1" } }
    """
    stack.write(text.replace("NAME", "plian"))
    assert 'did you mean "plain"' in stack("render", status=2).stderr
    stack.write(text.replace("NAME", "plain"))
    assert re.findall(r"AS (out-\S+)$", stack("render").stdout, re.M)[-1:] == ["out-plain-full-tuned"]
    assert "out-plain-lean" not in stack("render").stdout
