"""Builds that move hundreds of megabytes: what they flush, and which downloaded blobs they keep."""
# ruff: noqa: F811

import contextlib
import os
import sqlite3

import pytest
from harness import Image, entry, sha256, steps, tool, write_layout
from registry_lab import answer, lab, registries  # noqa: F401

LARGE = 257 << 20  # above the sizes up to which a command flushes its content, and keeps every blob
CACHE_ONLY = "--output=type=cacheonly"


def query(slipway, statement):
    with contextlib.closing(sqlite3.connect(slipway.store / "local/index.db")) as index, index:
        return index.execute(statement).fetchall()


def reboot(slipway):
    query(slipway, "UPDATE durability SET boot = 'an earlier boot'")


def is_flushed(slipway):
    return query(slipway, "SELECT synced >= (SELECT max(serial) FROM records WHERE kind = 2) FROM durability") == [(1,)]


@pytest.mark.parametrize("power_cut", [False, True])
def test_unflushed_content_is_verified_after_a_reboot(slipway, power_cut):
    large = slipway.write("large", b"data" * (LARGE // 4))
    dockerfile = "FROM base\nRUN --mount=source=large,target=/large md5sum </large >/one\n"
    slipway(*slipway.build_args(dockerfile, CACHE_ONLY))
    assert not is_flushed(slipway)

    if power_cut:
        (stored,) = (path for path in slipway.store.glob("local/objects/*/*/*") if path.stat().st_size == LARGE)
        before = stored.stat()
        with stored.open("r+b") as file:
            file.write(bytes(4096))
        os.utime(stored, ns=(before.st_atime_ns, before.st_mtime_ns))
    reboot(slipway)

    image = slipway.build(
        dockerfile + "RUN --mount=source=large,target=/large md5sum </large >/two\n", "--progress=json"
    )
    assert len(steps(image.result.stderr, "cached")) == 1
    assert image.text("two").split()[0] == tool("md5sum", large).split()[0]


def test_a_build_with_a_cache_mount_flushes_everything(slipway):
    slipway.write("large", b"data" * (LARGE // 4))
    slipway(*slipway.build_args("FROM base\nCOPY large /\nRUN --mount=type=cache,target=/c touch /c/a\n", CACHE_ONLY))
    assert is_flushed(slipway)


@pytest.fixture(scope="module")
def large_image(tmp_path_factory):
    """Its layer does not compress, since gzip's window is smaller than the repeated block."""
    data = os.urandom(1 << 20) * (LARGE >> 20)
    return write_layout(tmp_path_factory.mktemp("large") / "image", [[entry("large", data), entry("small", b"hello")]])


def test_a_large_blob_is_kept_only_for_an_export(lab, slipway, large_image):
    front = lab.front("open", "http")
    name = lab.seed(front, large_image, lab.repository)
    layer = Image(large_image).manifest["layers"][0]["digest"]
    blob = "blobs/" + layer.replace(":", "/")

    assert slipway.build(f"FROM scratch\nCOPY --from={name} /small /\n").text("small") == "hello"
    assert not (slipway.store / blob).exists()
    on_top = f"FROM {name}\nCOPY --from={name} /small /again\n"
    assert sha256((slipway.build(on_top).layout / blob).read_bytes()) == layer
    assert len(front.seen(f"GET .*{layer}")) == 2

    slipway.empty_store()
    front.log.clear()
    slipway(*slipway.build_args(on_top, "-t", "app"))
    assert (slipway.store / blob).exists()
    assert len(front.seen(f"GET .*{layer}")) == 1


def test_a_wrong_layer_is_refused_even_if_its_blob_is_not_kept(lab, slipway, large_image):
    front = lab.front("open", "http")
    name = lab.seed(front, large_image, lab.repository)
    layer = Image(large_image).manifest["layers"][0]["digest"]
    other = Image(write_layout(slipway.folder / "other", [[entry("small", b"wrong")]]))
    other_blob = (other.layout / "blobs" / other.manifest["layers"][0]["digest"].replace(":", "/")).read_bytes()
    front.on(f"GET .*{layer}", answer(200, other_blob), times=2)

    dockerfile = f"FROM scratch\nCOPY --from={name} /small /\n"
    assert "the layer's bytes do not match its digest" in slipway.fail(dockerfile, status=3)
    assert slipway.build(dockerfile).text("small") == "hello"
