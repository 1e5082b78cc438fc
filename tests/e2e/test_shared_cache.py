"""--cache-to and --cache-from, in a folder and in a real registry."""
# ruff: noqa: F811

import json
import os

import pytest
from harness import steps, tool
from registry_lab import answer, lab, lose_response, registries  # noqa: F401
from test_isolation import eventually

TOKEN = "head -c 16 /dev/urandom | sha256sum"
STAGES = f"""
    FROM base AS compile
    RUN head -c 9000000 /dev/urandom >/objects && {TOKEN} >/product && chown 5:6 /product
    FROM base
    COPY --from=compile /product /
    RUN {TOKEN} >/token && seq 99999 >/large && ln /large /link && rm /bin/ls
"""


@pytest.fixture(params=["local", "registry"])
def flags(request, slipway):
    """To write and to read one cache."""
    if request.param == "local":
        return "--cache-to=type=local,dest=cache,mode=max", "--cache-from=type=local,src=cache"
    lab = request.getfixturevalue("lab")
    name = f"{lab.front('open', 'http').host}/{lab.repository}:cache"
    return f"--cache-to=type=registry,ref={name}", f"--cache-from={name}"


def ran(image):
    return steps(image.result.stderr, "done")


def test_an_empty_store_runs_nothing_and_fetches_only_what_ships(slipway, flags):
    first = slipway.build(STAGES, flags[0])
    slipway.empty_store()
    assert "3 cached" in slipway("plan", *slipway.build_args(STAGES, flags[1])[1:]).stdout
    second = slipway.build(STAGES, flags[1], "--progress=json")
    assert (ran(second), second.digest) == ([], first.digest)
    assert not [path for path in slipway.store.rglob("*") if path.stat().st_size == 9000000]
    assert json.loads(slipway("gc", "--verify", "--format=json").stdout)["broken"] == 0

    third = slipway.build(STAGES + "    RUN --mount=from=compile,target=/c wc -c </c/objects >/size\n", flags[1])
    assert (third.text("/size"), third.text("/token")) == ("9000000\n", first.text("/token"))
    assert ran(slipway.build(STAGES, "--progress=json")) == []


@pytest.mark.parametrize("more_flags", [[], ["--fail-fast"]], ids=["plain", "fail-fast"])
def test_a_step_is_published_though_the_build_fails(slipway, flags, more_flags):
    """A CI job that dies late must not start from nothing."""
    text = f"FROM base\nRUN {TOKEN} | tee /token\nRUN "
    told = slipway.fail(text + "false\n", flags[0], *more_flags)
    slipway.empty_store()
    assert slipway.build(text + "true\n", flags[1]).text("/token") in told


def test_and_though_it_is_killed(slipway):
    text = f"FROM base\nRUN {TOKEN} >/token\n"
    with slipway.start(*slipway.build_args(text + "RUN sleep 600\n", "--cache-to=type=local,dest=cache")) as build:
        assert eventually(lambda: list(slipway.folder.glob("cache/*/entries/*/[0-9a-f]*")))
        build.kill()
    slipway.empty_store()
    assert ran(slipway.build(text, "--cache-from=type=local,src=cache", "--progress=json")) == []


def test_many_writers_at_once(slipway, flags):
    args = slipway.build_args(STAGES, *flags, "--output=type=cacheonly")
    builds = []
    for _ in range(5):
        slipway.empty_store()
        builds.append(slipway.start(*args))
    for build in builds:
        told = build.communicate()[1]
        assert (build.returncode, "warning" in told.lower()) == (0, False), told
    slipway.empty_store()
    assert ran(slipway.build(STAGES, flags[1], "--progress=json")) == []


@pytest.mark.parametrize("harm", ["flip", "remove"])
def test_damage_to_any_file_costs_only_time_and_is_mended(slipway, harm):
    text = "FROM base\nRUN seq 99999 >/a\nRUN cat /a /a >/b\n"
    both = ["--cache-to=type=local,dest=cache", "--cache-from=type=local,src=cache", "--progress=json"]
    right = slipway.build(text, *both).listing()
    tool("cp", "-a", "cache", "sound", cwd=slipway.folder)
    for path in [path for path in (slipway.folder / "cache").rglob("*") if path.is_file()]:
        tool("sh", "-c", "rm -r cache && cp -a sound cache", cwd=slipway.folder)
        data = bytearray(path.read_bytes())
        data[len(data) // 2] ^= 1
        path.write_bytes(data) if harm == "flip" else path.unlink()
        slipway.empty_store()
        assert slipway.build(text, *both).listing() == right
        slipway.empty_store()
        assert ran(slipway.build(text, *both)) == []


def test_a_cache_that_is_down_is_a_warning(slipway, lab):
    front = lab.front("open", "http")
    name = f"{front.host}/{lab.repository}"
    slipway.env["SLIPWAY_HTTP_RETRIES"] = "0"
    slipway.build(STAGES, f"--cache-to={name}")
    slipway.empty_store()
    front.on(".", answer(503), times=999)
    slipway.write("file")
    flags = [f"--cache-from={name}", f"--cache-to={name}", "--cache-to=type=local,dest=context/file/cache"]
    assert slipway.build(STAGES, *flags).result.stderr.count("the build goes on without it") == 3


def test_blobs_that_cannot_be_reached_are_one_warning_too(slipway, lab):
    front = lab.front("open", "http")
    name = f"{front.host}/{lab.repository}"
    text = "FROM base\nRUN touch /a\nRUN touch /b\n"
    slipway.env["SLIPWAY_HTTP_RETRIES"] = "0"
    slipway.build(text, f"--cache-to={name}")
    slipway.empty_store()
    front.on("GET .*/blobs/", lose_response, times=999)
    told = slipway.build(text, f"--cache-from={name}").result.stderr
    assert (told.count("the build goes on without it"), told.count("damaged")) == (1, 0)


def test_a_resumed_step_and_what_follows_stay_out(slipway):
    text = "FROM base\nRUN test -e /f || { touch /f; false; }\nRUN touch /g\n"
    slipway.fail(text)
    slipway.build(text, "--resume", "--cache-to=type=local,dest=cache")
    assert not list(slipway.folder.glob("cache/*/entries/*/*"))


def test_what_the_store_had_is_published_and_no_cache_replaces_it(slipway, flags):
    first = slipway.build(STAGES)
    slipway.build(STAGES, flags[0])
    slipway.empty_store()
    assert slipway.build(STAGES, flags[1]).digest == first.digest
    fresh = slipway.build(STAGES, *flags, "--no-cache")
    slipway.empty_store()
    assert slipway.build(STAGES, flags[1]).digest == fresh.digest != first.digest


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("lost", [True, False])
def test_hits_are_passed_on_to_another_cache(slipway, first, lost):
    slipway.build(STAGES, "--cache-to=type=local,dest=a")
    if lost:
        tool("find", slipway.folder / "a", "-size", "+20k", "-delete")
    slipway.empty_store()
    image = slipway.build(STAGES, f"--cache-from=type=local,src=a,first={first}", "--cache-to=type=local,dest=b")
    assert "cannot be written" not in image.result.stderr
    slipway.empty_store()
    assert ran(slipway.build(STAGES, "--cache-from=type=local,src=b", "--progress=json")) == []


def test_a_large_file_travels_once(slipway):
    slipway.write("large", os.urandom(5_000_000))
    slipway.build("FROM base\nCOPY large /a\nRUN cp /a /b && chmod 600 /a\n", "--cache-to=type=local,dest=cache")
    assert sum(path.stat().st_size for path in (slipway.folder / "cache").rglob("*") if path.is_file()) < 5_100_000


@pytest.mark.parametrize("mounts", [True, False])
def test_a_compiler_cache_travels_if_asked(slipway, user, mounts):
    text = "FROM base\nRUN --mount=type=cache,target=/c "
    slipway.fail(
        text + "touch /c/o && chown 5 /c/o && false\n",
        f"--cache-to=type=local,dest={user.folder}/cache,mounts={mounts}",
    )
    image = user.build(text + "stat -c %u /c/o >/seen || true\n", "--cache-from=type=local,src=cache")
    assert image.text("/seen") == ("5\n" if mounts else "")


def test_stages_wait_for_a_compiler_cache_that_is_on_its_way(slipway):
    run = "FROM base\nRUN --mount=type=cache,target=/c "
    slipway.build(
        run + "for n in $(seq 300); do seq $n 9999 >/c/$n; done\n", "--cache-to=type=local,dest=cache,mounts=true"
    )
    slipway.empty_store()
    text = f"{run}ls /c | wc -l >/a\n{run}ls /c | wc -l >/b\nCOPY --from=0 /a /\n"
    image = slipway.build(text, "--cache-from=type=local,src=cache")
    assert image.text("/a") == image.text("/b") == "300\n"


def test_a_writer_restores_blobs_that_were_deleted(slipway):
    slipway.build(STAGES, "--cache-to=type=local,dest=cache")
    tool("find", slipway.folder / "cache", "-size", "+20k", "-delete")
    slipway.build(STAGES, "--cache-to=type=local,dest=cache")
    slipway.empty_store()
    assert ran(slipway.build(STAGES, "--cache-from=type=local,src=cache", "--progress=json")) == []


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("type=disk,dest=x", '"disk" is not supported'),
        ("type=local", "names no place"),
        ("type=local,dst=x", 'mean "dest"'),
        ("dest=x,mount=true,type=local", 'mean "mounts"'),
    ],
)
def test_malformed_flags(slipway, value, message):
    assert message in slipway.fail("FROM base\n", f"--cache-to={value}", status=2)
