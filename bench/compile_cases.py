"""The cases of bench/compiles.py. docs/performance.md describes them.

Each case first brings the store into the state that it needs, so the cases can run in any order.
In the order of CASES, that takes no extra compile.
"""

import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from compile_builders import CompileBuilder, SlipwayStore, Store
from compile_progress import Progress
from compile_projects import Lab, Project

TRIVIAL_STEPS = 100


def unique_word() -> str:
    return os.urandom(8).hex()


@dataclass
class Trial:
    """One project with one builder. A case returns None if it does not apply to them."""

    lab: Lab
    project: Project
    builder: CompileBuilder
    registry: str
    whole_compile_seconds: Callable[[], float | None]  # from the results so far

    @property
    def store(self) -> Store:
        return self.builder.store

    @property
    def usual_gpus(self) -> str:
        return self.project.gpus.two if self.project.gpus else ""

    def run(self, store: Store, file: Path, context: Path, *flags: str, kill_after: float | None = None) -> Progress:
        """Every build has a new value of EARLIER, so that no builder finds the whole compile step in its cache."""
        arguments = [f"--build-arg=BASE={self.project.image}", f"--build-arg=EARLIER={unique_word()}"]
        arguments += [*flags, *self.builder.flags, "--network=host", "--output=type=cacheonly"]
        os.sync()
        return store.build([*arguments, f"--file={file}", str(context)], kill_after)

    def build(
        self,
        *flags: str,
        store: Store | None = None,
        gpus: str | None = None,
        context: Path | None = None,
        kill_after: float | None = None,
    ) -> Progress:
        store = store or self.store
        gpus = gpus or self.usual_gpus
        if gpus:
            flags += (f"--build-arg=GPUS={gpus}",)
        file = self.project.directory / self.builder.dockerfile
        context = context or self.lab.source(self.project)
        if not self.builder.caches_compiles:
            return self.run(store, file, context, *flags, kill_after=kill_after)

        # If the build does not finish, the cache has a part of the compile, and is neither empty nor full.
        known_lists = store.compiled_gpu_lists(self.project) or []
        store.record_gpu_lists(self.project, [*known_lists, f"unfinished {gpus}"])
        progress = self.run(store, file, context, *flags, kill_after=kill_after)
        if kill_after is None:
            store.record_gpu_lists(self.project, [*known_lists, gpus])
        return progress

    def need_base(self) -> None:
        if self.store.compiled_gpu_lists(self.project) is None:
            self.store.start_empty(self.project)

    def need_cache(self, gpus: str, never_built: str | None = None) -> None:
        """Afterwards, the builder has built for `gpus`, and has never tried to build for `never_built`."""
        self.need_base()
        if not self.builder.caches_compiles:
            return
        known_lists = self.store.compiled_gpu_lists(self.project) or []
        if never_built is not None and {never_built, f"unfinished {never_built}"} & set(known_lists):
            self.store.start_empty(self.project)
            known_lists = []
        if gpus not in known_lists:
            print(f"Filling the cache of {self.builder.name} with {self.project.name}", flush=True)
            self.build(gpus=gpus)

    @contextmanager
    def empty_store(self) -> Iterator[Store]:
        spare = self.store.spare()
        spare.start_empty(self.project)
        try:
            yield spare
        finally:
            spare.discard()

    def build_in_empty_store(self, *flags: str, kill_after: float | None = None) -> Progress:
        with self.empty_store() as store:
            return self.build(*flags, store=store, kill_after=kill_after)

    def first(self) -> Progress:
        self.need_base()
        if self.builder.caches_compiles and self.store.compiled_gpu_lists(self.project):
            self.store.start_empty(self.project)
        return self.build()

    def first_paired(self) -> Progress | None:
        """A host's speed drifts by more than the cache costs, so two builds run at once, each on one core."""
        if not (isinstance(self.store, SlipwayStore) and self.builder.caches_compiles):
            return None
        twin = SlipwayStore(self.lab, self.store.slipway.program, "twin")
        twin.start_empty(self.project)
        with self.empty_store() as store, ThreadPoolExecutor() as pool:
            # These builds unpack the base image, so that the two compiles start together.
            with tempfile.TemporaryDirectory(dir=self.lab.root) as context:
                file = Path(context, "Dockerfile")
                file.write_text("ARG BASE\nFROM $BASE\nARG EARLIER\nRUN true\n")
                for one in (store, twin):
                    self.run(one, file, file.parent)
            gpu = self.project.gpus.one if self.project.gpus else None
            uncached = pool.submit(self.build, "--cpus=1", "--no-compile-cache", store=twin, gpus=gpu)
            progress = self.build("--cpus=1", store=store, gpus=gpu)
        twin.discard()
        progress.statistics["seconds_uncached"] = uncached.result().compile_seconds
        return progress

    def earlier_step(self) -> Progress:
        self.need_cache(self.usual_gpus)
        return self.build()

    def source(self) -> Progress:
        self.need_cache(self.usual_gpus)
        with self.lab.edited_context(self.project) as context:
            return self.build(context=context)

    def gpu_added(self) -> Progress | None:
        if not self.project.gpus:
            return None
        self.need_cache(self.project.gpus.two, never_built=self.project.gpus.three)
        return self.build(gpus=self.project.gpus.three)

    def gpu_removed(self) -> Progress | None:
        if not self.project.gpus:
            return None
        self.need_cache(self.project.gpus.three, never_built=self.project.gpus.two_of_three)
        return self.build(gpus=self.project.gpus.two_of_three)

    def verify(self) -> Progress | None:
        if not (isinstance(self.store, SlipwayStore) and self.builder.caches_compiles):
            return None
        self.need_cache(self.usual_gpus)
        return self.build("--verify-compiles=100")

    def through_shared_cache(self, cache_to: str, cache_from: str) -> Progress:
        self.need_cache(self.usual_gpus)
        self.build(f"--cache-to={cache_to},mode=max")
        return self.build_in_empty_store(f"--cache-from={cache_from}")

    def shared_directory(self) -> Progress:
        with tempfile.TemporaryDirectory(dir=self.lab.root) as cache:
            return self.through_shared_cache(f"type=local,dest={cache}", f"type=local,src={cache}")

    def shared_registry(self) -> Progress:
        cache = f"type=registry,ref={self.registry}/compile-cache-{unique_word()}:1"
        return self.through_shared_cache(cache, cache)

    def killed(self) -> Progress:
        whole_seconds = self.whole_compile_seconds() or self.first().compile_seconds
        assert whole_seconds
        with tempfile.TemporaryDirectory(dir=self.lab.root) as cache:
            cache_to = f"--cache-to=type=local,dest={cache},mode=max"
            self.build_in_empty_store(cache_to, kill_after=whole_seconds / 2)
            return self.build_in_empty_store(cache_to, f"--cache-from=type=local,src={cache}")

    def steps(self) -> Progress | None:
        """Only the project's base image is used, so one project is enough."""
        if self.project.name != "tiny" or self.builder.dockerfile != "Dockerfile":
            return None
        with self.empty_store() as store, tempfile.TemporaryDirectory(dir=self.lab.root) as context:
            file = Path(context, "Dockerfile")
            head = "ARG BASE\nFROM $BASE\nARG EARLIER\n"
            # This build unpacks the base image, which is not part of the case.
            file.write_text(head + "RUN true\n")
            self.run(store, file, file.parent)
            file.write_text(head + "".join(f"RUN echo {n} >/file{n}\n" for n in range(TRIVIAL_STEPS)))
            return self.run(store, file, file.parent)


CASES: dict[str, Callable[[Trial], Progress | None]] = {
    "first": Trial.first,
    "first-paired": Trial.first_paired,
    "earlier-step": Trial.earlier_step,
    "source": Trial.source,
    "gpu-added": Trial.gpu_added,
    "gpu-removed": Trial.gpu_removed,
    "verify": Trial.verify,
    "shared-directory": Trial.shared_directory,
    "shared-registry": Trial.shared_registry,
    "killed": Trial.killed,
    "steps": Trial.steps,
}
