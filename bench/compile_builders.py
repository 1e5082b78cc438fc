"""The four builders that bench/compiles.py compares, and the stores that they build in."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from builders import BuildKit, Slipway
from compile_progress import BuildKitProgress, Progress, SlipwayProgress, follow
from compile_projects import Lab, Project
from measuring import measure

BUILDER_NAMES = ("slipway", "slipway-uncached", "buildkit", "buildkit-sccache")


class Store:
    """Slipway's store or Docker's. A store holds one project at a time, since a base image has up to 8 GB.

    A file records what the store holds, so that a later run of the benchmark need not fill the cache again.
    """

    def __init__(self, lab: Lab, name: str) -> None:
        self.lab = lab
        self.record = lab.root / f"{name}.json"

    def compiled_gpu_lists(self, project: Project) -> list[str] | None:
        """The values of GPUS that are in the compile cache. None if the store does not hold the project."""
        if not self.record.exists():
            return None
        lists: list[str] | None = json.loads(self.record.read_text()).get(project.name)
        return lists

    def record_gpu_lists(self, project: Project, lists: list[str]) -> None:
        self.record.write_text(json.dumps({project.name: lists}))

    def start_empty(self, project: Project) -> None:
        """Leaves only the project's base image."""
        raise NotImplementedError

    def build(self, flags: list[str], kill_after: float | None) -> Progress:
        raise NotImplementedError

    def spare(self) -> "Store":
        """The store that plays another machine."""
        raise NotImplementedError

    def discard(self) -> None:
        raise NotImplementedError


class SlipwayStore(Store):
    def __init__(self, lab: Lab, program: Path, name: str = "slipway") -> None:
        super().__init__(lab, name)
        self.slipway = Slipway(program, lab.root / name)

    def start_empty(self, project: Project) -> None:
        self.discard()
        self.slipway("import", f"oci:{self.lab.base(project)}", project.image)
        self.record_gpu_lists(project, [])

    def build(self, flags: list[str], kill_after: float | None) -> Progress:
        command = [str(self.slipway.program), "build", "--progress=json", *flags]
        return follow(command, os.environ | {"SLIPWAY_STORE": str(self.slipway.store)}, SlipwayProgress(), kill_after)

    def spare(self) -> Store:
        return SlipwayStore(self.lab, self.slipway.program, "spare")

    def discard(self) -> None:
        self.record.unlink(missing_ok=True)
        self.slipway.reset()


class DockerStore(Store):
    def __init__(self, lab: Lab) -> None:
        super().__init__(lab, "docker")

    def compiled_gpu_lists(self, project: Project) -> list[str] | None:
        # Something else may have emptied the daemon's store since the record was written.
        if not measure("docker", "images", "--quiet", project.image).output:
            return None
        return super().compiled_gpu_lists(project)

    def start_empty(self, project: Project) -> None:
        if self.compiled_gpu_lists(project) is None:
            self.record.unlink(missing_ok=True)
            BuildKit().reset()
            measure("bash", "-o", "pipefail", "-c", 'tar -c -C "$0" . | docker load', self.lab.base(project))
        self.record_gpu_lists(project, [])
        measure("docker", "buildx", "prune", "--all", "--force")

    def build(self, flags: list[str], kill_after: float | None) -> Progress:
        return follow(["docker", "buildx", "build", "--progress=plain", *flags], None, BuildKitProgress(), kill_after)

    def spare(self) -> Store:
        """There is one daemon, so the same store is emptied."""
        return self

    def discard(self) -> None:
        """The base image stays, since it takes long to load."""


@dataclass(frozen=True)
class CompileBuilder:
    name: str
    store: Store
    caches_compiles: bool
    dockerfile: str = "Dockerfile"
    flags: tuple[str, ...] = ()


def all_builders(lab: Lab, program: Path) -> dict[str, CompileBuilder]:
    slipway = SlipwayStore(lab, program)
    docker = DockerStore(lab)
    builders = (
        CompileBuilder("slipway", slipway, caches_compiles=True),
        CompileBuilder("slipway-uncached", slipway, caches_compiles=False, flags=("--no-compile-cache",)),
        CompileBuilder("buildkit", docker, caches_compiles=False),
        CompileBuilder("buildkit-sccache", docker, caches_compiles=True, dockerfile="sccache.Dockerfile"),
    )
    return {builder.name: builder for builder in builders}
