"""The projects that bench/compiles.py builds, and how their base images and sources are prepared.

Each project has a directory in bench/projects, with three files:

    base.Dockerfile     makes the base image (the stage `base`) and the build context (the stage `source`)
    Dockerfile          the build that is measured, whose last step is the compile
    sccache.Dockerfile  the same build with sccache
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from builders import Slipway


@dataclass(frozen=True)
class GpuLists:
    """Values of the build argument GPUS."""

    one: str
    two: str
    three: str
    # Two GPUs of the three, but not those of `two`. A cache would know that list, and find whole objects.
    two_of_three: str


@dataclass(frozen=True)
class Project:
    name: str
    suite: str  # the Debian release of the base image
    edited_file: str  # the source file that the case "source" changes
    gpus: GpuLists | None = None

    @property
    def directory(self) -> Path:
        return Path(__file__).parent / "projects" / self.name

    @property
    def image(self) -> str:
        """The base image's name. With `localhost`, a builder that lacks the image asks no public registry."""
        return f"localhost/compile-bench-{self.name}:1"


PROJECTS = {
    project.name: project
    for project in (
        Project("poco", "bookworm", "Net/src/HTTPCookie.cpp"),
        Project(
            "cuda", "bookworm", "csrc/causal_conv1d_update.cu", GpuLists("9.0", "8.0;9.0", "8.0;8.9;9.0", "8.9;9.0")
        ),
        Project(
            "hip",
            "sid",
            "csrc/causal_conv1d_update.cu",
            GpuLists("gfx942", "gfx90a,gfx942", "gfx90a,gfx942,gfx1100", "gfx942,gfx1100"),
        ),
        Project("tiny", "bookworm", "file1.cpp", GpuLists("1", "12", "123", "23")),
    )
}


class Lab:
    """The directory in which the benchmark keeps its files between runs."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.root.mkdir(parents=True, exist_ok=True)

    def base(self, project: Project) -> Path:
        """An OCI layout."""
        return self.root / "bases" / project.name

    def source(self, project: Project) -> Path:
        return self.root / "sources" / project.name

    def prepare(self, projects: list[Project], program: Path) -> None:
        """Makes the base image and the source of each project that lacks them."""
        slipway = Slipway(program, self.root / "preparing")
        for project in projects:
            done = self.root / f"{project.name}.prepared"
            if done.exists():
                continue
            print(f"Preparing {project.name}", flush=True)
            shutil.rmtree(self.base(project), ignore_errors=True)
            shutil.rmtree(self.source(project), ignore_errors=True)

            debian = f"--build-context={project.suite}=bootstrap://{project.suite}"
            build = ("build", debian, f"--file={project.directory}/base.Dockerfile", str(project.directory))
            layout = f"--output=type=oci,tar=false,compression=zstd,dest={self.base(project)}"
            slipway(*build, "--target=base", f"--tag={project.image}", layout)
            slipway(*build, "--target=source", f"--output=type=local,dest={self.source(project)}")
            done.touch()
        slipway.reset()

    @contextmanager
    def edited_context(self, project: Project) -> Iterator[Path]:
        """A copy of the source in which one file has a new function. A cache that preprocesses ignores a comment."""
        context = self.root / "edited"
        shutil.rmtree(context, ignore_errors=True)
        shutil.copytree(self.source(project), context, symlinks=True)
        with (context / project.edited_file).open("a") as file:
            file.write(f"\nint added_{os.urandom(4).hex()}() {{ return 1; }}\n")
        try:
            yield context
        finally:
            shutil.rmtree(context)
