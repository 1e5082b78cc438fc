"""`du` and `gc`, and stores that are damaged."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Image, tool
from test_isolation import eventually

CACHE_ONLY = "--output=type=cacheonly"


def random_file(name, mebibytes=2):
    return f"head -c {mebibytes << 20} /dev/urandom >/{name}"


def runs(slipway, text, *flags):
    return "CACHED" not in slipway(*slipway.build_args(text, CACHE_ONLY, *flags)).stderr


def size(slipway):
    return json.loads(slipway("du", "--format=json").stdout)["size"]


def test_the_latest_builds_steps_outlast_any_budget(slipway):
    slipway.env["SLIPWAY_CONFIG"] = str(slipway.write("site.toml", '[store]\nmax_size = "1MiB"\n'))
    text = f"FROM base\nRUN {random_file('a')}\nRUN touch /left; false\n"
    slipway.fail(text)
    assert "The rest is held" in slipway("gc", "--max-size=1MiB").stdout
    slipway("shell", "ls", "/a", "/left")
    assert "CACHED" in slipway.fail(text)


def test_a_named_image_stays_and_the_rest_goes(slipway):
    slipway.build(f"FROM base\nRUN {random_file('a')}\n", "-t", "kept")
    slipway.build(f"FROM base\nRUN --mount=type=cache,target=/c {random_file('c/b', 8)}; {random_file('b', 8)}\n")
    slipway.build("FROM scratch\nWORKDIR /a\n")
    before = size(slipway)
    assert abs(before - int(tool("du", "-sB1", slipway.store).split()[0])) < before / 5
    slipway("gc", "--max-size=0", "--dry-run")
    assert size(slipway) >= before
    slipway("gc", "--max-size=0")
    assert int(tool("du", "-sB1", slipway.store).split()[0]) < 6 << 20
    assert slipway("run", "kept", "wc", "-c", "/a").stdout == f"{2 << 20} /a\n"


def test_what_took_long_stays_with_what_it_is_built_on(slipway):
    slow = f"FROM base\nRUN {random_file('a')}\nRUN sleep 3 && touch /b\n"
    quick = f"FROM base\nRUN {random_file('c', 3)}\n"
    for text in (slow, quick, "FROM scratch\nWORKDIR /a\n"):
        runs(slipway, text, "--build-arg=unused=1")
    slipway("gc", "--max-size=4MB")
    assert size(slipway) <= 4e6
    assert slipway(*slipway.build_args(slow, CACHE_ONLY)).stderr.count("CACHED") == 2
    assert runs(slipway, quick)


def test_plan_says_that_a_step_was_evicted(slipway):
    text = "FROM base AS a\nRUN touch /a\nFROM base\nRUN touch /b\n"
    runs(slipway, text, "--target=a")
    runs(slipway, text)
    slipway("gc", "--max-size=0")
    assert "evicted" in slipway("plan", *slipway.build_args(text, "--target=a")[1:]).stdout


def test_builds_and_gc_at_once(slipway):
    slipway.write("large", os.urandom(1 << 20))
    steps = "".join(f"RUN --mount=type=cache,target=/c cat large large >{i} && echo $N >>{i}\n" for i in range(4))
    args = slipway.build_args(
        f"FROM base AS a\nCOPY large /\nARG N\n{steps}FROM base\nCOPY --from=a /3 /\nRUN cp 3 4\n"
    )

    def build(n):
        result = slipway(*args, f"--build-arg=N={n % 3}", f"--output=type=oci,tar=false,dest=out{n}")
        assert "damaged" not in result.stderr
        return (Image(slipway.folder / f"out{n}").root / "4").read_bytes()[2 << 20 :]

    with ThreadPoolExecutor(3) as pool:
        builds = [pool.submit(build, n) for n in range(9)]
        while not builds[-1].done():
            slipway("gc", "--max-size=0")
        assert [one.result() for one in builds] == [f"{n % 3}\n".encode() for n in range(9)]


@pytest.mark.parametrize("folder", ["local/objects", "blobs", "local/index.db"])
@pytest.mark.parametrize("harm", ["overwrite", "remove"])
def test_what_is_damaged_is_made_again(slipway, folder, harm):
    text = "FROM base\nRUN seq 100000 >/a\n"
    slipway.build(text)
    place = slipway.store / folder
    for path in [place] if place.is_file() else [path for path in place.rglob("*") if path.is_file()]:
        if harm == "remove":
            path.unlink()
        else:
            path.write_bytes(bytes(path.stat().st_size))
    image = slipway.build(text + "RUN wc -l </a >/n\n")
    assert (image.text("n"), image.text("a")[:4]) == ("100000\n", "1\n2\n")


def test_verify_finds_damage_that_left_no_trace(slipway):
    text = "FROM base\nRUN seq 100000 >/a\n"
    runs(slipway, text)
    (path,) = (one for one in (slipway.store / "local/objects").rglob("*") if one.stat().st_size == 588895)
    before = path.stat()
    path.write_bytes(bytes(before.st_size))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "was damaged" in slipway("gc", "--verify").stdout
    assert slipway.build(text).text("a").endswith("100000\n")


def test_the_build_that_ended_last_is_the_latest_too(slipway):
    mount = "RUN --mount=type=cache,target=/c"
    long = f"FROM base\nRUN {random_file('a')}\n{mount} touch /c/begun; until [ -e /c/go ]; do sleep 0.05; done; false"
    with ThreadPoolExecutor() as pool:
        failure = pool.submit(slipway.fail, long)
        assert eventually(lambda: list(slipway.store.glob("local/caches/*/0/begun")))
        slipway.build("FROM base\nRUN touch /short\n")
        (next(slipway.store.glob("local/caches/*/0")) / "go").touch()
        failure.result()
    slipway("gc", "--max-size=1MiB")
    assert slipway("shell", "--build=1", "ls", "/a").stdout == "/a\n"
