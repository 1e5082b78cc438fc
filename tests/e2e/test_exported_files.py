"""What an export must preserve or refuse: bytecode, hard links, times, names and sizes."""

import marshal
import os
import struct
import tarfile

import pytest
from harness import entry, make_tar, symlink, tool, write_layout

EPOCH = 1700000000
PYC = "__pycache__/m.cpython-311.pyc"


def pyc(source_time):
    return b"\xa7\r\r\n" + struct.pack("<III", 0, source_time, 6) + marshal.dumps(None)


def is_current(root):
    """Whether Python would accept the bytecode of m.py."""
    (recorded,) = struct.unpack_from("<I", (root / PYC).read_bytes(), 8)
    return recorded == int((root / "m.py").stat().st_mtime)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("FROM scratch\nCOPY m.py __pycache__ /tmp/\nCOPY . /", True),
        ("FROM scratch\nCOPY m.py /\nCOPY __pycache__ /__pycache__", True),
        ("FROM scratch\nCOPY __pycache__ /__pycache__\nCOPY m.py /", True),
        ("FROM scratch\nCOPY . /\nCOPY edited.py /m.py", False),
        ("FROM dated\nCOPY edited.py /other.py", True),
        ("FROM dated\nCOPY edited.py /m.py", False),
    ],
)
def test_source_date_epoch_keeps_bytecode_current_or_stale(slipway, steps, expected):
    os.utime(slipway.write("m.py", "x = 1\n"), (EPOCH + 50, EPOCH + 50))
    slipway.write(PYC, pyc(EPOCH + 50))
    slipway.write("edited.py", "x = 2\n")
    base = write_layout(slipway.folder / "dated", [[entry("m.py", b"x = 1\n", mtime=EPOCH), entry(PYC, pyc(EPOCH))]])
    slipway.env["SOURCE_DATE_EPOCH"] = str(EPOCH)

    flags = [f"--build-context=dated=oci-layout://{base}:latest", "-o", "files"]
    image = slipway.build(steps, *flags)
    assert image.stat("m.py").st_mtime == EPOCH
    assert (is_current(image.root), is_current(slipway.folder / "files")) == (expected, expected)
    assert slipway.build(steps, *flags).digest == image.digest


@pytest.mark.parametrize("layers", ["steps", "packages"])
def test_a_hard_link_survives_the_move_of_one_name(slipway, layers):
    linked = slipway.build("FROM base\nRUN mkdir -m 700 /a /b; seq 9999 >/a/f; ln /a/f /b/f\n")
    for start in ("FROM base\nRUN mkdir -m 700 /a /b; seq 9999 >/a/f; ln /a/f /b/f", "FROM linked"):
        context = f"--build-context=linked=oci-layout://{linked.layout}:latest"
        image = slipway.build(f"{start}\nRUN mv /b /c\n", f"--layers={layers}", context)
        assert image.stat("a/f").st_ino == image.stat("c/f").st_ino
        assert (image.stat("a").st_mode & 0o777, (image.root / "b").exists()) == (0o700, False)


def test_squashfs_takes_the_nearest_time_that_it_can_hold(slipway):
    slipway.write("a.tar", make_tar([entry("old", b"x", mtime=-86400), entry("late", b"x", mtime=2**32 + 5)]))
    slipway(*slipway.build_args("FROM scratch\nADD a.tar /\n", "--output=type=squashfs,dest=image.sqsh"))
    listing = tool("unsquashfs", "-lls", "-UTC", slipway.folder / "image.sqsh")
    dates = {line.split("/")[-1]: line.split()[3] for line in listing.splitlines() if line.startswith("-")}
    assert (dates["old"], dates["late"]) == ("1970-01-01", "2106-02-07")


def test_names_that_linux_cannot_create_are_refused_at_their_step(slipway):
    deep = "/".join(["d" * 200] * 15)
    slipway.write("name.tar", make_tar([entry("n" * 256, b"")]))
    slipway.write("link.tar", make_tar([symlink("link", "t" * 5000)]))
    slipway.write("deep.tar", make_tar([entry(deep)]))
    for step in ("ADD name.tar /", "ADD link.tar /", f"ADD deep.tar /{deep}", f"COPY <<{'h' * 256} /\n{'h' * 256}"):
        message = slipway.fail(f"FROM scratch\n{step}\n", "--output=type=cacheonly", status=2)
        assert "Linux allows at most" in message
        assert "Dockerfile:2" in message


def test_large_headers_count_towards_the_layer_size(slipway):
    files = [entry("0" * 250, b"")]
    files += [entry(f"link{n}", type=tarfile.LNKTYPE, linkname="0" * 250) for n in range(20)]
    for n in range(100):
        files += [entry(f"d{n}", uid=3_000_000), entry(f"d{n}/f", b"", mtime=-5)]
    slipway.write("a.tar", make_tar(files))
    output = "--output=type=oci,tar=false,dest=image,compression=uncompressed"
    slipway(*slipway.build_args("FROM scratch\nADD a.tar /\n", output, "--max-layer-size=150kB"))
    assert max(blob.stat().st_size for blob in (slipway.folder / "image/blobs/sha256").iterdir()) <= 150_000


@pytest.mark.skipif("SLIPWAY_TEST_LONG" not in os.environ, reason="copies millions of files in memory")
def test_stages_that_double_their_files_are_refused(slipway):
    slipway.write("f")
    stages = "".join(f"FROM scratch\nCOPY --from={n} / /a\nCOPY --from={n} / /b\n" for n in range(40))
    assert "copies of only" in slipway.fail(f"FROM scratch\nCOPY f /\n{stages}", status=2)
