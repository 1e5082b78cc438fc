"""A step that meets a full disk is not cached, whatever its exit status."""

import pytest
from harness import tool

FILL_BLOCKS = "cat /dev/zero >{0}/big; rm {0}/big"
FILL_INODES = "mkdir {0}/d; n=0; while true >{0}/d/$n; do n=$((n + 1)); done; rm -r {0}/d"


@pytest.fixture
def small_disk():
    """Mounts a tmpfs of 24 MiB and 1,500 inodes on a directory."""
    mounted = []

    def mount(directory):
        directory.mkdir(parents=True, exist_ok=True)
        tool("mount", "-t", "tmpfs", "-o", "size=24m,nr_inodes=1500,mode=755", "none", directory)
        mounted.append(directory)

    yield mount
    for directory in mounted:
        tool("umount", directory)


@pytest.mark.parametrize(
    ("fill", "shortage"), [(FILL_BLOCKS, "space"), (FILL_INODES, "inodes")], ids=["blocks", "inodes"]
)
@pytest.mark.parametrize("where", ["/tmp", "/cache"])
def test_a_step_that_hides_a_full_disk_fails(slipway, small_disk, where, fill, shortage):
    if where == "/cache":
        slipway.build("FROM base\nRUN --mount=type=cache,target=/cache true\n")
        small_disk(*slipway.store.glob("local/caches/*/0"))
    else:
        small_disk(slipway.store)
    text = f"FROM base\nRUN --mount=type=cache,target=/cache ({fill.format(where)}) 2>/dev/null; true\n"
    for _ in range(2):
        told = slipway.fail(text, status=3)
        assert f"ran out of {shortage}" in told
        assert "hint: free some disk space" in told


def test_the_words_alone_and_a_full_tmpfs_mount_do_not_count(slipway):
    text = """
        FROM base
        RUN --mount=type=tmpfs,target=/t,size=65536 cat /dev/zero >/t/big; echo x >/dev/full; true
    """
    assert "No space left on device" in slipway.build(text).result.stderr
    assert "CACHED" in slipway.build(text).result.stderr


def test_a_step_that_fits_a_small_disk_is_cached(slipway, small_disk):
    small_disk(slipway.store)
    text = "FROM base\nRUN head -c 8000000 /dev/zero >/big; sleep 0.1; rm /big\n"
    slipway.build(text)
    assert "CACHED" in slipway.build(text).result.stderr
