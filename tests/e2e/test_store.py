import os
import random
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Image, tool

LARGE = random.Random(1).randbytes(3_000_000)


@pytest.fixture(params=["stubs where the kernel can", "copies"])
def either_kind(request, slipway):
    if request.param == "copies":
        slipway.env["SLIPWAY_NO_STUBS"] = "1"
    return slipway


def test_a_file_copied_twice_is_two_files(either_kind):
    either_kind.write("large", LARGE)
    image = either_kind.build("""
        FROM base AS first
        COPY large /one
        RUN cp /one /two
        FROM base
        COPY --from=first /one /two /d/
        COPY large /d/three
        RUN stat -c '%h %i' /d/* > /seen && echo more >> /d/one && chmod 600 /d/two
        RUN cmp /d/two /d/three && ! cmp -s /d/one /d/two
        """)
    links, inodes = zip(*(line.split() for line in image.text("/seen").splitlines()), strict=True)
    assert (set(links), len(set(inodes))) == ({"1"}, 3)
    assert not any(member.islnk() for i in range(len(image.manifest["layers"])) for member in image.layer(i).values())
    assert [(image.root / "d" / name).read_bytes() for name in ("one", "three")] == [LARGE + b"more\n", LARGE]
    assert stat.S_IMODE(image.stat("/d/three").st_mode) == 0o644


def test_equal_content_is_stored_once(slipway):
    slipway.write("large", LARGE)
    slipway.build("FROM base\nCOPY large /a\nRUN cp /a /b && chmod 600 /a\n")
    objects = [path for path in (slipway.store / "local/objects").rglob("*") if path.stat().st_size == len(LARGE)]
    assert len(objects) == 1


def test_the_store_is_private(slipway):
    slipway.store.mkdir(mode=0o755)
    slipway.build("FROM base\nRUN touch /a\n")
    assert stat.S_IMODE(slipway.store.stat().st_mode) == 0o700


def test_a_newer_format_is_refused_and_left_alone(slipway):
    slipway("images")
    (slipway.store / "format").write_text("slipway store 99\n")
    assert "newer Slipway" in slipway("images", status=3).stderr
    assert (slipway.store / "format").read_text() == "slipway store 99\n"


def test_a_folder_of_other_files_is_not_taken_over(slipway):
    slipway.store.mkdir()
    (slipway.store / "thesis.tex").touch()
    assert "not a Slipway store" in slipway("images", status=2).stderr
    assert os.listdir(slipway.store) == ["thesis.tex"]


@pytest.mark.parametrize("name", ["a b,c:d\\e", "context/cache"])
def test_the_store_may_lie_anywhere(slipway, name):
    slipway.env["SLIPWAY_STORE"] = name
    slipway.write("file")
    image = slipway.build("FROM base\nCOPY . /src\nRUN --mount=type=cache,target=/c ls /src > /seen\n")
    assert image.text("/seen") == "file\n"


def test_a_local_half_in_the_context_is_left_out(slipway):
    slipway.env["SLIPWAY_SCRATCH"] = str(slipway.context)
    slipway.write("file")
    image = slipway.build("FROM scratch\nCOPY . /\n")
    assert [name for name, member in image.layer(0).items() if member.isfile()] == ["file"]


def test_builds_share_a_new_store(slipway):
    slipway.write("large", LARGE)
    args = slipway.build_args("FROM base\nCOPY large /\nARG N\nRUN cp large $N\nRUN cmp large $N\n")

    def build(n):
        slipway(*args, f"--build-arg=N={n}", f"--output=type=oci,tar=false,dest=out{n}")
        return (Image(slipway.folder / f"out{n}").root / str(n)).read_bytes()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(build, range(4))) == [LARGE] * 4


def test_mountable_folders_are_written_again_if_removed(either_kind):
    either_kind.write("large", LARGE)
    either_kind.build("FROM base\nCOPY large /\nRUN true\n")
    (either_kind.store / "local/trees").rename(either_kind.folder / "gone")
    assert either_kind.build("FROM base\nCOPY large /\nRUN wc -c < large > /n\n").text("/n") == f"{len(LARGE)}\n"


def test_renames_links_and_modes_of_earlier_files(either_kind):
    either_kind.write("large", LARGE)
    image = either_kind.build("""
        FROM base
        COPY large /a/b/large
        RUN cd /a/b && for n in 1 2 3 4 5; do echo $n > $n; done && mkdir -p /x /y && echo x > /x/f && echo y > /y/f
        RUN cd /a/b && chmod 600 1 large && mv 2 two && mv 3 /three && rm 5 && chown 7 /three \\
            && mv /a/b /a/c && mv /a /z && mv /z/c/large /z/large && mv /x /t && mv /y /x && mv /t /y \\
            && chmod 700 /x/f && mkdir -p /a/b && mv /z/c/1 /a/b/5 && ln /z/c/4 /four
        RUN chmod 640 /z/large && ls -a / > /root/seen && mkdir /.slipway-objects \\
            && ls -A /.slipway-objects >> /root/seen
        """)
    texts = {path: image.text(path).strip() for path in ("a/b/5", "z/c/two", "three", "four", "z/c/4", "x/f", "y/f")}
    assert list(texts.values()) == ["1", "2", "3", "4", "4", "y", "x"]
    assert (sorted(os.listdir(image.root / "z/c")), os.listdir(image.root / "a/b")) == (["4", "two"], ["5"])
    assert (image.root / "z/large").read_bytes() == LARGE
    assert (image.stat("three").st_uid, image.stat("four").st_nlink, image.stat("x/f").st_mode & 0o777) == (7, 2, 0o700)
    assert image.text("/root/seen").split() == [
        ".",
        "..",
        *["a", "bin", "dev", "etc", "four", "home", "proc", "root", "sys", "three", "tmp", "x", "y", "z"],
    ]


def test_a_file_with_a_long_path_can_be_linked(slipway):
    folder = f"/{'a' * 200}/{'b' * 100}"
    image = slipway.build(f"FROM base\nRUN mkdir -p {folder} && echo x > {folder}/f\nRUN ln {folder}/f /link\n")
    assert image.stat("/link").st_nlink == 2


def test_the_longest_stack_of_lower_folders_fits_a_mount(slipway):
    """The kernel cuts a mount's options at one page. Folders on a scratch disk have the longest names."""
    slipway.env["SLIPWAY_SCRATCH"] = str(slipway.folder)
    slipway.write("file")
    copies = "".join(f"COPY file /d/{n}\n" for n in range(127))
    assert slipway.build(f"FROM base\n{copies}RUN ls /d | wc -l >/n\n").text("/n") == "127\n"


def test_a_shared_project_folder_lends_nothing_to_images(slipway):
    os.chown(slipway.folder, 0, 4242)
    slipway.folder.chmod(0o2775)
    tool("setfacl", "-d", "-m", "g:4242:rwx", slipway.folder)
    layer = slipway.build("FROM base\nRUN touch /file && mkdir /folder && echo >> /etc/passwd\n").layer(-1)
    assert {(member.gid, member.mode) for member in layer.values()} == {(0, 0o644), (0, 0o755)}
    assert not any("xattr" in key for member in layer.values() for key in member.pax_headers)
