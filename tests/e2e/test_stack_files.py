"""Reading stacks, and keeping their locks. Nothing is built."""

import base64
import json
import re
import tomllib

import pytest
from harness import tool
from stack_lab import python_project
from standin_lab import IndexHandler

TOP = 'schema = 1\nbase = { bootstrap = "bookworm" }\n'
FAULTS = {
    'gpu = ["h100"]': (3, 'did you mean "gpus"'),
    'gpus = ["h100", "mi300y"]': (3, 'did you mean "mi300"'),
    'gpus = ["h10"]': (3, 'did you mean "h100"'),
    'gpus = ["A100-SXM4-80GB"]': (3, 'did you mean "a100"'),
    'gpus = ["NVIDIA GeForce RTX 4090"]': (3, 'alone: "rtx4090"'),
    '[components]\na = { path = "a", patch = [] }': (4, 'did you mean "patches"'),
    'gpus = ["h100", "mi300x"]': (3, "a stack for each vendor"),
    "python = [3]": (3, "must be a string"),
    'gpus = ["v100"]\ntoolkit = { cuda = "13.0" }': (3, "CUDA 13.0 dropped it"),
    'gpus = ["b200"]\ntoolkit = { cuda = "12.4", packages = ["nvcc"] }': (3, "needs CUDA 12.8"),
    '[components]\npytroch = { ref = "v2" }': (4, 'did you mean "pytorch"'),
    '[components]\na = { path = "a", agianst = [] }': (4, 'did you mean "against"'),
    '[components]\na = { path = "a", against = ["b"] }\nb = { path = "b", against = ["a"] }': (4, "a -> b -> a"),
    '[components]\na = { path = "a", against = ["pytorch"] }': (4, "pytorch = { wheel"),
    '[components]\na = { path = "a", wheel = "1" }': (4, "two sources"),
    '[components]\na = { wheel = "1", patches = ["p"] }': (4, "patches conflicts"),
    '[components]\npytorch = { wheel = "2" }\nmine = { wheel = "2", name = "Torch" }': (5, "both provide torch"),
    'gpus = "h100 a100"\n[components]\na = { path = "a", targets = ["sm_9*"] }': (5, 'gpus = ["sm_90"]'),
    'gpus = ["h100"]\n[components]\na = { path = "a", gpus = ["a100"] }': (5, "not among"),
    '[image]\nenv = { A = "x\\ny" }': (4, "one line"),
    '[image]\nenv = { PATH = "/x:$PATH" }': (4, "prepend"),
    "[variants.w]\nwheels = []\nuser = 1": (5, "conflicts with wheels"),
    '[image]\npip = ["--index-url=x"]': (4, "start with"),
    '[image]\nindexes = ["https://me:hunter2@example.org"]': (4, "netrc"),
    '[image]\ndockerfile = ["FORM x"]': (4, "FROM"),
    '[[repositories]]\napt = "https://example.org stable main"': (3, "no key"),
}


@pytest.mark.parametrize("text", FAULTS)
def test_a_fault_has_its_line_and_a_remedy(slipway, text):
    slipway.write("stack.toml", TOP + text)
    message = slipway("render", "context", status=2).stderr
    assert f"context/stack.toml:{FAULTS[text][0]}:" in message
    assert FAULTS[text][1] in message
    assert "hunter2" not in message


def test_every_preset_is_short_and_renders_a_clean_dockerfile(slipway):
    names = [line.split()[0] for line in slipway("init").stdout.splitlines()]
    assert {"vllm-rocm-base", "pytorch-cuda"} <= set(names)
    for name in names:
        slipway("init", name, name)
        assert len((slipway.folder / name / "stack.toml").read_text().splitlines()) <= 80
        report = slipway("check", "--format=json", "-", input=slipway("render", name).stdout).stdout
        assert [one for one in json.loads(report)["findings"] if one["severity"] != "note"] == []
    assert "exists already" in slipway("init", names[0], names[0], status=2).stderr
    assert not slipway.store.exists()


def test_a_brief_rendering_is_the_whole_without_the_kit(slipway):
    slipway("init", "pytorch-cuda", "stack")
    whole, brief = (slipway("render", *flags, "stack").stdout for flags in ([], ["--brief"]))
    heading, _, stages = brief.partition("\n")
    assert "does not build" in heading
    assert whole.endswith(stages)
    assert ("AS kit." in whole, "AS kit." in brief, "AS stack.base" in brief) == (True, False, True)


def test_check_names_the_files_that_are_absent(slipway):
    slipway.write("stack.toml", TOP + '[components]\na = { path = "a" }\nb = { sdist = "1", patches = ["p"] }')

    def findings():
        report = json.loads(slipway("check", "--format=json", "-f", "context/stack.toml").stdout)
        return [(one["rule"], one["line"]) for one in report["findings"]]

    assert findings() == [("AbsentFile", 4), ("AbsentFile", 5)]
    slipway.write("a/setup.py")
    slipway.write("p", "--- a/x\n+++ b/x\n")
    assert findings() == []


def test_a_stack_beside_a_dockerfile_needs_naming(slipway):
    slipway.write("stack.toml", TOP)
    slipway.write("Dockerfile", "FROM scratch")
    assert "-f" in slipway("build", "context", status=2).stderr


def test_a_lock_moves_only_what_it_is_asked_to(stack):
    repositories = [stack.git.create(name) for name in ("one", "two")]
    first = [one.commit(python_project(one.folder.stem)) for one in repositories]
    for name in ("left", "right"):
        stack.index.publish(name, "1")
    text = f'[components]\none = {{ git = "{repositories[0].url}" }}\ntwo = {{ git = "{repositories[1].url}" }}\n'
    stack.write(text + '[image]\npip = ["left", "right"]\n')
    assert "has no lock" in stack.fail("--locked", status=2)
    stack("lock")
    lock = tomllib.loads((stack.folder / "stack.lock").read_text())
    assert [lock["components"][name]["commit"] for name in ("one", "two")] == first
    assert all(len(pin["sha256"][0]) == 64 for env in lock["python"].values() for pin in env["packages"])
    assert stack.index.url not in str(lock)

    second = [one.commit({"more": ""}) for one in repositories]
    for name in ("left", "right", "new"):
        stack.index.publish(name, "2")
    stack.write(text + '[image]\npip = ["left", "right", "new"]\n')
    assert "stale" in stack.fail("--locked", status=2)
    assert stack("lock").stdout == "added new (image): 2\n"
    assert stack("lock", "--update", "Left").stdout == "moved left (image): 1 -> 2\n"
    assert stack("lock", "--update=two").stdout == f"moved the component two: {first[1]} -> {second[1]}\n"
    assert 'did you mean "right"' in stack("lock", "--update", "rihgt", status=2).stderr
    (stack.folder / "stack.lock").write_text("<<<<<<< HEAD\n")
    assert "damaged" in stack("lock", status=2).stderr


def test_a_lock_holds_its_base_and_its_recipes(stack, busybox):
    stack.index.publish("torch", "2")
    stack.slipway("import", "runtime", "moving")
    stack.write(
        '[components]\npytorch = { wheel = "2" }\n', 'base = "moving"\npython = { version = "3.11", from = "base" }\n'
    )
    stack("lock")
    before = stack("render").stdout
    stack.slipway("import", f"oci:{busybox}", "moving")
    assert stack("lock").stdout == ""
    assert stack("render").stdout == before
    assert stack("lock", "--update", "base").stdout.startswith("moved the base moving: sha256:")

    # As if an earlier Slipway had made it.
    tool(
        "sed", "-i", r's/^kit = .*/kit = "0"/; s/^summary = .*/&\nimage_env.OLD = \\"1\\"/', stack.folder / "stack.lock"
    )
    result = stack("render")
    assert 'OLD="1"' in result.stdout
    assert "--update recipes" in result.stderr
    assert "moved the recipe pytorch" in stack("lock", "--update", "recipes").stdout
    assert 'OLD="1"' not in stack("render").stdout


def test_a_lock_heeds_patches(stack):
    for version in ("1", "2"):
        stack.index.publish("needed", version)
    repository = stack.git.create("lib")
    repository.commit(python_project("lib", requires=["needed==1"]))
    stack.write(f'[components]\nlib = {{ git = "{repository.url}" }}\n')
    stack("lock")
    (repository.folder / "pyproject.toml").write_text(python_project("lib", requires=["needed>1"])["pyproject.toml"])
    stack.put({"loose.patch": (repository.git("diff") + "\n").encode()})
    stack.write(f'[components]\nlib = {{ git = "{repository.url}", patches = ["loose.patch"] }}\n')
    assert "moved needed (image): 1 -> 2" in stack("lock").stdout


def test_a_repository_in_a_requirements_file_is_reached_with_the_users_git_settings(stack, monkeypatch):
    repository = stack.git.create("cloned")
    commit = repository.commit(python_project("cloned"))
    alias = repository.url.replace("cloned", "alias")
    stack.write('[image]\nrequirements = ["requirements.txt"]\n')
    stack.put({"requirements.txt": f"cloned @ git+{alias.replace('://', '://me:hunter2@')}@main\n"})
    assert "netrc" in stack("lock", status=2).stderr
    stack.put({"requirements.txt": f"cloned @ git+{alias}@main\n"})
    for name, value in {"COUNT": "1", "KEY_0": f"url.{repository.url}.insteadOf", "VALUE_0": alias}.items():
        monkeypatch.setitem(stack.slipway.env, f"GIT_CONFIG_{name}", value)
    stack("lock")
    assert commit in (stack.folder / "stack.lock").read_text()


def test_a_download_is_locked_with_the_login_in_netrc(stack, monkeypatch):
    logins, serve = {}, IndexHandler.do_GET

    def note_login(handler):
        logins[handler.path] = handler.headers["Authorization"]
        serve(handler)

    monkeypatch.setattr(IndexHandler, "do_GET", note_login)
    monkeypatch.setitem(stack.slipway.env, "NETRC", str(stack.folder / "netrc"))
    stack.put({"netrc": "# our machine\nmachine 127.0.0.1 login me password mine\ndefault login a password b\n"})
    stack.write(f'[image]\nfiles = [{{ url = "{stack.index.url}/file/data", to = "/data" }}]\n', 'base = "builder"\n')
    stack("lock")
    assert logins["/file/data"] == "Basic " + base64.b64encode(b"me:mine").decode()


@pytest.mark.parametrize(("gpu", "target", "aiter"), [("MI300X", "gfx942", True), ("gfx1100", "gfx1100", False)])
def test_one_line_turns_a_preset_to_another_gpu(slipway, gpu, target, aiter):
    slipway("init", "vllm-rocm-base", "context")
    file = slipway.context / "stack.toml"
    file.write_text(re.sub(r"(?m)^gpus = .*", f'gpus = ["{gpu}"]', file.read_text()))
    result = slipway("render", "context")
    rendered = result.stdout
    assert set(re.findall(r"ROCM_ARCH=\W?([\w;]+)", rendered)) == {target}
    assert ("AITER_ROCM_ARCH" in rendered, "out-aiter" in rendered) == (aiter, aiter)
    assert ("aiter supports none of the stack's GPUs" in result.stderr) != aiter
    assert ("aiter supports none of the stack's GPUs" in slipway("check", "context").stdout) != aiter
