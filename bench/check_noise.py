"""Counts the findings of `slipway check` on public GPU Dockerfiles, and draws a sample of its warnings.

The Dockerfiles come from source archives, which pip and apt download from the host's own index and mirror.
No code of an archive is run. docs/check.md has the results.
"""

import argparse
import hashlib
import json
import random
import re
import subprocess
import tarfile
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pip._internal.commands.download import DownloadCommand
from pip._vendor.packaging.specifiers import SpecifierSet

# Tune the rules on the part "tuning", and then measure the other part.
# A name with "==" is a Python sdist, and any other name is a Debian source package.
PARTS = {
    "tuning": [
        "vllm==0.33.0",
        "llama-cpp-python==0.3.36",
        "gpustack-runner==0.1.32.post1",
        "llamafactory==0.9.5",
        "onnxruntime=1.21.0+dfsg-1",
        "pytorch-ignite=0.5.1-1",
        "dbcsr=2.8.0-3",
        "colmap=3.10-2",
    ],
    "held-out": [
        "axolotl==0.21.0",
        "lmcache==0.5.6",
        "pywhispercpp==1.5.1",
        "stable-diffusion-cpp-python==0.4.7",
        "pytorch=2.6.0+dfsg-7",
        "cp2k=2025.1-1.1",
        "instructlab==0.26.1",
        "ispc=1.26.0-1",
    ],
}
DEBIAN_SUITE = "trixie"
DEBIAN_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"

DOCKERFILE_NAME = re.compile(r"(?i)(^|[._-])(docker|container)file($|[._-])")
OTHER_FILE_NAME = re.compile(r"\.(py|sh|md|rst|txt|png|json|ya?ml|j2|jinja|in|template|dockerignore)$")
FROM_LINE = re.compile(rb"(?im)^FROM\s")
GPU_WORD = re.compile(rb"(?im)^[^#\n]*(cuda|nvidia|rocm|gpu|xpu|oneapi|vulkan|musa)")
# Some projects generate dozens of nearly equal files, which would outweigh the other projects.
MAX_FILES_PER_PROJECT = 30


@dataclass(frozen=True, order=True)
class Finding:
    file: str
    line: int
    rule: str
    severity: str
    message: str


def output(*args: str, cwd: Path | None = None) -> str:
    return subprocess.run(args, stdout=subprocess.PIPE, text=True, check=True, cwd=cwd).stdout


def download_sdist(pin: str, directory: Path) -> None:
    """Calls pip as a library, because the command `pip download` runs the sdist's setup.py."""
    name, version = pin.split("==")
    command = DownloadCommand("download", "")
    with command.main_context():
        options, _ = command.parse_args(["--no-binary=:all:", "--no-cache-dir"])
        session = command.get_default_session(options)
        finder = command._build_package_finder(options, session, ignore_requires_python=True)
        candidate = finder.find_best_candidate(name, SpecifierSet(f"=={version}")).best_candidate
        if candidate is None:
            raise SystemExit(f"the index has no sdist of {pin}")
        response = session.get(candidate.link.url_without_fragment, headers={"Accept-Encoding": "identity"})
        response.raise_for_status()
        (directory / "sdist.orig.tar").write_bytes(response.content)


def download_debian_source(pin: str, directory: Path, apt_state: Path) -> None:
    settings = {
        "Dir::Etc::SourceList": apt_state / "sources.list",
        "Dir::Etc::SourceParts": "/dev/null",
        "Dir::State::Lists": apt_state / "lists",
        "Dir::Cache": apt_state,
        "APT::Sandbox::User": "root",
    }
    options = [f"-o{name}={value}" for name, value in settings.items()]
    if not list(apt_state.glob("lists/*Sources*")):
        mirror = output("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()[0]
        (apt_state / "lists/partial").mkdir(parents=True, exist_ok=True)
        (apt_state / "sources.list").write_text(f"deb-src [signed-by={DEBIAN_KEYRING}] {mirror} {DEBIAN_SUITE} main\n")
        output("apt-get", *options, "update")
    output("apt-get", *options, "source", "--download-only", pin, cwd=directory)


def gpu_dockerfiles(archive: Path) -> dict[str, bytes]:
    """The content of each Dockerfile that names a GPU or its toolkit, by a flat form of the file's path."""
    files = {}
    with tarfile.open(archive, "r|*") as members:
        for member in members:
            name = Path(member.name).name
            if not member.isfile() or not DOCKERFILE_NAME.search(name) or OTHER_FILE_NAME.search(name):
                continue
            stream = members.extractfile(member)
            assert stream is not None
            content = stream.read()
            if FROM_LINE.search(content) and GPU_WORD.search(content):
                files["+".join(Path(member.name).parts[1:])] = content
    return files


def fetch_project(pin: str, lab: Path) -> Path:
    """Returns the directory of the project's Dockerfiles. Downloads the project only once."""
    directory = lab / "projects" / pin
    if directory.exists():
        return directory
    with tempfile.TemporaryDirectory(dir=lab) as downloads:
        if "==" in pin:
            download_sdist(pin, Path(downloads))
        else:
            download_debian_source(pin, Path(downloads), lab / "apt")
        files = gpu_dockerfiles(next(Path(downloads).glob("*.orig.tar*")))
    directory.mkdir(parents=True)
    for name, content in files.items():
        (directory / name).write_bytes(content)
    return directory


def corpus(lab: Path) -> dict[str, list[Path]]:
    """The files of each part. A file that an earlier project also has is left out."""
    seen_digests: set[str] = set()
    files_by_part: dict[str, list[Path]] = {}
    for part, pins in PARTS.items():
        files_by_part[part] = []
        for pin in pins:
            paths = sorted(fetch_project(pin, lab).iterdir())
            by_digest = {hashlib.sha256(path.read_bytes()).hexdigest(): path for path in paths}
            new_digests = sorted(by_digest.keys() - seen_digests)
            seen_digests.update(new_digests)
            files_by_part[part] += [by_digest[digest] for digest in new_digests[:MAX_FILES_PER_PROJECT]]
    return files_by_part


def findings_of(program: Path, files: list[Path]) -> list[Finding]:
    findings = []
    for path in files:
        result = subprocess.run([program, "check", "--format=json", path], capture_output=True, check=False)
        for item in json.loads(result.stdout)["findings"]:
            name = f"{path.parent.name}/{path.name}"
            findings.append(Finding(name, item["line"], item["rule"], item["severity"], item["message"]))
    return sorted(findings)


def with_severity(severity: str, findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == severity]


def print_comparison(before: list[Finding], after: list[Finding]) -> None:
    for severity in ("error", "warning", "note"):
        old = Counter(finding.rule for finding in with_severity(severity, before))
        new = Counter(finding.rule for finding in with_severity(severity, after))
        print(f"{severity + 's':36} {old.total():5} {new.total():5}")
        for rule, _ in (old + new).most_common():
            print(f"  {rule:34} {old[rule]:5} {new[rule]:5}")

    kept_errors = {(error.file, error.line, error.rule) for error in with_severity("error", after)}
    for error in with_severity("error", before):
        if (error.file, error.line, error.rule) not in kept_errors:
            print(f"lost error: {error.file}:{error.line} {error.rule}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lab", type=Path, help="the directory that keeps the Dockerfiles between runs")
    parser.add_argument("--slipway", type=Path, default=Path("build/slipway"))
    parser.add_argument("--baseline", type=Path, help="an older program to compare with")
    parser.add_argument("--part", choices=list(PARTS), help="use only this part of the corpus")
    parser.add_argument("--sample", type=int, default=0, help="print this many random warnings")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    args.lab.mkdir(parents=True, exist_ok=True)
    warnings = []
    for part, files in corpus(args.lab.resolve()).items():
        if args.part not in (None, part):
            continue
        print(f"{part}: {len(files)} files of {len({path.parent for path in files})} projects")
        findings = findings_of(args.slipway, files)
        print_comparison(findings_of(args.baseline or args.slipway, files), findings)
        warnings += with_severity("warning", findings)

    for warning in sorted(random.Random(args.seed).sample(warnings, min(args.sample, len(warnings)))):
        print(f"{warning.file}:{warning.line} {warning.rule}: {warning.message}")


if __name__ == "__main__":
    main()
