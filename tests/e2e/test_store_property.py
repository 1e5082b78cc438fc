"""Whatever is done to a store at random, a later build gives the image of a clean build, or refuses.

SLIPWAY_TEST_ROUNDS sets the number of rounds of each test, and SLIPWAY_TEST_SEED the first round's seed. Each round
starts from an empty store, so a failed round can be run alone.
"""

import json
import os
import random
import subprocess
import time

import pytest
from damage_lab import FIRST, HARMS, LATER, RESUMABLE, files_of, flatten, prepare
from harness import steps, tool

FIRST_SEED = int(os.environ.get("SLIPWAY_TEST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("SLIPWAY_TEST_ROUNDS", "6")))
TO_LAYOUT = "--output=type=oci,tar=false,dest=out"
PASS = "--secret=id=pass,env=PASS"


def build(slipway, dockerfile, *flags, status=0):
    return slipway(*slipway.build_args(dockerfile, TO_LAYOUT, *flags), status=status)


def output(slipway):
    return files_of(slipway.folder / "out")


@pytest.fixture
def hosts(slipway, user):
    """Root and an ordinary user, each with the files of the clean builds. A seed's remainder chooses the host."""
    for host in (slipway, user):
        prepare(host)
        host.clean = {}
        for dockerfile in (FIRST, LATER, RESUMABLE):
            build(host, dockerfile, PASS)
            host.clean[dockerfile] = output(host)
    return [slipway, user]


def is_refusal(result):
    assert result.returncode in (0, 2, 3), result.stderr
    assert result.returncode == 0 or "hint: " in result.stderr, result.stderr
    return result.returncode != 0


def expect_mended(slipway, dockerfile):
    """Only damage within the index may stop a build, and only once; or the loss of all that marks a store."""
    result = build(slipway, dockerfile, status=None)
    if is_refusal(result):
        if any((slipway.store / mark).exists() for mark in ("blobs/sha256", "local/index.db")):
            assert "index.db is damaged" in result.stderr, result.stderr
        else:
            assert "SLIPWAY_STORE" in result.stderr, result.stderr
            tool("rm", "-rf", slipway.store)
        build(slipway, dockerfile)
    assert output(slipway) == slipway.clean[dockerfile]


def expect_resumed_or_refused(slipway):
    if not is_refusal(build(slipway, RESUMABLE, PASS, "--resume", status=None)):
        # If earlier steps have run again, the resumed layer also has their files with the earlier times.
        assert flatten(output(slipway)) == flatten(slipway.clean[RESUMABLE])


def expect_exported_or_refused(slipway):
    if not is_refusal(slipway("export", "app", TO_LAYOUT, status=None)):
        assert output(slipway) == slipway.clean[FIRST]
    tool("rm", "-rf", slipway.folder / "out")


def expect_no_damage(slipway):
    report = json.loads(slipway("gc", "--verify", "--format=json").stdout)
    assert (report["damage"], report["broken"]) == ([], 0)


def damage_round(slipway, chance):
    slipway(*slipway.build_args(FIRST, "-t", "app"))
    slipway.fail(RESUMABLE)
    for _ in range(chance.choice([1, 1, 2, 3])):
        harm = chance.choice(HARMS)
        print(" ", harm.__name__)
        harm(slipway, chance)

    checks = [
        lambda: expect_mended(slipway, FIRST),
        lambda: expect_mended(slipway, LATER),
        lambda: expect_resumed_or_refused(slipway),
        lambda: expect_exported_or_refused(slipway),
    ]
    if chance.random() < 0.3:
        checks.append(lambda: is_refusal(slipway("gc", *chance.choice([[], ["--verify"]]), status=None)))
    chance.shuffle(checks)
    for check in checks:
        check()


def kill_at_random(slipway, chance, commands, longest):
    """Starts the commands together, kills each at a moment of its own, and returns their whole lines of progress."""
    options = {"cwd": slipway.folder, "env": slipway.env, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    processes = [subprocess.Popen([*slipway.prefix, slipway.program, *args], **options) for args in commands]
    progress = ""
    for process in chance.sample(processes, len(processes)):
        time.sleep(chance.uniform(0, longest / len(processes)))
        process.kill()
    for process in processes:
        lines = process.communicate()[1].decode().splitlines(keepends=True)
        assert process.returncode in (0, -9), lines
        progress += "".join(line for line in lines if line.endswith("}\n"))
    return progress


def seconds_of(slipway, args):
    start = time.monotonic()
    slipway(*args)
    return time.monotonic() - start


def kill_round(slipway, chance):
    """Each kill comes within the time that a like command has just taken, so kills land on any machine."""
    collect = ["gc", *chance.choice([[], ["--verify"], ["--max-size=0"], ["--max-size=0", "--verify"]])]
    victims = chance.choice(["first build", "first build", "later build", "gc", "both"])
    print(" ", victims, collect)
    build_seconds = seconds_of(slipway, slipway.build_args(FIRST))
    if victims == "first build":
        tool("rm", "-rf", slipway.store)

    if victims == "gc":
        # The latest build's steps are never evicted, so another build must come after.
        slipway(*slipway.build_args("FROM scratch\nWORKDIR /a\n"))
        kill_at_random(slipway, chance, [collect], 2 * seconds_of(slipway, ["du"]))
        finished = []
    else:
        commands = [slipway.build_args(LATER, "--progress=json", "-t", "app")]
        if victims == "both":
            commands.append(collect)
        finished = steps(kill_at_random(slipway, chance, commands, build_seconds), "done")

    result = build(slipway, LATER, "--progress=json")
    assert output(slipway) == slipway.clean[LATER]
    assert "damaged" not in result.stderr
    assert not set(finished) & set(steps(result.stderr, "done")) or victims == "both"
    expect_no_damage(slipway)


@pytest.mark.parametrize("play", [damage_round, kill_round])
def test_later_builds_equal_a_clean_build(hosts, play):
    for seed in SEEDS:
        slipway = hosts[seed % len(hosts)]
        print("SLIPWAY_TEST_SEED", seed, sep="=")
        tool("rm", "-rf", slipway.store)
        play(slipway, random.Random(seed))
