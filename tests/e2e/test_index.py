"""`slipway index create`. Each platform's image is built in a store of its own, as on another host."""
# ruff: noqa: F811

import json
import shutil

import pytest
from attestation_lab import PROVENANCE, SBOM, ImageIndex, fetch_index
from registry_lab import lab, registries  # noqa: F401


def build_on_own_host(slipway, architecture, *flags):
    slipway.write("greeting", architecture)
    slipway(*slipway.build_args("FROM scratch\nCOPY greeting /\n", f"--platform=linux/{architecture}", *flags))
    slipway.empty_store()


def test_pushed_images_get_one_name_and_keep_their_attestations(lab, slipway):
    front = lab.front("open")
    name = f"{front.host}/{lab.repository}"
    build_on_own_host(slipway, "amd64", "--push", "-t", f"{name}:amd64", "--provenance")
    build_on_own_host(slipway, "arm64", "--push", "-t", f"{name}-arm:1", "--sbom")
    build_on_own_host(slipway, "s390x", "--push", "-t", f"{name}:s390x")
    front.log.clear()

    sources = [f"{name}:amd64", f"{name}-arm:1", f"{name}:s390x"]
    result = slipway("index", "create", "-t", f"{name}:1", *sources, "--annotation=index:team=a")
    index = fetch_index(lab, front, "1")
    assert (index.digest, index.json["annotations"]) == (result.stdout.strip(), {"team": "a"})
    for entry in index.images.values():
        assert front.seen(f"GET .*{index.read(entry)['layers'][0]['digest']}") == []
    assert list(index.images) == ["amd64", "arm64", "s390x"]
    assert (list(index.predicates("amd64")), list(index.predicates("arm64"))) == ([PROVENANCE], [SBOM])

    for architecture in index.images:
        slipway("export", f"{name}:1", f"--platform=linux/{architecture}", "-o", architecture)
        assert (slipway.folder / architecture / "greeting").read_text() == architecture
    assert "no variant" in slipway("export", f"{name}:1", "--platform=riscv64", "-o", "none", status=2).stderr

    # An index in a registry is a source too, and --load pushes nothing.
    slipway.empty_store()
    front.log.clear()
    assert slipway("index", "create", "--load", "-t", f"{name}:2", f"{name}:1").stderr.count(" from ") == 3
    assert front.seen("PUT|POST") == []


def test_files_are_joined_in_the_store(slipway):
    build_on_own_host(slipway, "arm64", "-otype=oci,dest=arm.tar", "--provenance")
    build_on_own_host(slipway, "s390x", "-otype=oci,tar=false,dest=other")
    digest = slipway("index", "create", "-t", "app", "oci-archive:arm.tar", "oci:other").stdout.strip()
    (slipway.folder / "arm.tar").unlink()
    shutil.rmtree(slipway.folder / "other")

    slipway("gc", "--max-size=0")
    assert [image["name"] for image in json.loads(slipway("images", "--format=json").stdout)["images"]] == [
        "app:latest"
    ]
    slipway("export", digest, "-otype=oci,tar=false,dest=out")
    index = ImageIndex(slipway.folder / "out")
    assert (index.digest, list(index.images), list(index.predicates("arm64"))) == (
        digest,
        ["arm64", "s390x"],
        [PROVENANCE],
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("create -t app oci:one oci:two", '"oci:one" and "oci:two" both have an image for linux/'),
        ("create -t app --annotation a=b oci:one", "would change the digests"),
        ("create -o files oci:one", "cannot hold an index"),
        ("create oci:one", "has no name"),
        ("create -t app", "no image"),
        ("make -t app oci:one", "no action"),
    ],
)
def test_mistakes(slipway, arguments, message):
    for name in ("one", "two"):
        (slipway.folder / name).symlink_to(slipway.base)
    assert message in slipway("index", *arguments.split(), status=2).stderr
