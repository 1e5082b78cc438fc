"""Checks that the installed Python packages are what the stack asks for, and that their requirements are met.

verify.py check < JSON           Fails on any requirement that is not met.
verify.py late DIRECTORY < JSON  Does not fail on late requirements, but writes them to files in the directory.
verify.py foresee DIRECTORY < JSON
                                 Before any compile, does the same for the wheels that will be built. The
                                 directory has a subdirectory for each component to build, with the metadata that
                                 the component's back end has given, if any. Prints the late requirements.

A "late" requirement is an unmet requirement of a built wheel. The lock could not know it before the build.

The JSON has these members:
  wanted           [WHO, REQUIREMENT] for each requirement of the stack, the lock and the components
  provided         the name of the component that provides a distribution, by distribution
  exact            NAME==VERSION for each prebuilt component
  base_frameworks  the frameworks that the image keeps from its base
  relax            the requirements that a distribution gets in any version, by distribution; "*" is every one
"""

import json
import sys
from collections import deque
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

# Python leaves the script's directory off the search path if the image sets PYTHONSAFEPATH.
sys.path.insert(0, "/mnt/kit/system")
# The image may lack `packaging`, so the module comes from the mounted tools.
sys.path.insert(0, "/mnt/installers")
from installed import find_distributions, normalize
from packaging.requirements import Requirement
from packaging.version import Version

# install_results.sh writes a line "COMPONENT FILE FRAMEWORK==VERSION..." for each built wheel.
BUILT_WHEELS = Path("/usr/share/slipway/wheels")
INSTALLED = find_distributions()


def installed_version(name: str) -> str:
    return INSTALLED[name].version if name in INSTALLED else "nothing"


class LateRequirement(NamedTuple):
    component: str
    requirement: Requirement
    error: str


class EnvironmentCheck:
    """Collects the errors and the late requirements of the installed packages."""

    def __init__(self, expected_json: str) -> None:
        expected = json.loads(expected_json)
        self.wanted: list[list[str]] = expected["wanted"]
        self.provided: dict[str, str] = expected["provided"]
        self.exact: list[str] = expected["exact"]
        self.base_frameworks: list[str] = expected["base_frameworks"]
        self.relax: dict[str, list[str]] = expected["relax"]

        self.built: dict[str, str] = {}  # the component that built a distribution's wheel, by distribution
        self.unbuilt: set[str] = set()  # the distributions of which nothing is known before their compile
        self.errors: list[str] = []
        self.late: list[LateRequirement] = []

    def check_version(self, component: str, relation: str, name: str, version: str) -> None:
        if name not in INSTALLED or Version(installed_version(name)) != Version(version):
            self.errors.append(
                f"the component {component} {relation} {name} {version}, but the image has {installed_version(name)}"
            )

    def check_prebuilt_components(self) -> None:
        for pin in self.exact:
            name, version = pin.split("==")
            self.check_version(self.provided[name], "is", name, version)

    def check_built_wheels(self) -> None:
        """Checks that nothing has replaced a built wheel, or a framework that the wheel was compiled against."""
        if not BUILT_WHEELS.exists():
            return
        for line in BUILT_WHEELS.read_text().splitlines():
            component, wheel_file, *framework_pins = line.split()
            name, version = wheel_file.split("-")[:2]
            name = normalize(name)
            self.built[name] = component
            self.provided[name] = component
            self.check_version(component, "is", name, version)

            for pin in framework_pins:
                framework, framework_version = pin.split("==")
                if framework in INSTALLED:
                    self.check_version(component, "was compiled against", framework, framework_version)

    def add_future_wheels(self, directory: Path) -> None:
        components = [path.name for path in directory.iterdir()]
        self.unbuilt = {name for name, component in self.provided.items() if component in components}
        for name in self.unbuilt:
            INSTALLED.pop(name, None)  # the base's version

        for path in sorted(directory.glob("*/*.dist-info")):
            distribution = metadata.Distribution.at(path)
            name = normalize(distribution.name)
            INSTALLED[name] = distribution
            self.built[name] = self.provided[name] = path.parent.name
            self.unbuilt.discard(name)

    def is_relaxed(self, requirer: str, name: str) -> bool:
        component = self.built.get(requirer, "")
        return any(name in self.relax.get(key, []) for key in (requirer, component, "*"))

    def has_stand_in(self, name: str) -> bool:
        """A component may provide several names, but installs a distribution under only one of those names."""
        if name not in self.provided:
            return False
        return any(self.provided.get(other_name) == self.provided[name] for other_name in INSTALLED)

    def error_for(self, requirer: str, requirement: Requirement) -> str | None:
        """Says why the requirement is not met. `requirer` is a distribution, or a phrase such as "the stack"."""
        name = normalize(requirement.name)
        if self.is_relaxed(requirer, name) or name in self.unbuilt:
            return None

        subject = f"{requirer} {installed_version(requirer)}" if requirer in INSTALLED else requirer
        if name not in INSTALLED:
            if self.has_stand_in(name):
                return None
            return f"{subject} needs {requirement}, which is not installed"

        if requirement.specifier.contains(installed_version(name), prereleases=True):
            return None
        origin = f"the component {self.provided[name]} gives" if name in self.provided else "the image has"
        return f"{subject} needs {name}{requirement.specifier}, but {origin} {name} {installed_version(name)}"

    def check_requirements(self) -> None:
        """Walks the dependency graph, breadth first, from the wanted requirements and the built wheels."""
        roots = self.wanted + [["", name] for name in self.built]
        # An entry has the requirer, the requirement, and the requirer's extra for which markers are evaluated.
        queue = deque((requirer, Requirement(text), "") for requirer, text in roots)
        visited = set()
        while queue:
            requirer, requirement, requirer_extra = queue.popleft()
            if requirement.marker and not requirement.marker.evaluate({"extra": requirer_extra}):
                continue
            requirement.marker = None  # it holds here, so messages and files leave it out

            name = normalize(requirement.name)
            error = self.error_for(requirer, requirement)
            if error and requirer in self.built and name not in self.provided:
                self.late.append(LateRequirement(self.built[requirer], requirement, error))
                continue
            if error:
                self.errors.append(error)

            for extra in {"", *requirement.extras}:
                if name in INSTALLED and (name, extra) not in visited:
                    visited.add((name, extra))
                    queue.extend((name, Requirement(text), extra) for text in INSTALLED[name].requires or [])

    def write_late_requirements(self, directory: Path) -> None:
        """Writes `late`, and the files with which uv installs the late requirements without breaking others."""
        late_names = {normalize(late.requirement.name) for late in self.late}
        relaxed_names = [name for names in self.relax.values() for name in names]
        files = {
            "late": [f"{late.component} {late.requirement}" for late in self.late],
            "wanted.txt": [str(late.requirement) for late in self.late] + [text for _, text in self.wanted],
            "excluded.txt": [*self.provided, *self.base_frameworks],
            "overrides.txt": [name for name in relaxed_names if name not in late_names],
        }
        for file_name, lines in files.items():
            (directory / file_name).write_text("".join(f"{line}\n" for line in lines))


def exit_on_errors(errors: list[str]) -> None:
    if not errors:
        return
    causes = "".join(f"slipway: error: {error}\n" for error in sorted(set(errors)))
    remedy = 'choose versions that agree; to accept a mismatch, write relax = { PACKAGE = ["NEED"] } in [image]'
    sys.exit(f"{causes}  hint: {remedy}")


def main() -> None:
    check = EnvironmentCheck(sys.stdin.read())
    check.check_prebuilt_components()
    check.check_built_wheels()
    if sys.argv[1] == "foresee":
        check.add_future_wheels(Path(sys.argv[2]))
    check.check_requirements()

    if sys.argv[1] == "foresee":
        exit_on_errors(check.errors)
        for late in check.late:
            print(late.component, late.requirement)
    elif sys.argv[1] == "late":
        exit_on_errors(check.errors)
        check.write_late_requirements(Path(sys.argv[2]))
    else:
        exit_on_errors(check.errors + [late.error for late in check.late])


main()
