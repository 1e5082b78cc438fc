"""Reads an image index, and the attestations in it, from an OCI layout."""

import json
import uuid

from harness import sha256

PROVENANCE = "https://slsa.dev/provenance/v1"
SBOM = "https://spdx.dev/Document"


class ImageIndex:
    """The only index of a layout. `images` has the entries of the images, by architecture."""

    def __init__(self, layout):
        self.layout = layout
        (top,) = json.loads((layout / "index.json").read_text())["manifests"]
        self.digest = top["digest"]
        self.json = self.read(top)
        self.images = {entry["platform"]["architecture"]: entry for entry in self.json["manifests"]}
        self.images.pop("unknown", None)

    def read(self, descriptor):
        data = (self.layout / "blobs" / descriptor["digest"].replace(":", "/")).read_bytes()
        assert (sha256(data), len(data)) == (descriptor["digest"], descriptor["size"])
        return json.loads(data)

    def image(self, architecture=None):
        return self.images[architecture or next(iter(self.images))]

    def labels(self):
        return self.read(self.read(self.image())["config"])["config"].get("Labels", {})

    def attestation_manifest(self, architecture=None):
        wanted = {
            "vnd.docker.reference.type": "attestation-manifest",
            "vnd.docker.reference.digest": self.image(architecture)["digest"],
        }
        (entry,) = [entry for entry in self.json["manifests"] if entry.get("annotations") == wanted]
        assert entry["platform"] == {"os": "unknown", "architecture": "unknown"}
        return self.read(entry)

    def predicates(self, architecture=None):
        """By their type. Each statement must be about the image."""
        found = {}
        for layer in self.attestation_manifest(architecture)["layers"]:
            statement = self.read(layer)
            assert layer["mediaType"] == "application/vnd.in-toto+json"
            assert layer["annotations"] == {"in-toto.io/predicate-type": statement["predicateType"]}
            subjects = {"sha256:" + subject["digest"]["sha256"] for subject in statement["subject"]}
            assert subjects == {self.image(architecture)["digest"]}
            found[statement["predicateType"]] = statement["predicate"]
        return found


def build_index(slipway, text, *flags):
    layout = slipway.folder / uuid.uuid4().hex
    slipway(*slipway.build_args(text, f"--output=type=oci,tar=false,dest={layout}", *flags))
    return ImageIndex(layout)


def fetch_index(lab, front, tag):
    """The index as skopeo pulls it from an `open` registry."""
    layout = lab.slipway.folder / uuid.uuid4().hex
    source = f"docker://{front.backend}/{lab.repository}:{tag}"
    lab.skopeo("copy", "--all", "--preserve-digests", f"--src-cert-dir={lab.keys}/trusted", source, f"oci:{layout}:a")
    return ImageIndex(layout)
