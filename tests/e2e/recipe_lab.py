"""Rehearses recipes and presets: builds them as they are, from stand-ins that fail unless they are built right.

Only what names the outside is changed in a stack: the base, its Python, full commit ids, indexes and URLs of files.
Git hosts are mirrored to loopback, and all else goes to a proxy that refuses it.
"""

import json
import re
import sys
import tomllib

import pytest
from debian_lab import debian_with_compilers
from gpu_lab import bundle
from harness import Image, Slipway, tool
from kept import kept
from standin_lab import REPOSITORY, STANDINS, Index, Upstreams, make_wheel, standins

# Versions that the presets and the stand-ins pin.
OTHER_TOOLS = [
    ["setuptools==69.5.1", "packaging==24.0"],
    ["setuptools==79.0.1"],
    ["setuptools==80.9.0", "packaging==25.0"],
]


def kept_wheels():
    """The packages that must be real: Slipway's installers, and setuptools."""
    pins = re.findall(r'"([\w-]+==[\d.]+)"', (REPOSITORY / "src/stack/python/installers.cpp").read_text())
    pins += ["wheel==0.45.1", "--python-version=3.12"]

    def make(folder):
        for some in (pins, *OTHER_TOOLS):
            tool(sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", "-d", folder, *some)

    return list(kept("rehearsal-wheels", str([pins, OTHER_TOOLS]), make).iterdir())


def as_toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(key)} = {as_toml(one)}" for key, one in value.items()) + " }"
    return "[" + ", ".join(map(as_toml, value)) + "]" if isinstance(value, list) else json.dumps(value)


def targets_in(text):
    """What a stand-in compiler was asked to compile a file for."""
    return sorted(re.search(r"targets=\(([^)]*)\)", text)[1].split())


class Built:
    """An image in the rehearsal's store."""

    def __init__(self, slipway, name, layout):
        self.slipway, self.name = slipway, name
        self.config = Image(layout).config["config"]
        self.env = dict(one.split("=", 1) for one in self.config["Env"])

    def run(self, *args):
        """As `docker run`, through its entrypoint."""
        return self.slipway("run", "--network=none", self.name, *args, errors="replace").stdout

    def shell(self, script):
        """In it, $SITE is Python's site-packages."""
        script = f"SITE=/opt/python/lib/python3.11/site-packages; {script}"
        return self.slipway("run", "--entrypoint=sh", self.name, "-ec", script, errors="replace").stdout

    def targets(self, path):
        return targets_in(self.shell(f"cat {path}"))

    def manifest(self):
        return json.loads(self.shell("cat /usr/share/slipway/manifest.json"))

    def packages(self):
        """The system packages that were asked for."""
        return set(self.shell("cat /var/lib/standin/packages").split())


class Stack:
    def __init__(self, slipway, folder):
        self.slipway, self.folder = slipway, folder

    def build(self, target="image"):
        name, layout = f"{self.folder.name}:{target}", self.folder.with_name(f"{self.folder.name}-{target}")
        output = f"--output=type=oci,tar=false,compression=uncompressed,dest={layout}"
        self.slipway("build", "--target", target, "-t", name, output, "--output=type=image", self.folder)
        return Built(self.slipway, name, layout)

    def files(self, target):
        """Builds a target that is no image, and returns the folder of its files."""
        folder = self.folder.with_name(f"{self.folder.name}-{target}")
        self.slipway("build", "--target", target, f"--output=type=local,dest={folder}", self.folder)
        return folder

    def fail(self, status=1):
        return self.slipway("build", self.folder, status=status).stderr


class Rehearsal:
    def __init__(self, program, folder, upstreams, index):
        self.upstreams, self.index, self.stacks = upstreams, index, 0
        self.slipway = slipway = Slipway(program, folder, None)
        settings = {
            "schema": 1,
            "proxy": {"http": index.url, "https": index.url, "no_proxy": ["127.0.0.1"]},
            "git": self.git_settings(),
            "python": {"index": f"{index.url}/simple"},
        }
        slipway.env |= {"SLIPWAY_CONFIG": str(folder / "site.toml"), "XDG_CACHE_HOME": str(folder / "cache")}
        self.write(folder / "site.toml", settings)
        debian = f"--build-context=debian=oci-layout://{debian_with_compilers(program)}"
        for manager in ("apt", "dnf", "microdnf"):
            output = "--output=type=image,compression=uncompressed"
            slipway("build", debian, "--target", manager, "-t", f"standin:{manager}", output, STANDINS / "_base")

    def git_settings(self):
        hosts = {url.split("/")[2] for url in self.upstreams.repositories}
        return {"mirrors": {f"https://{host}/": f"{self.upstreams.url}/{host}/" for host in hosts}}

    def python_for(self, _python):
        return {"version": "3.11", "from": "base"}

    def write(self, path, table):
        path.write_text("".join(f"{key} = {as_toml(value)}\n" for key, value in table.items()))

    def base_for(self, base):
        """A stand-in with the same package manager. Its name still ends like the real one, which tells versions."""
        name = base if isinstance(base, str) else f"debian:{base['bootstrap']}"
        manager = "microdnf" if "ubi-minimal" in name else "dnf" if "ubi" in name else "apt"
        name = f"{self.index.url.removeprefix('http://')}/{name}"
        self.slipway("import", f"standin:{manager}", name)
        return name

    def on_loopback(self, value, key=None):
        if isinstance(value, dict):
            return {name: self.on_loopback(one, name) for name, one in value.items()}
        if isinstance(value, list):
            return [self.on_loopback(one, key) for one in value]
        if key in ("index", "indexes"):
            return f"{self.index.url}/vendor"
        if key in ("key", "url") and value.startswith("https://"):
            return f"{self.index.url}/file/{value.removeprefix('https://')}"
        return self.upstreams.commits.get(value, value) if key in ("ref", "commit") else value

    def adapt(self, folder, edit):
        stack = self.on_loopback(tomllib.loads((folder / "stack.toml").read_text()))
        stack |= {key: self.base_for(stack[key]) for key in ("base", "runtime_base") if key in stack}
        if "python" in stack:
            stack["python"] = self.python_for(stack["python"])
        # The stand-in compilers have these versions.
        for vendor, version in {"cuda": "13.0", "rocm": "7.1"}.items():
            if vendor in stack.get("toolkit", {}):
                stack["toolkit"][vendor] = version
        if edit:
            edit(stack)
        self.write(folder / "stack.toml", stack)
        return Stack(self.slipway, folder)

    def new_folder(self):
        self.stacks += 1
        return self.slipway.folder / f"stack{self.stacks}"

    def preset(self, name, edit=None):
        """`edit` may change the stack, as a dict, last of all."""
        folder = self.new_folder()
        self.slipway("init", name, folder)
        return self.adapt(folder, edit)

    def stack(self, text, edit=None):
        folder = self.new_folder()
        folder.mkdir()
        (folder / "stack.toml").write_text(f"schema = 1\n{text}")
        return self.adapt(folder, edit)


def add_prebuilt(index):
    """PyTorch's wheels. The default index also has a later torch, which no stack asks for."""
    files = {path: text for one in standins() for path, text in one["files"].items()}
    torch = (("torch/__init__.py", files["torch/__init__.py"]),)
    triton = (("triton/__init__.py", ""), ("triton/language.py", ""))
    index.add(*make_wheel("torch", "99.0"))
    index.add(*make_wheel("torch", "2.11.0", ("sympy",), torch))
    kernels = ("torch/lib/kernels.hsaco", bundle("gfx90a", "gfx942"))
    needs = ("filelock", "fsspec>=0.8.5", "jinja2", "networkx>=2.5.1", "pytorch-triton-rocm==3.5.0", "sympy>=1.13.3")
    index.add(*make_wheel("torch", "2.9.0+rocm6.4", (*needs, "typing-extensions>=4.10.0"), (*torch, kernels)), "vendor")
    index.add(*make_wheel("pytorch-triton-rocm", "3.5.0", (), triton), "vendor")


@pytest.fixture(scope="session")
def rehearsal(program, tmp_path_factory):
    """All tests share its store, since the base takes seconds to unpack."""
    folder = tmp_path_factory.mktemp("rehearsal")
    with Upstreams(folder / "git", standins()) as upstreams, Index(kept_wheels()) as index:
        add_prebuilt(index)
        yield Rehearsal(program, folder, upstreams, index)
        assert index.refused == []
