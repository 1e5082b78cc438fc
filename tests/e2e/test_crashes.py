"""Kills at random moments, and disks that fill. SLIPWAY_TEST_CRASHES=all runs 200 kills and 20 disks."""

import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import tool
from test_isolation import eventually, processes_with

ALL = os.environ.get("SLIPWAY_TEST_CRASHES") == "all"
DOCKERFILE = """
    FROM base AS one
    COPY large /large
    RUN seq 300000 >/a && mkdir /many && cd /many && for n in $(seq 100); do echo $n >$n; done
    RUN --mount=type=cache,target=/cache cat /large /a >/b && cp /a /cache/
    FROM base AS two
    RUN seq 5 200000 >/c
    FROM one
    COPY --from=two /c /
    RUN chmod -R g+w /many /b && rm /large && sha256sum /a /b /c /many/77 >/sums
"""


def outcomes(stderr):
    """Of the steps, by stage and number. A killed build's last line may be cut."""
    events = [json.loads(line) for line in stderr.splitlines(keepends=True) if line.endswith("}\n")]
    steps = {one["task"]: (one["stage"], one["step"]) for one in events if "step" in one}
    return {steps[one["task"]]: one["outcome"] for one in events if "outcome" in one and one["task"] in steps}


def check_recovery(slipway, stderr, expected):
    assert eventually(lambda: not processes_with(slipway.mark, "environ"))
    assert str(slipway.store / "local") not in Path("/proc/self/mountinfo").read_text()
    image = slipway.build(DOCKERFILE, "--progress=json", "-t", "app")
    finished = [step for step, outcome in outcomes(stderr).items() if outcome == "done"]
    assert [outcomes(image.result.stderr)[step] for step in finished] == ["cached"] * len(finished)
    assert "damaged" not in image.result.stderr
    assert image.text("sums") == expected
    assert tool("sha256sum", image.root / "b").split()[0] in expected
    report = json.loads(slipway("gc", "--verify", "--format=json").stdout)
    assert (report["damage"], report["broken"]) == ([], 0)
    tool("rm", "-rf", image.layout, image.root)


@pytest.fixture
def expected(slipway):
    slipway.write("large", random.Random(0).randbytes(3 << 20))
    slipway.mark = slipway.env["MARK"] = os.urandom(8).hex()
    return slipway.build(DOCKERFILE).text("sums")


def test_kills(slipway, expected):
    chance = random.Random(1)
    args = slipway.build_args(DOCKERFILE, "--progress=json", "-t", "app")
    tool("rm", "-rf", slipway.store)
    start = time.monotonic()
    slipway(*args)
    whole = time.monotonic() - start
    for _ in range(200 if ALL else 8):
        tool("rm", "-rf", slipway.store)
        with subprocess.Popen([slipway.program, *args], env=slipway.env, stderr=subprocess.PIPE, text=True) as build:
            time.sleep(chance.uniform(0, whole))
            build.send_signal(chance.choice([signal.SIGKILL] * 4 + [signal.SIGTERM, signal.SIGINT]))
            stderr = build.stderr.read()
        check_recovery(slipway, stderr, expected)


@pytest.fixture
def disk(slipway):
    """A small ext4 where the host has loop devices, else a tmpfs."""
    folder, file = slipway.folder / "disk", slipway.folder / "disk.img"
    folder.mkdir()
    tool("truncate", "-s80M", file)
    script = (
        f"mkfs.ext4 -qm0 -b4096 {file} && mount -o loop {file} {folder} || mount -t tmpfs -o size=80m none {folder}"
    )
    tool("sh", "-c", script)
    yield folder
    tool("umount", folder)


def test_full_disks(slipway, expected, disk):
    slipway.store = disk / "store"
    slipway.env["SLIPWAY_STORE"] = str(slipway.store)
    points = 20 if ALL else 4
    for room in range(50_000, 17_000_000, 17_000_000 // points):
        tool("rm", "-rf", slipway.store)
        os.sync()
        status = os.statvfs(disk)
        tool("fallocate", "-l", status.f_bavail * status.f_frsize - room, disk / "filler")
        result = slipway(*slipway.build_args(DOCKERFILE, "--progress=json", "-t", "app"), status=None)
        assert result.returncode in (1, 3)
        assert "space" in json.loads(result.stderr.splitlines()[-1])["remedy"]
        (disk / "filler").unlink()
        check_recovery(slipway, result.stderr, expected)


def test_gc_works_on_a_full_disk(slipway, disk):
    slipway.env["SLIPWAY_STORE"] = str(disk / "store")
    slipway.build("FROM base\nRUN head -c 20000000 /dev/urandom >/a\n")
    assert "disk is full" in slipway.fail("FROM base\nRUN cat /dev/zero >/a\n")
    slipway("gc", "--max-size=0")
    assert slipway.build("FROM base\nRUN echo again >/a\n").text("a") == "again\n"
