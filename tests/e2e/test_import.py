"""import, export, images and rm, with archives that other tools wrote."""

import io
import json
import os
import subprocess
import tarfile

import pytest
from harness import MEDIA, Image, entry, make_tar, sha256, symlink, tool, write_layout


def export(slipway, name, options=""):
    layout = slipway.folder / f"exported{len(list(slipway.folder.glob('exported*')))}"
    slipway("export", name, "-o", f"type=oci,tar=false,dest={layout}{options}")
    return Image(layout)


def listed(slipway):
    report = json.loads(slipway("images", "--format", "json").stdout)
    assert report["schema"] == 1
    return {image["name"]: image for image in report["images"]}


def small_layout(folder, text=b"hello"):
    return write_layout(folder, [[entry("a", text), entry("gone", b"x")], [entry(".wh.gone", b"")]], {"Cmd": ["a"]})


@pytest.fixture
def root(tmp_path):
    """A root file system with what tar formats spell in different ways."""
    folder = tmp_path / "root"
    long = folder / ("d" * 120) / ("é" * 100)
    long.parent.mkdir(parents=True)
    long.write_text("long")
    (folder / "raw\udcff").write_text("raw")
    (folder / "link").symlink_to(long.relative_to(folder))
    os.link(long, folder / "twin")
    os.mkfifo(folder / "fifo")
    with (folder / "sparse").open("wb") as file:
        file.seek(300_000)
        file.write(b"middle")
        file.truncate(1_000_000)
    os.utime(folder / "sparse", (1_600_000_000, 1_600_000_000))
    return folder


def assert_same_root(ours, theirs):
    tool("diff", "-r", "--no-dereference", "--exclude=fifo", ours, theirs)
    assert (ours / "fifo").is_fifo()
    assert (ours / "twin").stat().st_nlink == 2
    assert (ours / "sparse").stat().st_mtime == 1_600_000_000


@pytest.mark.parametrize("flags", ["--format=gnu", "--format=posix --gzip", "--bzip2", "--xz", "--zstd"])
def test_root_archive(slipway, root, flags):
    tool("tar", "--sparse", *flags.split(), "-C", root, "-cf", slipway.folder / "archive", ".")
    slipway("import", "archive", "root:1")
    assert_same_root(export(slipway, "root:1").root, root)


def test_root_folder_gives_the_same_image_each_time(slipway, root):
    digest = slipway("import", f"dir:{root}", "a").stdout.strip()
    assert slipway("import", root, "-t", "b").stdout.strip() == digest
    image = export(slipway, "a")
    assert image.digest == digest
    assert_same_root(image.root, root)


def test_owners_devices_and_attributes_are_kept(slipway):
    attribute = {"SCHILY.xattr.user.note": "kept"}
    archive = make_tar(
        [
            entry("bin/su", b"x", mode=0o4755, uid=3_000_000, gid=7, pax_headers=attribute),
            entry("null", type=tarfile.CHRTYPE, devmajor=1, devminor=3),
        ]
    )
    slipway("import", "-", "piped", input=archive, text=False)
    layer = export(slipway, "piped").layer(0)
    assert (layer["bin/su"].mode, layer["bin/su"].uid, layer["bin/su"].gid) == (0o4755, 3_000_000, 7)
    assert layer["bin/su"].pax_headers.items() >= attribute.items()
    assert (layer["null"].type, layer["null"].devmajor, layer["null"].devminor) == (tarfile.CHRTYPE, 1, 3)


def test_entries_stay_inside_the_image(slipway):
    outside = slipway.folder / "outside"
    outside.mkdir()
    archive = make_tar([symlink("out", str(outside)), entry("out/file", b"x"), entry("../../up", b"y")])
    slipway("import", "-", "tricky", input=archive, text=False)
    slipway("export", "tricky", "-o", "files")
    assert list(outside.iterdir()) == []
    assert (slipway.folder / "files" / outside.relative_to("/") / "file").read_text() == "x"
    assert (slipway.folder / "files/up").read_text() == "y"


@pytest.mark.parametrize("transport", ["oci", "oci-archive", "docker-archive"])
@pytest.mark.parametrize("prefixed", [True, False])
def test_what_skopeo_writes(slipway, transport, prefixed):
    source = Image(small_layout(slipway.folder / "source"))
    tag = "team/app:2" if transport == "docker-archive" else "2"
    tool("skopeo", "copy", f"oci:{source.layout}", f"{transport}:{slipway.folder}/copy:{tag}")
    slipway("import", f"{transport}:copy:{tag}" if prefixed else "copy", "app")
    image = export(slipway, "app")
    assert image.config["rootfs"] == source.config["rootfs"]
    assert [path.name for path in image.root.iterdir()] == ["a"]
    if transport != "docker-archive":
        assert image.digest == source.digest


def test_a_compressed_docker_archive_from_a_pipe_keeps_its_name(slipway):
    layer = make_tar([entry("a", b"twice")])
    config = json.dumps({"os": "linux", "rootfs": {"type": "layers", "diff_ids": [sha256(layer)] * 2}}).encode()
    manifest = [{"Config": "c.json", "RepoTags": ["old/style:1"], "Layers": ["1/layer.tar", "2/layer.tar"]}]
    archive = make_tar(
        [
            entry("1/layer.tar", layer),
            symlink("2/layer.tar", "../1/layer.tar"),
            entry("c.json", config),
            entry("manifest.json", json.dumps(manifest).encode()),
        ]
    )
    packed = subprocess.run(["gzip"], input=archive, capture_output=True, check=True).stdout
    slipway("import", "-", input=packed, text=False)
    assert listed(slipway)["old/style:1"]["config_digest"] == sha256(config)
    with tarfile.open(fileobj=io.BytesIO(slipway("export", "old/style:1", "-o", "-", text=False).stdout)) as files:
        assert files.extractfile("a").read() == b"twice"


def test_choosing_among_the_images_of_a_layout(slipway):
    digests = {}
    for tag in ("one", "two"):
        source = Image(small_layout(slipway.folder / tag, tag.encode()))
        tool("skopeo", "copy", f"oci:{source.layout}", f"oci:{slipway.folder}/both:{tag}")
        digests[tag] = source.digest
    assert slipway("import", "oci:both:two", "x").stdout.strip() == digests["two"]
    assert slipway("import", f"oci:both@{digests['one']}", "x").stdout.strip() == digests["one"]
    for name in ("oci:both", "oci:both:three"):
        assert '"one", "two"' in slipway("import", name, "x", status=2).stderr


@pytest.mark.parametrize(
    "other",
    [
        {"mediaType": "application/xml"},
        {"artifactType": "application/vnd.example.signature"},
        {"digest": "sha512:" + "1" * 128},
    ],
)
def test_a_layout_may_hold_what_is_no_image(slipway, other):
    source = Image(small_layout(slipway.folder / "source"))
    entries = [
        {"mediaType": MEDIA + "manifest.v1+json", "digest": sha256(b"x"), "size": 1} | other,
        source.descriptor | {"annotations": {"org.opencontainers.image.ref.name": "1"}},
    ]
    (source.layout / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": entries}))
    assert slipway("import", "oci:source", "x").stdout.strip() == source.digest


def test_a_damaged_layer_is_refused_and_nothing_is_named(slipway):
    image = Image(small_layout(slipway.folder / "source"))
    layer = image.manifest["layers"][1]
    (image.layout / "blobs" / layer["digest"].replace(":", "/")).write_bytes(b"?" * layer["size"])
    assert layer["digest"] in slipway("import", "source", "app", status=2).stderr
    assert layer["digest"] in slipway("export", "oci:source", "-o", "type=oci,dest=out.tar", status=2).stderr
    assert listed(slipway) == {}
    assert not (slipway.folder / "out.tar").exists()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("absent.tar", "neither a file"),
        ("./absent.tar", "does not exist"),
        ("oci:absent", "no such directory"),
        ("oci:context", "index.json"),
        ("oci-archive:text", "tar archive"),
        ("docker-archive:context", "is a directory"),
        ("dir:text", "not a directory"),
        ("text", "tar archive"),
        ("-", "holds no file"),
    ],
)
def test_bad_sources(slipway, source, message):
    (slipway.folder / "text").write_text("just words\n" * 100)
    assert message in slipway("import", source, "app", status=2).stderr


def test_conversion_keeps_the_config(slipway):
    source = Image(small_layout(slipway.folder / "source"))
    assert export(slipway, "oci:source", ",compression=zstd").digest == source.digest
    zstd = export(slipway, "oci:source", ",compression=zstd,force-compression=true")
    assert {layer["mediaType"] for layer in zstd.manifest["layers"]} == {MEDIA + "layer.v1.tar+zstd"}
    docker = export(slipway, f"oci:{zstd.layout}", ",oci-mediatypes=false")
    assert docker.manifest["layers"][0]["mediaType"] == "application/vnd.docker.image.rootfs.diff.tar.gzip"
    assert list(docker.layer(0)) == ["a", "gone"]
    assert docker.manifest["config"]["digest"] == source.manifest["config"]["digest"]
    assert export(slipway, f"oci:{docker.layout}").text("a") == "hello"


def test_annotations_are_added_and_outlive_a_conversion(slipway):
    small_layout(slipway.folder / "source")
    first = export(slipway, "oci:source", ",annotation.a=1,annotation.b=2")
    assert export(slipway, f"oci:{first.layout}", ",annotation.a=1").digest == first.digest
    second = export(slipway, f"oci:{first.layout}", ",compression=zstd,force-compression=true,annotation.b=3")
    assert second.manifest["annotations"] == {"a": "1", "b": "3"}


def test_names(slipway):
    image = Image(small_layout(slipway.folder / "source"))
    slipway("import", "source", "app", "-t", "r.example/team/app:1")
    slipway("import", "docker.io/library/app:latest", "alias")
    images = listed(slipway)
    assert list(images) == ["alias:latest", "app:latest", "r.example/team/app:1"]
    assert images["app:latest"]["size"] == sum(layer["size"] for layer in image.manifest["layers"])
    short_id = slipway("images").stdout.splitlines()[1].split()[1]
    for name in (short_id, image.digest, f"app@{image.digest}", image.manifest["config"]["digest"]):
        assert export(slipway, name).digest == image.digest

    assert 'did you mean "alias:latest"' in slipway("rm", "app", "alais", status=2).stderr
    assert len(listed(slipway)) == 3
    slipway("rm", "app", "alias")
    assert list(listed(slipway)) == ["r.example/team/app:1"]
    assert "no image named" in slipway("rm", "app", status=2).stderr
