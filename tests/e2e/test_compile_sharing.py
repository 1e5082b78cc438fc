"""The results of real gcc's compiles, on their way through shared caches, and under `du` and `gc`."""
# ruff: noqa: F811

import json
import os
import shutil
import time
import uuid

import pytest
from debian_lab import debian_with_compilers
from harness import MEDIA, tool
from registry_habits import ChunkLimit, CountedPulls, HiddenUntilCreated, ImmutableTags, ManifestLimits, PagedTags
from registry_lab import answer, lab, registries  # noqa: F401

MIB = 1 << 20


class Project:
    """Builds of a step that compiles some of the files a.c to d.c. No two builds have the same step."""

    def __init__(self, slipway):
        self.slipway = slipway
        self.warnings = []
        for name in "abcd":
            slipway.write(f"{name}.c", f"int {name}(void) {{ return {ord(name)}; }}\n")

    def build_args(self, command, *flags):
        text = f"FROM base\nWORKDIR /src\nCOPY . .\nRUN : {uuid.uuid4().hex} && {command}\n"
        return self.slipway.build_args(text, "--output=type=cacheonly", "--progress=json", *flags)

    def run(self, command, *flags, status=0):
        """Returns the numbers of hits and of misses."""
        progress = self.slipway(*self.build_args(command, *flags), status=status).stderr
        events = [json.loads(line) for line in progress.splitlines() if line.startswith("{")]
        self.warnings = [event["message"] for event in events if event.get("event") == "warning"]
        (compiles,) = (event["compiles"] for event in events if "compiles" in event and "outcome" in event)
        return compiles["hits"], compiles["misses"]

    def compile(self, names, *flags):
        return self.run(commands_for(names), *flags)

    def compile_elsewhere(self, names, *flags):
        self.forget_results()
        return self.compile(names, *flags)

    def forget_results(self):
        """Stands for another host. An empty store would have to unpack Debian again."""
        shutil.rmtree(self.slipway.store / "local/compiles-1", ignore_errors=True)

    def stored_results(self):
        return sorted(self.slipway.store.glob("local/compiles-1/*/*/*"))

    def report(self, *args):
        return json.loads(self.slipway(*args, "--format=json").stdout)


def commands_for(names):
    """Compiles each file, and checks that the object belongs to that file."""
    return " && ".join(f"gcc -c {name}.c && nm {name}.o | grep -q ' T {name}$'" for name in names)


@pytest.fixture(scope="module")
def store_with_debian(tmp_path_factory):
    store = tmp_path_factory.mktemp("store")
    yield store
    tool("rm", "-rf", store)


@pytest.fixture
def project(slipway, program, store_with_debian):
    slipway.base = debian_with_compilers(program)
    slipway.store = store_with_debian
    slipway.env["SLIPWAY_STORE"] = str(store_with_debian)
    project = Project(slipway)
    project.forget_results()
    return project


class Cache:
    def __init__(self, name):
        self.name = name
        self.read = f"--cache-from={name}"
        self.write = f"--cache-to={name}"


class DirectoryCache(Cache):
    def __init__(self, slipway):
        self.directory = slipway.folder / "cache"
        super().__init__(f"type=local,dest={self.directory}")

    def files_with_objects(self):
        return sorted(self.directory.glob("slipway-cache-1/compiles-1/*/*/*"))

    def has_results(self, count):
        return len(self.files_with_objects()) == count


class RegistryCache(Cache):
    def __init__(self, lab):
        self.lab = lab
        self.front = lab.front("open", "http")
        super().__init__(f"{self.front.host}/{lab.repository}:cache")

    def index_tags(self):
        return [tag for tag in self.lab.tags(self.front) if "-cc1-" in tag]

    def files_of(self, kind):
        """Where the registry keeps the blobs of one kind: "index", "heads" or "bodies"."""
        blobs = self.lab.keys / "open/data/docker/registry/v2/blobs/sha256"
        files = set()
        for tag in self.index_tags():
            manifest = self.lab.call(self.front, "GET", f"manifests/{tag}", Accept=MEDIA + "manifest.v1+json")
            for layer in json.loads(manifest)["layers"]:
                if f"compile-{kind}" in layer["mediaType"]:
                    digest = layer["digest"].removeprefix("sha256:")
                    files.add(blobs / digest[:2] / digest / "data")
        return sorted(files)

    def files_with_objects(self):
        return self.files_of("bodies")

    def has_results(self, count):
        # The header of each result starts with these words.
        if not self.front.seen("PUT .*manifests/cache-cc1-") or not self.lab.tags(self.front):
            return False
        return sum(path.read_bytes().count(b"slipway compile 1") for path in self.files_of("heads")) == count


@pytest.fixture(params=["directory", "registry"])
def cache(request, slipway):
    if request.param == "directory":
        return DirectoryCache(slipway)
    return RegistryCache(request.getfixturevalue("lab"))


def flip_last_byte(path):
    data = path.read_bytes()
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))


def test_an_empty_store_gets_hits_from_shared_caches(project, slipway, lab):
    directory, registry = DirectoryCache(slipway), RegistryCache(lab)
    assert project.compile("ab", directory.write) == (0, 2)
    # The hit in the store is published as well as the miss.
    assert project.compile("bc", registry.write) == (1, 1)
    assert project.compile_elsewhere("abcd", registry.read) == (2, 2)

    slipway.empty_store()
    assert project.compile("abcd", directory.read, registry.read) == (3, 1)
    assert project.compile("abcd") == (4, 0)
    assert project.warnings == []


def test_a_killed_step_goes_on_elsewhere(project, slipway, cache):
    with slipway.start(*project.build_args(commands_for("ab") + " && sleep 600", cache.write)) as build:
        try:
            deadline = time.monotonic() + 300
            while not cache.has_results(2):
                assert build.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.1)
        finally:
            build.kill()
    assert project.compile_elsewhere("abcd", cache.read) == (2, 2)


def test_a_failed_step_publishes_its_compiles(project, lab):
    cache = RegistryCache(lab)
    project.run(commands_for("a") + " && false", cache.write, status=1)
    assert project.compile_elsewhere("a", cache.read) == (1, 0)


def test_damage_is_one_warning_and_is_repaired(project, cache):
    project.compile("ab", cache.write)
    for path in cache.files_with_objects():
        flip_last_byte(path)

    assert project.compile_elsewhere("ab", cache.read, cache.write) == (0, 2)
    (warning,) = project.warnings
    assert "has lost results of compiles" in warning
    assert project.compile_elsewhere("ab", cache.read) == (2, 0)
    assert project.warnings == []


@pytest.mark.parametrize("kind", ["index", "heads"])
def test_pruning_removes_what_a_registry_has_lost(project, lab, kind):
    cache = RegistryCache(lab)
    project.compile("a", cache.write)
    (lost,) = cache.files_of(kind)
    project.compile("b", cache.write)
    lost.write_bytes(b"x")

    assert project.compile_elsewhere("ab", cache.read) == (1, 1)
    assert len(project.warnings) == 1
    project.report("gc", "--cache", cache.name)
    assert project.compile_elsewhere("ab", cache.read) == (1, 1)
    assert project.warnings == []


def test_pruning_keeps_the_newer_results(project, cache):
    project.compile("ab", cache.write)
    project.compile("c", cache.write)

    planned = project.report("gc", "--cache", cache.name, "--max-age=1h", "--dry-run")
    assert (planned["compiles"], planned["removed"]["compiles"]) == (3, 0)

    # Each round removes the oldest step, result or pack.
    size = planned["after"]
    while True:
        pruned = project.report("gc", "--cache", cache.name, f"--max-size={size - 1}")
        size = pruned["after"]
        if pruned["compiles"] - pruned["removed"]["compiles"] <= 1:
            break
    assert project.compile_elsewhere("ac", cache.read) == (1, 1)
    assert project.warnings == []

    assert project.report("gc", "--cache", cache.name, "--max-age=0s")["after"] == 0
    assert cache.files_with_objects() == []


def test_a_registry_gets_few_requests(project, lab):
    cache = RegistryCache(lab)
    project.slipway(*project.build_args("true", cache.read, cache.write))
    assert cache.front.seen("tags/list") == []

    for name in "ab":
        project.compile(name, cache.write)
    project.report("gc", "--cache", cache.name)
    assert len(cache.index_tags()) == 1

    def downloads(kind):
        return sum(len(cache.front.seen(f"GET .*{path.parent.name}")) for path in cache.files_of(kind))

    cache.front.log.clear()
    assert project.compile_elsewhere("acd", cache.read) == (1, 2)
    assert len(cache.front.seen("tags/list")) == 1
    assert [downloads(kind) for kind in ("index", "heads", "bodies")] == [1, 1, 1]
    assert cache.front.seen("manifests/cache-cc1-") == []


@pytest.mark.parametrize(
    "make_habit",
    [
        lambda: HiddenUntilCreated("token"),
        lambda: HiddenUntilCreated("manifest"),
        ImmutableTags,
        lambda: PagedTags(1),
    ],
    ids=["created by token", "created by manifest", "immutable tags", "paged tags"],
)
def test_compiles_are_shared_despite_a_habit(project, lab, make_habit):
    cache = RegistryCache(lab)
    cache.front.adopt(make_habit())
    for name in "ab":
        assert project.compile(name, cache.read, cache.write) == (0, 1)
        assert project.warnings == []
    assert project.compile_elsewhere("ab", cache.read) == (2, 0)


def test_large_results_meet_a_registrys_limits(project, slipway, lab):
    """Each object is larger than a pack, and a manifest has room for only one pack."""
    cache = RegistryCache(lab)
    layer_limit = cache.front.adopt(ManifestLimits(layers=3))
    cache.front.adopt(ChunkLimit(4 * MIB))
    slipway.write("noise", os.urandom(17 * MIB))
    for name in "ab":
        slipway.write(f"{name}.c", f'asm(".globl {name}; {name}: .incbin \\"noise\\"");\n')

    assert project.run(commands_for("ab") + " && rm *.o", cache.write) == (0, 2)
    assert layer_limit.refusals == 1
    project.report("gc", "--cache", cache.name)
    assert len(cache.index_tags()) == 2

    pulls = cache.front.adopt(CountedPulls())
    assert project.compile_elsewhere("ab", cache.read) == (2, 0)
    assert cache.front.seen("GET .*manifests/cache-cc1-") == []
    assert pulls.pulls <= 2  # the steps before the RUN


def test_a_registry_that_hides_its_tags_still_shares_steps(project, lab):
    cache = RegistryCache(lab)
    cache.front.on("tags/list", answer(405), times=99)
    assert project.compile("ab", cache.read, cache.write) == (0, 2)
    (warning,) = project.warnings
    assert warning.startswith("the results of compiles cannot be read")
    assert cache.front.seen("PUT .*manifests/cache-v1-")


def test_du_and_gc_know_the_results_in_the_store(project, slipway):
    project.compile("abc")
    flip_last_byte(project.stored_results()[0])
    assert project.compile("abc") == (2, 1)
    assert project.warnings == []

    # A store without Debian is quicker to hash and to empty.
    results = slipway.store / "local/compiles-1"
    slipway.empty_store()
    slipway("du")
    shutil.copytree(results, slipway.store / "local/compiles-1")
    (usage,) = (kind for kind in project.report("du")["kinds"] if kind["kind"] == "compiles")
    assert usage["count"] == 3

    damaged = project.stored_results()[0]
    flip_last_byte(damaged)
    assert project.report("gc", "--verify")["damage"] == [f"{damaged} was damaged"]
    assert project.report("gc", "--max-size=0")["removed"]["compiles"] == 2
    assert project.stored_results() == []
