"""Single things that other programs do to a store, and the limits of the store's disk."""

import fcntl
import json
import os
import signal
import time

import pytest
from damage_lab import FIRST, LATER, RESUMABLE, files_of, prepare, through_tar
from harness import steps, tool
from test_isolation import eventually

CACHE_ONLY = "--output=type=cacheonly"
CACHE = "RUN --mount=type=cache,target=/c"


@pytest.fixture(params=["slipway", "user"])
def anyone(request):
    return request.getfixturevalue(request.param)


def verify(slipway):
    return json.loads(slipway("gc", "--verify", "--format=json").stdout)["damage"]


def lower_file(slipway, name):
    (path,) = slipway.store.glob(f"local/trees/*/{name}")
    return path


def test_a_cleaner_of_old_files_costs_no_file_step_or_image(anyone):
    prepare(anyone)
    text = "FROM base\nCOPY src /src\nRUN seq 9000 >/a && touch -t 200101010000 /a\n"
    anyone.build(text, "-t", "app")
    assert lower_file(anyone, "src/old").stat().st_atime > time.time() - 3600
    tool("find", anyone.store, "-type", "f", "-mtime", "+30", "-delete")
    (anyone.store / "format").unlink()
    image = anyone.build(text + "RUN cat /src/new /src/old >/all\n", "--progress=json")
    assert (image.text("all"), len(steps(image.result.stderr, "cached"))) == ("new\nold\n", 2)
    assert time.gmtime(image.layer(2)["a"].mtime).tm_year == 2001
    anyone("export", "app", "--output=type=oci,dest=app.tar")


def test_a_store_from_plain_tar_keeps_its_steps(anyone):
    prepare(anyone)
    expected = files_of(anyone.build(LATER).layout)
    anyone.empty_store()
    anyone.build(FIRST)
    through_tar(anyone)
    image = anyone.build(LATER, "--progress=json")
    assert files_of(image.layout) == expected
    assert len(steps(image.result.stderr, "cached")) == 5


def test_intact_lower_directories_are_not_written_again(anyone):
    anyone.build("FROM base\nRUN touch /a\n")
    before = lower_file(anyone, "etc/passwd").stat()
    anyone.build("FROM base\nRUN touch /b\n")
    assert lower_file(anyone, "etc/passwd").stat().st_ctime_ns == before.st_ctime_ns


def test_a_directory_that_its_owner_cannot_search_is_not_reused(user):
    text = "FROM base\nRUN mkdir -p /a/b && echo kept >/a/b/c && chmod 0 /a\n"
    user.build(text + "RUN true\n")
    for path in user.store.glob("local/trees/*/a/b/c"):
        path.write_text("lost\n")
    assert user.build(text + "RUN cp /a/b/c /copy\n").text("copy") == "kept\n"


def test_a_step_runs_again_if_its_files_are_cleaned_meanwhile(slipway):
    slipway.write("file", "kept\n")
    wait = "touch /c/begun; until [ -e /c/go ]; do sleep 0.05; done"
    text = f"FROM base\nCOPY file /\n{CACHE} {wait}; sleep 0.1; cat /file >/copy; true\n"
    with slipway.start(*slipway.build_args(text, "--output=out")) as build:
        assert eventually(lambda: list(slipway.store.glob("local/caches/*/0/begun")))
        lower_file(slipway, "file").unlink()
        (next(slipway.store.glob("local/caches/*/0")) / "go").touch()
        assert "while it was in use" in build.stderr.read()
    assert (build.returncode, (slipway.folder / "out/copy").read_text()) == (0, "kept\n")


def test_a_replaced_lower_directory_stays_while_it_is_mounted(slipway):
    slipway.build("FROM base\n", "-t", "app")
    wait = "echo begun >&2; until [ -e /host/context/go ]; do sleep 0.05; done; cat /etc/group >&2"
    with slipway.start("run", "-v", f"{slipway.folder}:/host", "app", "sh", "-c", wait) as container:
        try:
            assert container.stderr.readline() == "begun\n"
            lower_file(slipway, "etc/passwd").unlink()
            slipway.build("FROM base\nRUN cat /etc/passwd\n")
            slipway("gc", "--verify")
        finally:
            slipway.write("go")
        assert "video" in container.stderr.read()
    slipway("gc")
    assert len(list(slipway.store.glob("local/trees/*"))) == 1


def test_verify_sees_what_a_step_can_see(slipway):
    slipway.write("file", "kept\n")
    slipway.build("FROM scratch\nWORKDIR /a\n", "-t", "app")
    slipway.fail(f"FROM base\nCOPY file /\n{CACHE} echo a >/c/cached; echo b >/left; false\n")
    assert verify(slipway) == []
    slipway.fail(f"FROM base\nCOPY file /\n{CACHE} echo a >/c/cached; echo b >/left; false\n")
    for pattern in ("local/trees/*/file", "local/caches/*/0/cached", "local/steps/*/upper/left", "tags/*"):
        os.truncate(next(slipway.store.glob(pattern)), 1)
    report = "\n".join(verify(slipway))
    assert [part in report for part in ("/trees/", "/caches/", "/steps/", "/tags/")] == [True] * 4
    assert verify(slipway) == []


@pytest.mark.parametrize(
    ("harm", "is_kept"),
    [
        ("true", True),
        ("touch 0/added; rm 0.lock", True),
        ("rm inventory; truncate -s0 0.lock", True),  # as release 0.1.0 leaves a cache
        ("rm 0/a", False),
        ("rm inventory", False),
    ],
)
def test_a_damaged_cache_mount_starts_afresh(slipway, harm, is_kept):
    slipway(*slipway.build_args(f"FROM base\n{CACHE} touch /c/a /c/b\n", CACHE_ONLY))
    tool("sh", "-c", harm, cwd=next(slipway.store.glob("local/caches/*")))
    result = slipway(*slipway.build_args(f"FROM base\n{CACHE} [ -e /c/b ]\n", CACHE_ONLY), status=int(not is_kept))
    assert ("starts afresh" in result.stderr) != is_kept


def test_a_failed_step_is_resumed_only_from_a_faithful_copy(anyone):
    prepare(anyone)
    anyone.fail(RESUMABLE)
    through_tar(anyone, pack=["--xattrs"], unpack=["--xattrs", "--xattrs-include=*"])
    anyone("shell", "cat", "/half")
    through_tar(anyone)
    assert "have been damaged" in anyone("shell", "cat", "/half", status=3).stderr


def test_the_files_of_an_interrupted_step_are_guarded_too(slipway):
    text = f"FROM base\n{CACHE} [ -e /half -a -e /c/object ] || {{ touch /half /more /c/object; sleep 600; }}\n"
    with slipway.start(*slipway.build_args(text, CACHE_ONLY)) as build:
        assert eventually(lambda: list(slipway.store.glob("local/caches/*/0/object")))
        build.terminate()
    through_tar(slipway, pack=["--xattrs"], unpack=["--xattrs", "--xattrs-include=*"])
    slipway("shell", "ls", "/half", "/c/object")

    next(slipway.store.glob("local/steps/*/upper/more")).unlink()
    assert "have been damaged" in slipway("shell", "true", status=3).stderr


def test_a_cleaner_during_a_resumed_step_does_not_cost_the_failed_run(slipway):
    slipway.write("file")
    wait = "touch /c/begun; until [ -e /c/go ]; do sleep 0.05; done; sleep 0.1"
    text = f"FROM base\nCOPY file /\n{CACHE} [ -e /half ] || {{ touch /half; exit 1; }}; {wait}\n"
    slipway.fail(text)
    with slipway.start(*slipway.build_args(text, CACHE_ONLY, "--resume")) as build:
        assert eventually(lambda: list(slipway.store.glob("local/caches/*/0/begun")))
        for path in slipway.store.glob("local/trees/*/file"):
            path.unlink()
        (next(slipway.store.glob("local/caches/*/0")) / "go").touch()
        told = build.stderr.read()
    assert (build.returncode, "while it was in use" in told) == (0, True), told


def test_a_lost_encoded_tree_is_made_again_in_the_same_run(slipway):
    for number in range(400):
        os.utime(slipway.write(f"many/{number}"), (1, 1))
    text = "FROM scratch\nCOPY many /\n"
    slipway(*slipway.build_args(text, CACHE_ONLY))
    (encoded_tree,) = slipway.store.glob("local/objects/*/*/*")
    encoded_tree.unlink()
    assert len(slipway.build(text).layer(0)) == 400


def test_a_truncated_index_is_replaced(slipway):
    slipway.build("FROM base\nRUN touch /a\n")
    index = slipway.store / "local/index.db"
    os.truncate(index, index.stat().st_size - 100)
    assert "a" in slipway.build("FROM base\nRUN touch /a\n").layer(-1)


def test_a_build_says_that_it_waits_for_gc_and_du_does_not_wait(slipway):
    slipway("images")
    with (slipway.store / "local/gc.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        slipway("du")
        slipway("gc", "--dry-run")
        with slipway.start(*slipway.build_args("FROM scratch\nWORKDIR /a\n")) as build:
            assert any("waiting for a garbage collection" in line for line in build.stderr)
            build.send_signal(signal.SIGINT)
            assert build.wait(timeout=60) in (130, -signal.SIGINT)


def test_verify_hashes_before_it_takes_the_lock(slipway):
    slipway(*slipway.build_args("FROM base\nRUN seq 100000 >/a\n", CACHE_ONLY))
    (path,) = (one for one in slipway.store.glob("local/objects/*/*/*") if one.stat().st_size == 588895)
    os.truncate(path, 20000)
    with (slipway.store / "local/gc.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        with slipway.start("gc", "--verify") as collection:
            is_waiting = "Waiting" in collection.stderr.readline()
            was_hashed = not path.exists()
            fcntl.flock(lock, fcntl.LOCK_UN)
    assert (is_waiting, was_hashed, collection.returncode) == (True, True, 0)


def test_gc_counts_and_removes_a_lower_directory_that_a_crash_left(slipway):
    slipway.build("FROM base\nRUN true\n")
    left = slipway.store / "local/trees/c0123"
    left.mkdir()
    (left / "file").write_bytes(os.urandom(3 << 20))
    report = json.loads(slipway("gc", "--format=json").stdout)
    assert report["before"] - report["after"] >= 3 << 20
    assert not left.exists()


def test_gc_frees_a_disk_that_has_no_inodes_left(slipway):
    prepare(slipway)
    slipway.store.mkdir()
    tool("mount", "-t", "tmpfs", "-o", "nr_inodes=400", "none", slipway.store)
    try:
        slipway("gc")
        slipway(*slipway.build_args("FROM base\nRUN seq 999 | xargs touch\n"), status=None)
        tool("sh", "-c", "seq 999 | xargs touch; true", cwd=slipway.store / "local/work")
        assert os.statvfs(slipway.store).f_favail == 0
        slipway("gc", "--max-size=0")
        assert "a" in slipway.build("FROM base\nRUN touch /a\n").layer(-1)
    finally:
        tool("umount", slipway.store)


def test_holes_take_no_space(slipway):
    slipway.env["SLIPWAY_NO_STUBS"] = "1"
    with slipway.write("sparse").open("r+b") as file:
        for offset in (5, 9_000_001):
            file.seek(offset)
            file.write(b"data")
        file.truncate(20 << 20)
    digest = tool("md5sum", slipway.context / "sparse").split()[0]
    text = f"FROM base\nCOPY sparse /\nRUN truncate -s 21M /made\nRUN md5sum /sparse | grep {digest}\n"
    slipway(*slipway.build_args(text, CACHE_ONLY))
    assert int(tool("du", "-sB1", slipway.store).split()[0]) < 15 << 20
    assert json.loads(slipway("du", "--format=json").stdout)["size"] < 15 << 20


@pytest.mark.parametrize("make", ["echo a >one && ln one two", "truncate -s 65M one"])
def test_any_file_with_a_long_path_can_be_linked(slipway, make):
    text = f"""
        FROM base
        WORKDIR /{"a" * 200}/{"b" * 100}
        RUN {make}
        RUN ln one three && [ $(stat -c %h three) = 2 ]
        """
    slipway(*slipway.build_args(text, CACHE_ONLY))
