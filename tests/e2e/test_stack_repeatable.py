"""One lock gives one digest in any store, and a snapshot pins Debian's packages. apt and nvcc are real."""

import hashlib
import json

import pytest
from debian_lab import debian_with_build_tools
from harness import Slipway, tool
from site_lab import Server, put
from stack_lab import PYTHON

TIMESTAMP = "20250401T000000Z"
POSTINST = "#!/bin/sh -e\nldconfig\nuseradd --system greeter\nod -An -N16 -tx8 /dev/urandom >/etc/machine-id\n"
# The snapshot is unsigned, and the host name belongs to no server. The host's apt may accept expired indexes.
BASE = """
FROM builder
COPY <<END /etc/apt/sources.list.d/debian.sources
Types: deb
URIs: http://mirror.invalid/debian
Suites: bookworm
Components: main
Trusted: yes
END
COPY <<END /etc/apt/apt.conf.d/strict
Acquire::Check-Valid-Until "true";
Acquire::Check-Date "true";
END
"""
# Only internal symbols get nvcc's random number. The project compiles the file twice, and links both objects.
KERNEL = "namespace { __global__ void add() {} struct Start { Start() { add<<<1, 1>>>(); } } start; }\n"
# The line information names a header from a wheel, and a patched file. GCC names a symbol after the temporary file.
LINES = "template <class T> __global__ void sum(T* x) { atomicAdd(x, 1); }\n"
PATCH = """--- a/lines.cu
+++ b/lines.cu
@@ -1 +1,2 @@
 template <class T> __global__ void sum(T* x) { atomicAdd(x, 1); }
+static int started = (sum<int><<<1, 1>>>(nullptr), 1);
"""
SETUP = """
    import subprocess, sys, tempfile
    import setuptools
    if "bdist_wheel" in sys.argv:
        objects = tempfile.mkdtemp()
        commands = f'''
            nvcc -dc add.cu -o {objects}/one.o
            nvcc -dc -g add.cu -o {objects}/two.o
            nvcc {objects}/one.o {objects}/two.o -shared -o kernels/both.bin
            nvcc -c -lineinfo lines.cu -o kernels/lines.bin
            cp {objects}/one.o kernels/one.bin
            echo {objects} >kernels/directory.bin
        '''
        subprocess.check_call(["sh", "-ec", commands.replace("nvcc", "nvcc -Xcompiler -fPIC")])
    setuptools.setup(name="kernels", version="1", packages=["kernels"], package_data={"kernels": ["*.bin"]})
"""
STACK = """
    snapshot = "2025-04-01"
    gpus = ["h100"]
    components.kernels = { path = "kernels", patches = ["lines.patch"] }
    image = { packages = ["greeting"], run = "useradd alice" }
"""


def make_snapshot(archive, work):
    """An archive with one package, and with an index that has expired."""
    control = "Package: greeting\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: a test\n"
    put(work / "DEBIAN/control", control).parent.chmod(0o755)
    put(work / "DEBIAN/postinst", POSTINST).chmod(0o755)
    archive.mkdir(parents=True)
    tool("dpkg-deb", "--build", work, archive / "greeting.deb")

    def facts(path):
        return hashlib.sha256(path.read_bytes()).hexdigest(), path.stat().st_size

    entry = "Filename: greeting.deb\nSHA256: {}\nSize: {}\n".format(*facts(archive / "greeting.deb"))
    name = "main/binary-amd64/Packages"
    index = put(archive / "dists/bookworm" / name, control + entry)
    dates = "Date: Sat, 01 Jan 2022 00:00:00 UTC\nValid-Until: Sat, 08 Jan 2022 00:00:00 UTC\n"
    put(archive / "dists/bookworm/Release", "{}SHA256:\n {} {} {}\n".format(dates, *facts(index), name))


@pytest.fixture
def snapshots(stack, tmp_path, monkeypatch):
    """Serves the snapshot. The server is also the proxy, so that no request can reach the real service."""
    make_snapshot(tmp_path / "served/snapshots/debian" / TIMESTAMP, tmp_path / "deb")
    server = Server(tmp_path / "served")
    settings = f"""
        python.index = "{stack.index.url}/simple"
        apt.snapshots = "{server.url}/snapshots"
        proxy = {{ http = "{server.url}", no_proxy = ["127.0.0.1"] }}
    """
    monkeypatch.setitem(stack.slipway.env, "SLIPWAY_CONFIG", str(put(tmp_path / "site.toml", settings)))
    yield server
    server.stop()


def test_a_second_store_gives_the_same_digest(stack, snapshots, program, tmp_path):
    stack.put({"setup.py": SETUP, "add.cu": KERNEL, "lines.cu": LINES, "kernels/__init__.py": ""}, "kernels")
    stack.put({"lines.patch": PATCH.encode()})
    stack.write(STACK, f'base = "frozen"\n{PYTHON}')

    def digest_in(slipway, *flags):
        stack.slipway = slipway
        put(tmp_path / "base/Dockerfile", BASE)
        layout = f"--build-context=builder=oci-layout://{debian_with_build_tools(program)}"
        output = "--output=type=image,compression=uncompressed"
        slipway("build", "-t", "frozen", layout, output, "--build-arg=SOURCE_DATE_EPOCH=1", tmp_path / "base")
        stack.build(f"--metadata-file={tmp_path}/built.json", *flags)
        return json.loads((tmp_path / "built.json").read_text())["containerimage.digest"]

    first = digest_in(stack.slipway)
    assert stack.manifest()["snapshot"] == TIMESTAMP
    assert f"/snapshots/debian/{TIMESTAMP}/greeting.deb" in [path for path, _ in snapshots.requests]
    # Both builds run on one day, so a date of the build would not show in the digest.
    assert stack.shell("grep -E '^(alice|greeter):' /etc/shadow | cut -d: -f3").split() == ["3652", "3652"]

    (tmp_path / "other").mkdir()
    other = Slipway(program, tmp_path / "other", None)
    other.env = stack.slipway.env | {"SLIPWAY_STORE": str(other.store)}
    assert digest_in(other, "--locked") == first


def test_bytecode_does_not_depend_on_other_packages(stack):
    """Python shares the two sets only if it has never seen their strings."""
    module = "def one(x): return x in {'left', 'unseen'}\ndef two(x): return x in {'left', 'unseen'}\n"
    stack.index.publish_files("zeta", "1", {"zeta/__init__.py": module, "zeta/template.py": "{% not python %}"})
    stack.index.publish_files("alpha", "1", {f"alpha/m{number}.py": "unseen = left = 1" for number in range(20)})
    hashes = set()
    for packages in (["zeta"], ["alpha", "zeta"]):
        stack.write(f"image.pip = {json.dumps(packages)}")
        stack.build()
        hashes.add(stack.shell("cat /opt/python/lib/*/site-packages/zeta/__pycache__/__init__.*.pyc | sha256sum"))
        assert stack.shell("ls /opt/python/lib/*/site-packages/zeta/__pycache__") == "__init__.cpython-311.pyc"
    assert len(hashes) == 1


def test_a_bootstrap_asks_the_snapshot(stack, snapshots):
    stack.write('snapshot = "2025-04-01T14:30:00+02:00"', 'base = { bootstrap = "bookworm" }\n')
    assert "cannot bootstrap Debian bookworm@20250401T123000Z" in stack.fail(status=None)
    assert "/snapshots/debian/20250401T123000Z/dists/bookworm/InRelease" in [path for path, _ in snapshots.requests]
