"""Pruning a shared cache with `gc --cache`, and replacing the damaged entries of a cache in a registry."""
# ruff: noqa: F811

import json
import os
import time

import pytest
from harness import MEDIA, sha256, steps
from registry_habits import PagedTags
from registry_lab import answer, lab, registries  # noqa: F401

DAY = 24 * 3600


def project(slipway, name):
    """A Dockerfile of one step, which adds 100 kB to a cache."""
    slipway.write(name, os.urandom(100_000))
    return f"FROM scratch\nCOPY {name} /\n"


def is_cached(slipway, text, *flags):
    slipway.empty_store()
    return steps(slipway.build(text, "--progress=json", *flags).result.stderr, "done") == []


def prune(slipway, cache, *flags):
    return json.loads(slipway("gc", "--cache", cache, "--format=json", *flags).stdout)


class DirectoryCache:
    def __init__(self, slipway):
        self.folder = slipway.folder / "cache"
        self.name = f"type=local,dest={self.folder}"

    def files(self):
        return [path for path in self.folder.rglob("*") if path.is_file()]

    def state(self):
        return sorted((path, path.stat().st_mtime_ns) for path in self.files())

    def age(self, seconds):
        for path, mtime in self.state():
            os.utime(path, ns=(mtime, mtime - seconds * 10**9))


class RegistryCache:
    def __init__(self, lab, kind="open", scheme="http"):
        self.lab = lab
        self.front = lab.front(kind, scheme)
        self.name = f"{self.front.host}/{lab.repository}:cache"

    def state(self):
        return self.lab.tags(self.front)

    def manifest(self, tag):
        return self.lab.call(self.front, "GET", f"manifests/{tag}", Accept=MEDIA + "manifest.v1+json")

    def put(self, tag, manifest):
        headers = {"Content-Type": manifest["mediaType"]}
        self.lab.call(self.front, "PUT", f"manifests/{tag}", json.dumps(manifest), **headers)

    def age(self, seconds):
        for tag in self.state():
            manifest = json.loads(self.manifest(tag))
            notes = manifest["annotations"]
            notes["slipway.cache.written"] = str(int(notes["slipway.cache.written"]) - seconds * 10**9)
            self.put(tag, manifest)

    def file_of(self, digest):
        """Where the registry keeps a blob or a manifest."""
        return self.lab.keys / "open/data/docker/registry/v2/blobs/sha256" / digest[7:9] / digest[7:] / "data"


@pytest.fixture(params=["directory", "registry"])
def cache(request, slipway):
    if request.param == "directory":
        return DirectoryCache(slipway)
    registry = RegistryCache(request.getfixturevalue("lab"))
    registry.front.adopt(PagedTags(2))
    return registry


@pytest.mark.parametrize("limit", ["--max-size=250kB", "--max-age=1d12h"])
def test_pruning_keeps_what_was_used_recently(slipway, cache, limit):
    both = [f"--cache-to={cache.name}", f"--cache-from={cache.name}"]
    used, unused, new = (project(slipway, name) for name in ("used", "unused", "new"))
    for text in (used, unused):
        slipway.build(text, *both)
        cache.age(2 * DAY)
    slipway.build(new, *both)
    assert is_cached(slipway, used, *both)

    before = cache.state()
    planned = prune(slipway, cache.name, limit, "--dry-run")
    assert cache.state() == before
    assert prune(slipway, cache.name, limit) == planned
    assert (planned["entries"], planned["removed"]) == (3, {"entries": 1})
    assert 200_000 < planned["after"] < 250_000 < planned["before"]
    assert prune(slipway, cache.name, limit)["before"] == planned["after"]
    assert [is_cached(slipway, text, both[1]) for text in (used, unused, new)] == [True, False, True]

    assert prune(slipway, cache.name, "--max-size=0")["after"] == 0
    assert cache.state() == []


def test_a_writer_outlives_the_pruning_of_packs_that_it_has_seen(slipway):
    """The second step has the file of the first step, whose pack is pruned in between."""
    cache = DirectoryCache(slipway)
    slipway.write("big", os.urandom(5_000_000))
    gate = "while ! test -e /gate/open; do touch /gate/waiting; sleep 0.02; done"
    text = f"FROM base\nCOPY big /a\nRUN --mount=type=cache,target=/gate {gate}; cp /a /b\n"
    with slipway.start(*slipway.build_args(text, f"--cache-to={cache.name}")) as build:
        while not (list(cache.folder.glob("*/entries/*/[0-9a-f]*")) and list(slipway.store.rglob("waiting"))):
            assert build.poll() is None
            time.sleep(0.02)
        assert prune(slipway, "./cache", "--max-size=0")["after"] == 0
        next(slipway.store.rglob("waiting")).with_name("open").touch()
        assert "warning" not in build.communicate()[1].lower()
    assert sum(path.stat().st_size for path in cache.files()) > 5_000_000


def test_a_registrys_other_tags_outlast_pruning(lab, slipway, busybox):
    cache = RegistryCache(lab)
    lab.seed(cache.front, busybox, f"{lab.repository}:cache")
    slipway.build(project(slipway, "a"), f"--cache-to={cache.name}")

    # Release 0.1.0 wrote no annotations, and so wrote equal manifests to two caches.
    tag = cache.state()[-1]
    manifest = json.loads(cache.manifest(tag))
    del manifest["annotations"]
    cache.put(tag, manifest)
    assert prune(slipway, cache.name, "--max-age=1h")["removed"] == {"entries": 0}
    cache.put(tag.replace("cache", "other"), manifest)
    slipway.build(project(slipway, "b"), f"--cache-to={cache.name}")

    assert prune(slipway, cache.name, "--max-size=0")["removed"] == {"entries": 1}
    assert {"cache", tag.replace("cache", "other")} <= set(cache.state())


def test_pruning_gets_the_right_to_delete_or_says_that_it_cannot(lab, slipway):
    cache = RegistryCache(lab, "token", "https")
    slipway.build(project(slipway, "a"), f"--cache-to={cache.name}")
    cache.front.on("DELETE", answer(405), times=2)
    assert "retention policy" in slipway("gc", "--cache", cache.name, "--max-size=0", status=3).stderr
    assert "entries: 1 of 1" in slipway("gc", "--cache", cache.name, "--max-size=0").stdout
    assert prune(slipway, cache.name)["entries"] == 0


def test_malformed_pruning(slipway):
    for flags, message in [
        (["--max-age=1d"], "--cache"),
        (["--cache=.", "--verify"], "only to the store"),
        (["--cache=.", "--max-age=30"], "not an age"),
        (["--cache=.", "--max-age=-1d"], "not an age"),
        (["--cache=./absent"], "no shared cache"),
    ]:
        assert message in slipway("gc", *flags, status=2).stderr


def flip(path):
    data = bytearray(path.read_bytes())
    data[data.index(b"cache.head") if data.startswith(b"{") else len(data) // 2] ^= 1
    path.write_bytes(data)


HARMS = {"flip": flip, "remove": lambda path: path.unlink(), "truncate": lambda path: path.write_bytes(b"x")}


@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_entry_in_a_registry_is_replaced(lab, slipway, harm):
    cache = RegistryCache(lab)
    to_cache, from_cache = f"--cache-to={cache.name}", f"--cache-from={cache.name}"
    # The step's file must be in the cache alone, and must be the same whenever the step runs.
    slipway.write("noise", os.urandom(300_000))
    text = "FROM base\nRUN --mount=target=/context tr a b </context/noise >/file\n"
    slipway.build(text, to_cache)
    (tag,) = cache.state()

    for parts in (["manifest"], ["pack"], ["record", "pack"]):
        # Only a download shows that a byte of a manifest or of a large blob has changed.
        needs_download = harm == "flip" and "record" not in parts
        for has_result in [False] if needs_download else [False, True]:
            manifest = cache.manifest(tag)
            record, pack = (layer["digest"] for layer in json.loads(manifest)["layers"])
            for part in parts:
                HARMS[harm](cache.file_of({"manifest": sha256(manifest), "record": record, "pack": pack}[part]))
            if not has_result:
                slipway.empty_store()
            assert "goes on without" not in slipway.build(text, to_cache, from_cache).result.stderr
            assert is_cached(slipway, text, from_cache), (parts, has_result)
