"""What earlier releases stored still opens. tests/releases/record.py says what they hold."""

import json
import os
import runpy
from pathlib import Path

import pytest
from harness import Image, steps, tool

RELEASES = Path(__file__).resolve().parents[1] / "releases"
keys_of = runpy.run_path(RELEASES / "record.py")["keys_of"]
pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="the releases were recorded on x86-64")


@pytest.fixture(params=sorted(RELEASES.glob("*/files.tar.gz")), ids=lambda archive: archive.parent.name)
def release(request, slipway):
    tool("tar", "--xattrs", "--xattrs-include=*", "-xpf", request.param, "-C", slipway.folder)
    slipway.env["SLIPWAY_CONFIG"] = str(slipway.folder / "config.toml")
    return request.param.parent


def rebuild(slipway, *flags):
    """Builds the release's project, which must run no step and give the same image."""
    built = slipway("build", "--progress=json", "--iidfile=new-id", "-otype=oci,tar=false,dest=out", *flags, "project")
    assert (len(steps(built.stderr, "cached")), steps(built.stderr, "done")) == (5, [])
    assert '"warning"' not in built.stderr
    assert (slipway.folder / "new-id").read_text() == (slipway.folder / "id").read_text()
    expect_files(Image(slipway.folder / "out"))


def expect_files(image):
    assert image.text("large") == image.text("data/made") == "0123456789" * 4000
    note = image.stat("data/note")
    assert (image.text("data/note"), note.st_uid, note.st_gid, note.st_mode) == ("kept\n", 7, 8, 0o100640)


def test_the_store_keeps_its_images_logs_and_steps(slipway, release):
    damage = json.loads(slipway("gc", "--verify", "--format=json").stdout)["damage"]
    # Unpacking the archive has given the files of the lower directories new inodes.
    assert [line for line in damage if "/local/trees/" not in line] == []
    slipway("export", "fixture:1", "-otype=oci,tar=false,dest=exported")
    expect_files(Image(slipway.folder / "exported"))
    assert "filled" in slipway("logs", "--build=1", "maker").stdout
    rebuild(slipway)


def test_a_new_step_runs_on_the_stores_snapshots(slipway, release):
    with (slipway.folder / "project/Dockerfile").open("a") as file:
        file.write('RUN ["/fill", "/new"]\n')
    built = slipway("build", "--progress=json", "-otype=oci,tar=false,dest=out", "project")
    assert len(steps(built.stderr, "done")) == 1
    image = Image(slipway.folder / "out")
    expect_files(image)
    assert image.stat("new").st_size == 40000


def test_the_shared_cache_serves_an_empty_store(slipway, release):
    slipway.empty_store()
    rebuild(slipway, "--cache-from=type=local,src=cache")


@pytest.mark.parametrize("source", ["store", "shared cache"])
def test_the_results_of_compiles_are_still_hits(slipway, release, source):
    if release.name == "0.1.0":
        pytest.skip("that release had no compile cache")
    flags = []
    if source == "shared cache":
        slipway.empty_store()
        flags = ["--cache-from=type=local,src=cache"]
    (slipway.folder / "compiled/note").write_text("changed")
    built = slipway("build", "--progress=json", "-otype=oci,tar=false,dest=out", *flags, "compiled")
    events = [json.loads(line) for line in built.stderr.splitlines()]
    counts = [event["compiles"] for event in events if event["event"] == "finished" and "compiles" in event]
    assert [(count["hits"], count["misses"]) for count in counts] == [(1, 0)]
    image = Image(slipway.folder / "out")
    assert image.text("source.o") == image.text("tracked") == "0123456789" * 4000


def test_the_lock_still_fits_its_stack(slipway, release):
    lock = slipway.folder / "stack/stack.lock"
    before = lock.read_text()
    slipway("check", "stack")
    slipway("audit", "--waivers=stack/waivers.toml", "project")
    slipway("plan", "--locked", "stack")
    rendered = slipway("render", "stack").stdout
    assert "not locked" not in rendered
    assert "KERNEL_ARCHS" in rendered
    assert lock.read_text() == before


def test_json_keeps_its_keys(slipway, release):
    for command, keys in json.loads((release / "keys.json").read_text()).items():
        assert set(keys) <= keys_of(json.loads(slipway(*command.split(), "--format=json").stdout)), command


def test_a_lock_of_a_family_stays_fresh(slipway):
    """tests/releases/record_lock.py says how the lock was made."""
    files = json.loads((RELEASES / "lock-2/lock.json").read_text())
    for name, text in files.items():
        slipway.write(name, text)
    assert "not locked" not in slipway("render", slipway.context).stdout
    slipway("plan", "--locked", "--targets=*", slipway.context)
    assert (slipway.context / "stack.lock").read_text() == files["stack.lock"]
