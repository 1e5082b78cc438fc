"""Runs Slipway inside a runc container that has the settings of `docker run` or `podman run`."""

import json
import os
import subprocess
from pathlib import Path

from harness import tool
from kept import kept

# Each engine's default seccomp profile: the Debian package that has it, and its path in that package.
PROFILES = {
    "docker": (
        "golang-github-docker-docker-dev",
        "usr/share/gocode/src/github.com/docker/docker/profiles/seccomp/default.json",
    ),
    "podman": ("golang-github-containers-common", "usr/share/containers/seccomp.json"),
}
# Those that both engines grant.
DEFAULT_CAPABILITIES = "CHOWN DAC_OVERRIDE FOWNER FSETID KILL NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT"
ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine]


def default_profile(engine):
    package, path = PROFILES[engine]

    def download(folder):
        folder.mkdir()
        tool("apt-get", "-oAPT::Sandbox::User=root", "download", package, cwd=folder)
        tool("sh", "-c", 'dpkg-deb --fsys-tarfile *.deb | tar -xO "./$0" >profile.json && rm *.deb', path, cwd=folder)

    return json.loads((kept(f"seccomp-{engine}", package + path, download) / "profile.json").read_text())


def seccomp_section(engine, capabilities):
    """An engine keeps the profile's rules that apply to the container's capabilities and architecture."""

    def applies(rule):
        includes, excludes = rule.get("includes") or {}, rule.get("excludes") or {}
        if ARCHITECTURE in excludes.get("arches", []) or ARCHITECTURE not in includes.get("arches", [ARCHITECTURE]):
            return False
        return set(includes.get("caps", [])) <= capabilities and not set(excludes.get("caps", [])) & capabilities

    profile = default_profile(engine)
    section = {key: profile[key] for key in ("defaultAction", "defaultErrnoRet") if key in profile}
    return section | {"syscalls": [rule for rule in profile["syscalls"] if applies(rule)]}


def bind(path, *options):
    return {"destination": str(path), "source": str(path), "type": "bind", "options": ["bind", *options]}


class Container:
    def __init__(self, slipway, bundle, spec):
        self.slipway, self.bundle, self.spec = slipway, bundle, spec

    def __call__(self, *args, status=0):
        """Runs a command of Slipway, and returns all that it has printed."""
        self.spec["process"]["args"] = [str(self.slipway.program), *map(str, args)]
        (self.bundle / "config.json").write_text(json.dumps(self.spec))
        command = ["runc", "--root", self.bundle / "state", "run", "--bundle", self.bundle, self.bundle.name]
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    def build(self, dockerfile, status=0):
        return self(*self.slipway.build_args(dockerfile, "--no-cache", "--output=type=cacheonly"), status=status)


def container(slipway, *, engine=None, added="", dropped="", masked=True, volume=True, uid=0):
    """A container that sees the folder of `slipway`. Without `engine`, the container has no seccomp filter.

    The store is a volume, or else is on an overlay, as the files of a container are.
    """
    bundle = slipway.folder / f"bundle-{os.urandom(4).hex()}"
    for name in ("rootfs", "lower", "upper", "work"):
        (bundle / name).mkdir(parents=True)
    tool("runc", "spec", cwd=bundle)
    spec = json.loads((bundle / "config.json").read_text())

    names = (set(DEFAULT_CAPABILITIES.split()) - set(dropped.split())) | set(added.split())
    capabilities = {f"CAP_{name}" for name in names}
    sets = ["bounding", "effective", "permitted"] if uid == 0 else ["bounding"]
    spec["process"] = {
        "cwd": str(slipway.folder),
        "env": ["PATH=/usr/bin", "SLIPWAY_STORE=/data/store"],
        "user": {"uid": uid, "gid": uid},
        "capabilities": dict.fromkeys(sets, sorted(capabilities)),
    }
    if engine:
        spec["linux"]["seccomp"] = seccomp_section(engine, capabilities)
    if not masked:
        del spec["linux"]["maskedPaths"], spec["linux"]["readonlyPaths"]

    spec["mounts"] += [bind(path, "ro") for path in ("/usr", "/lib", "/lib64") if Path(path).exists()]
    spec["mounts"].append(bind(slipway.folder))
    (slipway.folder / "volume").mkdir(exist_ok=True)
    data = bind(slipway.folder / "volume")
    if not volume:
        layers = [f"{name}dir={bundle / name}" for name in ("lower", "upper", "work")]
        data = {"source": "overlay", "type": "overlay", "options": layers}
    spec["mounts"].append(data | {"destination": "/data"})
    tool("chown", "-R", f"{uid}:{uid}", slipway.folder)

    return Container(slipway, bundle, spec)
