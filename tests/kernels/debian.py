"""Downloads Debian packages with a private apt state, and unpacks them. Nothing is installed on the host."""

import platform
import subprocess
from pathlib import Path

from harness import tool

HOST_SUITE = platform.freedesktop_os_release().get("VERSION_CODENAME", "")
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def host_mirror():
    mirrors = tool("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    assert mirrors, "apt knows no Debian mirror; run apt-get update"
    return mirrors[0]


class Archive:
    """The packages of one suite. `folder` receives apt's state and the downloads."""

    def __init__(self, suite, folder):
        self.downloads = folder / "archives"
        (self.downloads / "partial").mkdir(parents=True)
        # With an empty status file, apt takes no package for installed.
        settings = {"Dir::Cache": folder, "Dir::State::status": "/dev/null", "Debug::NoLocking": "true"}
        settings |= {"APT::Sandbox::User": "root", "Acquire::Languages": "none", "APT::Install-Recommends": "false"}
        # The cache of parsed lists spares each later command a few seconds. Container images turn it off.
        settings |= {"Dir::Cache::pkgcache": "pkgcache.bin", "Dir::Cache::srcpkgcache": "srcpkgcache.bin"}
        needs_lists = suite != HOST_SUITE
        if needs_lists:
            (folder / "lists/partial").mkdir(parents=True)
            (folder / "sources.list").write_text(f"deb [signed-by={KEYRING}] {host_mirror()} {suite} main\n")
            settings |= {"Dir::State::Lists": folder / "lists", "Dir::Etc::SourceList": folder / "sources.list"}
            settings |= {"Dir::Etc::SourceParts": "/dev/null"}
        self.options = [f"-o{name}={value}" for name, value in settings.items()]
        if needs_lists:
            tool("apt-get", *self.options, "--error-on=any", "update")

    def first_dependency(self, package):
        lines = tool("apt-cache", *self.options, "depends", package).splitlines()
        return next(line.split()[1] for line in lines if line.split()[0] == "Depends:")

    def download(self, package):
        tool("apt-get", *self.options, "download", package, cwd=self.downloads)
        return next(self.downloads.glob(f"{package}_*.deb"))

    def download_with_dependencies(self, packages):
        tool("apt-get", *self.options, "--yes", "--download-only", "install", *packages)
        return sorted(self.downloads.glob("*.deb"))


def unpack(package: Path, root: Path, *tar_arguments):
    """Extracts the files of a package. A symlink such as /bin -> usr/bin stays in place."""
    with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", package], stdout=subprocess.PIPE) as files:
        tool("tar", "-xC", root, "--keep-directory-symlink", *tar_arguments, stdin=files.stdout)
    assert files.returncode == 0, f"cannot unpack {package}"
