"""Reads the metadata of the Python packages that a base image holds. Runs on the host, to make a lock.

The input is a JSON object:
  python        the version of the base's Python
  folders       the files of each .dist-info or .egg-info directory, in the order of Python's search path
  replaced      the distributions that the stack's components provide
  preinstalled  the distributions that the stack takes from the base unchanged
The output is a JSON object with the list `packages`. Each package has:
  name, version, extras
  needs         its requirements
  sound         whether the base meets all of its requirements, direct and indirect
"""

import json
import os
import re
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

VALID_NAME = re.compile(r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?", re.ASCII)


class InMemoryDistribution(metadata.Distribution):
    """Lets importlib parse a metadata directory that is given as texts by file name."""

    def __init__(self, texts: dict[str, str]) -> None:
        self.texts = texts

    def read_text(self, filename: str) -> str | None:
        return self.texts.get(filename)

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(path)


@dataclass
class Package:
    version: Version
    requirements: list[Requirement]
    extras: list[str]


def read_requirements(distribution: InMemoryDistribution, replaced: list[str]) -> list[Requirement]:
    """Returns the valid requirements, without their URLs, and without those that a component provides."""
    requirements = []
    for text in distribution.requires or []:
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            continue
        requirement.name = canonicalize_name(requirement.name)
        requirement.url = None
        if requirement.name not in replaced:
            requirements.append(requirement)
    return requirements


def read_packages(directories: list[dict[str, str]], replaced: list[str]) -> dict[str, Package]:
    """Skips broken metadata. Of two packages with the same name, the first wins, as it does for import."""
    packages: dict[str, Package] = {}
    for texts in directories:
        distribution = InMemoryDistribution(texts)
        if "Name" not in distribution.metadata or "Version" not in distribution.metadata:
            continue
        try:
            package = Package(
                version=Version(distribution.version),
                requirements=read_requirements(distribution, replaced),
                extras=distribution.metadata.get_all("Provides-Extra") or [],
            )
        except InvalidVersion:
            continue
        name = canonicalize_name(distribution.name)
        if name not in replaced:
            packages.setdefault(name, package)
    return packages


def is_met(requirement: Requirement, packages: dict[str, Package], python_version: str) -> bool:
    """A requirement counts as met if its marker does not apply to the base's Python."""
    marker_values = {
        "extra": "",
        "python_version": ".".join(python_version.split(".")[:2]),
        "python_full_version": python_version,
    }
    if requirement.marker and not requirement.marker.evaluate(marker_values):
        return True
    if requirement.name not in packages:
        return False
    return requirement.specifier.contains(packages[requirement.name].version, prereleases=True)


def find_sound_packages(packages: dict[str, Package], python_version: str) -> set[str]:
    """Removes the packages with an unmet requirement. That may break further packages, so it is repeated."""
    sound = dict(packages)
    while True:
        broken = [
            name
            for name, package in sound.items()
            if not all(is_met(requirement, sound, python_version) for requirement in package.requirements)
        ]
        if not broken:
            return set(sound)
        for name in broken:
            del sound[name]


def main() -> None:
    request = json.load(sys.stdin)
    python_version = request["python"]
    packages = read_packages(request["folders"], request["replaced"])

    # Vendors remove libraries from their builds of a framework, but leave the requirements in its metadata.
    for name in packages.keys() & request["preinstalled"]:
        packages[name].requirements = [
            requirement for requirement in packages[name].requirements if is_met(requirement, packages, python_version)
        ]

    sound = find_sound_packages(packages, python_version)
    rows = [
        {
            "name": name,
            "version": str(package.version),
            "needs": [str(requirement) for requirement in package.requirements],
            "extras": [canonicalize_name(extra) for extra in package.extras if VALID_NAME.fullmatch(extra)],
            "sound": name in sound,
        }
        for name, package in packages.items()
    ]
    json.dump({"packages": rows}, sys.stdout)


main()
