"""What `build -o` writes, as skopeo, umoci and GNU tar read it."""

import json
import os
import pty
import random
import subprocess
import tarfile

import pytest
from harness import MEDIA, Image, sha256, tool

DOCKERFILE = """
    FROM base
    COPY large /large
    ENV A=1
    RUN chmod g+w /large && ln /large /twin && rm -r /home/app /etc/group && echo new > /etc/new
"""
LARGE = random.Random(1).randbytes(1000) * 5000


@pytest.fixture(autouse=True)
def context(slipway):
    slipway.write("large", LARGE)


def build(slipway, *flags, **options):
    return slipway(*slipway.build_args(DOCKERFILE, *flags), **options)


def assert_files(root):
    assert (root / "large").read_bytes() == LARGE
    assert (root / "large").samefile(root / "twin")
    assert sorted(os.listdir(root / "etc")) == ["new", "passwd"]
    assert os.listdir(root / "home") == []


def through_skopeo(slipway, name):
    layout = slipway.folder / "copied"
    tool("skopeo", "copy", "--dest-compress-format=gzip", name, f"oci:{layout}:latest")
    return Image(layout)


def index_of(layout):
    entries = json.loads((layout / "index.json").read_text())["manifests"]
    return [(entry["annotations"]["org.opencontainers.image.ref.name"], entry["digest"]) for entry in entries]


def test_layers_and_history(slipway):
    image = slipway.build(DOCKERFILE + "    RUN true\n")
    assert_files(image.root)
    assert image.manifest["layers"][0] == Image(slipway.base).manifest["layers"][0]
    assert list(image.layer(1)) == ["large"]
    assert list(image.layer(2)) == ["etc", "etc/.wh.group", "etc/new", "home", "home/.wh.app", "large", "twin"]
    assert [entry.get("empty_layer", False) for entry in image.config["history"]] == [False, False, True, False, True]


def test_a_replaced_folder_hides_what_was_there(slipway):
    image = slipway.build("FROM base\nRUN rm -r /home && mkdir /home && touch /home/other\n")
    assert os.listdir(image.root / "home") == ["other"]


@pytest.mark.parametrize(
    ("options", "suffix", "reader"),
    [
        ("compression=gzip", "+gzip", "gzip -dc"),
        ("compression-level=9", "+gzip", "gzip -dc"),
        ("compression=zstd", "+zstd", "zstd -dc"),
        ("compression=uncompressed", "", "cat"),
    ],
)
def test_compression(slipway, options, suffix, reader):
    build(slipway, "-o", f"type=oci,tar=false,dest=out,force-compression=true,{options}")
    image = Image(slipway.folder / "out")
    for layer, diff_id in zip(image.manifest["layers"], image.config["rootfs"]["diff_ids"], strict=True):
        assert layer["mediaType"] == MEDIA + "layer.v1.tar" + suffix
        plain = subprocess.run(reader.split(), input=image.blob(layer), capture_output=True, check=True).stdout
        assert sha256(plain) == diff_id
    assert_files(through_skopeo(slipway, f"oci:{image.layout}").root)


@pytest.mark.parametrize("kind", ["oci", "docker"])
def test_archives(slipway, kind):
    build(slipway, "-t", "team/app:2", "-o", f"type={kind},dest=new/out.tar")
    archive = slipway.folder / "new/out.tar"
    assert build(slipway, "-t", "team/app:2", "-o", f"type={kind},dest=-", text=False).stdout == archive.read_bytes()
    assert os.listdir(archive.parent) == ["out.tar"]
    name = "team/app:2" if kind == "docker" else "2"
    assert_files(through_skopeo(slipway, f"{kind}-archive:{archive}:{name}").root)
    assert "team/app:2" in slipway("images").stdout


def test_annotations(slipway):
    annotations = '"annotation.com.example.myKey=a,b=c",annotation-manifest.empty='
    build(slipway, "-o", f"type=oci,dest=out.tar,{annotations}", "-o", "type=oci,tar=false,dest=bare")
    manifest = json.loads(tool("skopeo", "inspect", "--raw", f"oci-archive:{slipway.folder}/out.tar"))
    assert manifest.pop("annotations") == {"com.example.myKey": "a,b=c", "empty": ""}
    assert manifest == Image(slipway.folder / "bare").manifest


def test_plain_files(slipway):
    build(slipway, "-o", "type=tar,dest=files.tar", "-o", "local")
    (slipway.folder / "untarred").mkdir()
    tool("tar", "-C", slipway.folder / "untarred", "-xf", slipway.folder / "files.tar")
    assert_files(slipway.folder / "untarred")
    tool("diff", "-r", "--no-dereference", slipway.folder / "untarred", slipway.folder / "local")


def test_a_layout_is_updated(slipway):
    layout = slipway.folder / "out"
    for tag, label in (("1", "a"), ("2", "b"), ("1", "c")):
        build(slipway, "--label", f"l={label}", "-o", f"type=oci,tar=false,dest=out,name=app:{tag}")
    assert [tag for tag, _ in index_of(layout)] == ["2", "1"]
    for tag, label in (("2", "b"), ("1", "c")):
        assert json.loads(tool("skopeo", "inspect", f"oci:{layout}:{tag}"))["Labels"] == {"l": label}


def test_a_rebuild_gives_the_same_image_even_after_an_output_was_edited(slipway):
    first = slipway.build(DOCKERFILE)
    for blob in (first.layout / "blobs/sha256").iterdir():
        blob.chmod(0o644)
        with blob.open("r+b") as file:
            file.write(b"scribble" * 10)
    second = slipway.build(DOCKERFILE)
    assert second.digest == first.digest
    assert_files(second.root)
    build(slipway, "-o", f"type=oci,tar=false,dest={first.layout}")
    assert_files(Image(first.layout).root)


def test_source_date_epoch(slipway):
    slipway.env["SOURCE_DATE_EPOCH"] = "1700000000"
    os.utime(slipway.write("old", "x"), (1000, 1000))
    dockerfile = DOCKERFILE + "    COPY old /old\n"
    image = slipway.build(dockerfile)
    assert slipway.build(dockerfile, "--no-cache").digest == image.digest
    assert {entry["created"] for entry in [image.config, *image.config["history"][1:]]} == {"2023-11-14T22:13:20Z"}
    assert (image.layer(2)["etc/new"].mtime, image.layer(3)["old"].mtime) == (1700000000, 1000)
    build(slipway, "-o", "type=tar,dest=kept.tar,rewrite-timestamp=false")
    with tarfile.open(slipway.folder / "kept.tar") as files:
        assert files.getmember("etc/new").mtime > 1700000000


def test_many_steps_share_layers(slipway):
    image = slipway.build("FROM scratch\n" + "".join(f"WORKDIR /{step}\n" for step in range(150)))
    assert len(image.manifest["layers"]) == 120
    assert sum(not entry.get("empty_layer") for entry in image.config["history"]) == 120
    assert len(os.listdir(image.root)) == 150


def test_a_name_like_a_whiteout_is_refused(slipway):
    slipway.write(".wh.x")
    assert '"/.wh.x" cannot go into an image' in slipway.fail("FROM scratch\nCOPY .wh.x /\n", status=2)


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("type=oci,dest=context", "add tar=false"),
        ("type=local,dest=Dockerfile", "is not a directory"),
        ("type=docker,dest=Dockerfile/below.tar", "is not a directory"),
        ("type=oci,dst=x", 'did you mean "dest"'),
    ],
)
def test_a_bad_output_is_refused_before_any_step(slipway, output, message):
    assert message in slipway.fail("FROM base\nRUN false\n", "-o", output, status=2)


def test_an_archive_does_not_go_to_a_terminal(slipway):
    command = [slipway.program, *slipway.build_args("FROM base\nRUN false\n", "-o", "type=oci")]
    ends = pty.openpty()
    result = subprocess.run(command, env=slipway.env, stdout=ends[1], stderr=subprocess.PIPE, check=False)
    for end in ends:
        os.close(end)
    assert (result.returncode, b"terminal" in result.stderr) == (2, True)
