"""Stacks on a real Debian with real compilers, against a loopback index that serves only what a test puts there."""

import json
import os
import sys
import textwrap
import tomllib

import pytest
from cleanup import folder_on_disk
from debian_lab import debian_with_build_tools, debian_with_python
from git_lab import GitServer
from harness import Slipway, tool
from kept import kept
from recipe_lab import kept_wheels
from standin_lab import Index, make_wheel

CUDA = ["cuda-toolkit[cccl,crt,cudart,nvcc,nvvm]==13.0.2", "nvidia-cuda-cuobjdump==13.2.51"]
PYTHON = 'python = { version = "3.11", from = "base" }\n'


def kept_cuda():
    return list(
        kept(
            "cuda-wheels", str(CUDA), lambda to: tool(sys.executable, "-m", "pip", "download", "-d", to, *CUDA)
        ).iterdir()
    )


def python_project(name, version="1.0", requires=(), build_requires=(), code="", setup=""):
    """The files of a project with one module. `setup` runs when it is built."""
    return {
        "pyproject.toml": f"[build-system]\nrequires = {json.dumps(['setuptools', *build_requires])}\n"
        f'build-backend = "setuptools.build_meta"\n'
        f'[project]\nname = "{name}"\nversion = "{version}"\ndependencies = {json.dumps(list(requires))}\n',
        "setup.py": f"{textwrap.dedent(setup)}\nimport setuptools\nsetuptools.setup(py_modules=['{name}'])\n",
        f"{name}.py": code or f"VERSION = '{version}'\n",
    }


def pins(stack, environment="image"):
    lock = tomllib.loads((stack.folder / "stack.lock").read_text())
    packages = lock["python"][environment]["packages"]
    return {pin["name"]: pin.get("version") for pin in packages}


def publish(stack, *packages):
    """Each is "NAME VERSION REQUIREMENT..."."""
    for package in packages:
        name, version, *requires = package.split()
        stack.index.publish(name, version, requires)


class ClosedIndex(Index):
    def files_of(self, index, name):
        return self.files.get((index, name))

    def add_sdist(self, standin):
        """The recipes' stand-ins have no place here."""

    def publish(self, name, version, requires=(), code="", index="simple"):
        self.publish_files(name, version, {f"{name}.py": code or f"VERSION = '{version}'\n"}, requires, index)

    def publish_files(self, name, version, files, requires=(), index="simple"):
        self.add(*make_wheel(name, version, tuple(requires), tuple(files.items())), index)


class Stack:
    """A stack's folder. All share one store, in which the bases are unpacked and the installers fetched once."""

    def __init__(self, slipway, folder, index, git):
        self.slipway, self.folder, self.index, self.git = slipway, folder, index, git
        self.name = f"stack:{os.urandom(4).hex()}"
        folder.mkdir()

    def write(self, text, top=f'base = "builder"\n{PYTHON}'):
        (self.folder / "stack.toml").write_text(f"schema = 1\n{top}{textwrap.dedent(text)}")

    def put(self, files, below=""):
        for name, text in files.items():
            path = self.folder / below / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())

    def __call__(self, command, *flags, **options):
        return self.slipway(command, *flags, self.folder, **options)

    def build(self, *flags):
        """Returns the titles of the steps that ran. `self.log` is all that they printed.

        `self.compiles` counts the compile cache's hits, misses and uncached compiles, in the components' builds.
        """
        output = "--output=type=image,compression=uncompressed"
        result = self("build", "--progress=json", "-t", self.name, output, *flags, status=None)
        events = [json.loads(line) for line in result.stderr.splitlines()]
        titles = {one["task"]: one["title"] for one in events if one["event"] == "started"}
        self.log = "".join(one["text"] for one in events if one["event"] == "output")
        finished = [one for one in events if one["event"] == "finished" and "compiles" in one]
        counts = [one["compiles"] for one in finished if titles[one["task"]].startswith("compile ")]
        self.compiles = {name: sum(one[name] for one in counts) for name in ("hits", "misses", "uncached")}
        assert result.returncode == 0, f"{self.log[-3000:]}{events[-1]}"
        return [titles[one["task"]] for one in events if one.get("outcome") == "done"]

    def fail(self, *flags, status=1):
        return self("build", "--output=type=cacheonly", *flags, status=status).stderr

    def shell(self, script):
        return self.slipway("run", "--entrypoint=sh", self.name, "-ec", script).stdout.strip()

    def python(self, code):
        return self.slipway("run", "--entrypoint=python3", self.name, "-c", code).stdout.strip()

    def manifest(self):
        return json.loads(self.shell("cat /usr/share/slipway/manifest.json"))


@pytest.fixture(scope="session")
def stack_site(program):
    with folder_on_disk() as folder, ClosedIndex(kept_wheels() + kept_cuda()) as index:
        slipway = Slipway(program, folder, None)
        slipway("import", f"oci:{debian_with_build_tools(program)}", "builder")
        slipway("import", f"oci:{debian_with_python(program)}", "runtime")
        index.publish("ninja", "0.1", code="pass")
        (folder / "site.toml").write_text(f'[python]\nindex = "{index.url}/simple"\n')
        slipway.env |= {"SLIPWAY_CONFIG": str(folder / "site.toml"), "XDG_CACHE_HOME": str(folder / "cache")}
        yield slipway, index


@pytest.fixture
def stack(stack_site, tmp_path):
    slipway, index = stack_site
    before = {key: dict(files) for key, files in index.files.items()}
    with GitServer(tmp_path / "git") as git:
        yield Stack(slipway, tmp_path / "stack", index, git)
    index.files = before
