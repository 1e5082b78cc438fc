"""Runs Slipway as a user would, and reads its images with tools that share no code with it."""

import gzip
import hashlib
import io
import json
import os
import shutil
import subprocess
import tarfile
import textwrap
from functools import cached_property
from pathlib import Path

MEDIA = "application/vnd.oci.image."


def sha256(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def tool(*args, **options):
    """Runs a program of the host that must succeed, and returns its output."""
    result = subprocess.run([str(arg) for arg in args], capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, f"{args} failed:\n{result.stdout}{result.stderr}"
    return result.stdout


def steps(stderr, outcome):
    """The titles of the steps of a build's JSON progress that ended so."""
    events = [json.loads(line) for line in stderr.splitlines()]
    titles = {one["task"]: one["title"] for one in events if "step" in one}
    return [titles[one["task"]] for one in events if one.get("outcome") == outcome and one["task"] in titles]


def entry(name, data=None, **fields):
    """A tar entry: a file if it has data, else a folder, unless `type` says otherwise."""
    info = tarfile.TarInfo(name)
    info.type, info.mode = (tarfile.DIRTYPE, 0o755) if data is None else (tarfile.REGTYPE, 0o644)
    info.size = len(data or b"")
    for field, value in fields.items():
        setattr(info, field, value)
    return info, data


def symlink(name, target):
    return entry(name, type=tarfile.SYMTYPE, linkname=target, mode=0o777)


def make_tar(entries):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for info, data in entries:
            tar.addfile(info, io.BytesIO(data) if data else None)
    return buffer.getvalue()


def write_layout(folder, layers, config=None):
    """Writes an OCI layout, tagged `latest`, from lists of tar entries."""
    (folder / "blobs/sha256").mkdir(parents=True)

    def put(kind, data):
        (folder / "blobs" / sha256(data).replace(":", "/")).write_bytes(data)
        return {"mediaType": MEDIA + kind, "digest": sha256(data), "size": len(data)}

    tars = [make_tar(layer) for layer in layers]
    image = {
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine],
        "os": "linux",
        "config": config or {},
        "rootfs": {"type": "layers", "diff_ids": [sha256(tar) for tar in tars]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": MEDIA + "manifest.v1+json",
        "config": put("config.v1+json", json.dumps(image).encode()),
        "layers": [put("layer.v1.tar+gzip", gzip.compress(tar, 1, mtime=0)) for tar in tars],
    }
    top = put("manifest.v1+json", json.dumps(manifest).encode())
    top["annotations"] = {"org.opencontainers.image.ref.name": "latest"}
    (folder / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [top]}))
    (folder / "oci-layout").write_text('{"imageLayoutVersion":"1.0.0"}')
    return folder


def busybox_entries():
    binary = shutil.which("busybox")
    applets = sorted(set(tool(binary, "--list").split()) - {"busybox"})
    return [
        *(entry(name) for name in ("bin", "etc", "home")),
        entry("root", mode=0o700),
        entry("tmp", mode=0o1777),
        entry("home/app", uid=1000, gid=1000),
        entry("etc/passwd", b"root:x:0:0::/root:/bin/sh\napp:x:1000:1000::/home/app:/bin/sh\n"),
        entry("etc/group", b"root:x:0:\napp:x:1000:\nvideo:x:44:app\n"),
        entry("bin/busybox", Path(binary).read_bytes(), mode=0o755),
        *(symlink(f"bin/{applet}", "busybox") for applet in applets),
    ]


def make_busybox_layout(folder):
    return write_layout(folder, [busybox_entries()], {"Env": ["PATH=/bin"], "Cmd": ["sh"]})


class Image:
    """The only image of an OCI layout."""

    def __init__(self, layout, result=None):
        self.layout = layout
        self.result = result
        (self.descriptor,) = json.loads((layout / "index.json").read_text())["manifests"]
        self.digest = self.descriptor["digest"]
        self.manifest = json.loads(self.blob(self.descriptor))
        self.config = json.loads(self.blob(self.manifest["config"]))

    def blob(self, descriptor):
        data = (self.layout / "blobs" / descriptor["digest"].replace(":", "/")).read_bytes()
        assert (sha256(data), len(data)) == (descriptor["digest"], descriptor["size"])
        return data

    def layer(self, index):
        """The entries of a plain or gzip layer, by name."""
        data = self.blob(self.manifest["layers"][index])
        data = gzip.decompress(data) if self.manifest["layers"][index]["mediaType"].endswith("gzip") else data
        assert sha256(data) == self.config["rootfs"]["diff_ids"][index]
        with tarfile.open(fileobj=io.BytesIO(data)) as tar:
            return {member.name: member for member in tar}

    @cached_property
    def root(self):
        """The file system, as umoci unpacks it."""
        tag = self.descriptor["annotations"]["org.opencontainers.image.ref.name"]
        rootfs = self.layout.with_suffix(".rootfs")
        tool("umoci", "raw", "unpack", "--image", f"{self.layout}:{tag}", rootfs)
        return rootfs

    def listing(self):
        """All of the tree but its times."""
        script = (
            "find . -printf '%p %y %m %U %G %n %l\\n' | sort; find . -type f -exec sha256sum {} + | sort; "
            "find . -type c -exec stat -c '%n %t:%T' {} +; find . | sort | xargs -d'\\n' getfattr -hd -m- -ehex"
        )
        return tool("sh", "-c", script, cwd=self.root).splitlines()

    def text(self, path):
        return (self.root / path.lstrip("/")).read_text()

    def stat(self, path):
        return (self.root / path.lstrip("/")).lstat()


class Slipway:
    def __init__(self, program, folder, base):
        self.program = program
        self.folder = folder
        self.base = base
        self.store = folder / "store"
        self.context = folder / "context"
        self.context.mkdir()
        self.builds = 0
        self.prefix = []  # what starts the program
        self.env = os.environ | {
            "SLIPWAY_STORE": str(self.store),
            "XDG_CONFIG_HOME": str(folder / "config"),
            "DOCKER_CONFIG": str(folder / "docker"),
        }
        for name in ("SLIPWAY_CONFIG", "SOURCE_DATE_EPOCH"):
            self.env.pop(name, None)

    def __call__(self, *args, status=0, **options):
        """Runs a command, which must end with `status` unless that is None."""
        command = [*self.prefix, self.program, *map(str, args)]
        options = {"cwd": self.folder, "text": True, "timeout": 300} | options
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        result = subprocess.run(command, env=self.env, capture_output=True, check=False, **options)
        assert status in (None, result.returncode), f"exit {result.returncode}:\n{result.stdout}{result.stderr}"
        return result

    def start(self, *args):
        """Leaves a command running, with its standard error in a pipe."""
        command = [*self.prefix, self.program, *map(str, args)]
        options = {"cwd": self.folder, "stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env=self.env, **options)

    def empty_store(self):
        """Goes on with another store, as another host would."""
        self.store = self.folder / f"store-{os.urandom(4).hex()}"
        self.env["SLIPWAY_STORE"] = str(self.store)

    def write(self, name, content="", mode=0o644):
        """Writes a file of the context."""
        path = self.context / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(mode)
        return path

    def build_args(self, dockerfile, *flags):
        """Writes the Dockerfile beside the context, and returns the arguments that build it."""
        path = self.folder / "Dockerfile"
        text = dockerfile if isinstance(dockerfile, bytes) else textwrap.dedent(dockerfile).lstrip("\n").encode()
        path.write_bytes(text)
        return ["build", "-f", path, f"--build-context=base=oci-layout://{self.base}:latest", *flags, self.context]

    def build(self, dockerfile, *flags):
        """Builds to a new OCI layout."""
        self.builds += 1
        layout = self.folder / f"image{self.builds}"
        result = self(*self.build_args(dockerfile, f"--output=type=oci,tar=false,dest={layout}", *flags))
        return Image(layout, result)

    def fail(self, dockerfile, *flags, status=1):
        """Builds something that must fail, and returns the message."""
        return self(*self.build_args(dockerfile, *flags), status=status).stderr
