"""Layers by package, their size, and pushes that begin early."""
# ruff: noqa: F811

import json
import os
import random
import subprocess
import sys

import pytest
from gpu_lab import distribution, put
from harness import tool
from registry_lab import lab, registries  # noqa: F401
from test_isolation import eventually

SITE = "opt/venv/lib/python3.12/site-packages"
PACKAGES = "--layers=packages"


def digests(image):
    names = [one["created_by"] for one in image.config["history"] if not one.get("empty_layer") and "created_by" in one]
    return dict(zip(reversed(names), (one["digest"] for one in reversed(image.manifest["layers"])), strict=False))


def package(slipway, name, version, size):
    text = random.Random(name + version).randbytes(size // 2).hex()
    distribution(slipway.context / "site", name, version, files={f"{name}/__init__.py": f"DATA = '{text}'\n"})


@pytest.mark.parametrize("flags", [[PACKAGES], [PACKAGES, "--max-layer-size=1MB"], ["--max-layer-size=1MB"]], ids=str)
def test_the_tree_is_the_same_however_it_is_cut(slipway, flags):
    for number in range(5):
        slipway.write(f"data/{number}/file", os.urandom(400_000))
    text = """
        FROM base
        COPY data /data
        RUN ln /data/0/file /data/4/link && ln /data/0/file /etc/link && rm /bin/vi && mkdir -m 700 /empty
        RUN rm -r /home/app /etc/group && echo file >/home/app && mkdir /etc/group && touch /etc/group/f
        RUN chmod -R g+w /data && chown 7:8 /data/1 && rm /data/2/file && ln -s 3 /data/symlink
    """
    image = slipway.build(text, *flags)
    assert image.listing() == slipway.build(text).listing()
    assert len([one for one in image.config["history"] if not one.get("empty_layer")]) == len(image.manifest["layers"])
    assert flags == [PACKAGES] or max(one["size"] for one in image.manifest["layers"][1:]) <= 1e6
    assert slipway.build(text, *flags).digest == image.digest
    slipway.build("FROM scratch\nWORKDIR /a\n")
    slipway("gc", "--max-size=5MB")
    assert slipway.build(text, *flags).listing() == image.listing()


def test_what_is_overwritten_or_deleted_does_not_ship(slipway):
    slipway.write("data", os.urandom(2 << 20))
    slipway.write("key", "-----BEGIN PRIVATE KEY-----\n" + "A" * 64)
    text = "FROM base\nCOPY data key /d/\nRUN chmod -R g+w /d\nRUN rm /d/key\n"
    steps, packages = (
        sum(one["size"] for one in slipway.build(text, *f).manifest["layers"][1:]) for f in ([], [PACKAGES])
    )
    assert (steps >> 20, packages >> 20) == (4, 2)
    audited = slipway(*slipway.build_args(text, PACKAGES, "--audit=h100"), status=1).stderr
    assert "[NoGpuCode]" in audited
    assert "warning: layer" not in audited


def test_a_package_has_one_digest_in_every_image_and_its_bytecode_stays_fresh(slipway):
    def build(text):
        compile_all = ["-m", "compileall", "-qf", "-d", f"/{SITE}", slipway.context / "site"]
        for path in slipway.context.rglob("*.py"):
            os.utime(path, (1e9 + slipway.builds * 100,) * 2)
        tool(sys.executable, *compile_all)
        return slipway.build(text, PACKAGES)

    for name, size in (("large", 900_000), ("other", 300_000), *((f"small{n}", 100) for n in range(40))):
        package(slipway, name, "1", size)
    first = build(f"FROM base\nCOPY site /{SITE}\n")
    tool("rm", "-r", slipway.context / "site/small7-1.dist-info", slipway.store)
    package(slipway, "small7", "2", 100)
    second = build(f"FROM base\nRUN echo >/new\nCOPY site /{SITE}\nRUN chmod -R u+r /opt\n")
    before, after = digests(first), digests(second)
    assert before["slipway: large (python)"] == after["slipway: large (python)"]
    assert 1 <= len(set(after.values()) - set(before.values())) <= 2

    code = f"import sys; sys.path.insert(0, '{second.root / SITE}'); import large"
    told = subprocess.run([sys.executable, "-Bvc", code], capture_output=True, text=True, check=True).stderr
    assert "large/__pycache__" in told
    assert "bytecode is stale" not in told


def test_bytecode_of_linked_and_oddly_named_sources_has_one_digest(slipway):
    def build():
        for path in (slipway.write("app/a.b.py"), slipway.write("lib/real.py")):
            os.utime(path, (1e9 + slipway.builds * 100,) * 2)
        for beside in ([], ["-b"]):
            tool(sys.executable, "-m", "compileall", "-qf", *beside, slipway.context / "app")
        return slipway.build("FROM base\nCOPY . /\n", PACKAGES, "--no-cache").manifest["layers"]

    slipway.write("app/empty").with_name("link.py").symlink_to("../lib/real.py")
    assert build() == build()


def test_system_packages_and_the_budget_of_layers(slipway):
    status = ""
    for number in range(130):
        slipway.write(f"usr/lib/p{number}.so", random.Random(number).randbytes(140_000 + number))
        put(slipway.context / f"var/lib/dpkg/info/p{number}.list", f"/usr\n/usr/lib/p{number}.so\n")
        status += f"Package: p{number}\nStatus: install ok installed\nVersion: 1\n\n"
    slipway.write("var/lib/dpkg/status", status)
    image = slipway.build("FROM base\nCOPY . /\n", PACKAGES)
    assert 90 < len(image.manifest["layers"]) <= 100
    assert list(image.layer(1)) == ["usr", "usr/lib", "usr/lib/p129.so"]
    assert "raise --max-layer-size" in slipway.fail("FROM base\nCOPY . /\n", "--max-layer-size=200kB", status=2)


def test_layers_are_uploaded_while_the_build_goes_on(lab, slipway):
    front = lab.front("open", "http")
    text = "FROM base\nRUN seq 1000 >/a\nRUN --mount=type=cache,target=/c until [ -e /c/go ]; do sleep 0.05; done\n"
    args = slipway.build_args(text, "--push", "-t", f"{front.host}/{lab.repository}:1", "--progress=json")
    with subprocess.Popen([slipway.program, *args], env=slipway.env, stderr=subprocess.PIPE, text=True) as build:
        assert eventually(lambda: sum(one.line.startswith("PUT") for one in front.log) == 2)
        assert eventually(lambda: list(slipway.store.glob("local/caches/*/0")))
        assert not [one for one in front.log if "/manifests/" in one.line]
        (next(slipway.store.glob("local/caches/*/0")) / "go").touch()
        assert json.loads(build.stderr.readlines()[-1])["event"] == "summary"
    assert [one.line.split("/")[-2] for one in front.log if one.line.startswith("PUT")] == ["uploads"] * 3 + [
        "manifests"
    ]
