"""--provenance and --sbom. skopeo reads back what Slipway has pushed."""
# ruff: noqa: F811

import json

from attestation_lab import PROVENANCE, SBOM, ImageIndex, build_index, fetch_index
from git_lab import GitServer
from harness import Image, tool
from registry_lab import lab, registries  # noqa: F401

SOURCE = "org.opencontainers.image.source"
REVISION = "org.opencontainers.image.revision"


def commit_context(slipway, remote):
    slipway.write("file", "one")
    git = ["git", "-C", slipway.context, "-c", "user.name=A", "-c", "user.email=a@example.org"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"], ["remote", "add", "origin", remote]):
        tool(*git, *arguments)
    return tool(*git, "rev-parse", "HEAD").strip()


def test_attestations_are_pushed_now_or_later(lab, slipway):
    front = lab.front("open")
    base = lab.seed(front, slipway.base, f"{lab.repository}:base")
    name = f"{front.host}/{lab.repository}"
    slipway.write("METADATA", "Name: kernels\nVersion: 1.0\n")
    text = f"FROM {base}\nCOPY METADATA /usr/lib/python3.12/site-packages/kernels-1.0.dist-info/\n"
    flags = ["--provenance", "--sbom", "--push", "-t", f"{name}:1", "--metadata-file=meta"]
    slipway(*slipway.build_args(text, *flags))

    index = fetch_index(lab, front, "1")
    assert json.loads((slipway.folder / "meta").read_text())["containerimage.digest"] == index.digest
    predicates = index.predicates()
    assert ("kernels", "1.0") in [(one["name"], one.get("versionInfo")) for one in predicates[SBOM]["packages"]]
    (dependency,) = predicates[PROVENANCE]["buildDefinition"]["resolvedDependencies"]
    assert dependency["uri"].startswith(f"pkg:docker/{name.replace(':', '%3A')}@base?platform=linux%2F")
    assert "sha256:" + dependency["digest"]["sha256"] == Image(slipway.base).digest
    assert lab.fetch(front, f"{lab.repository}:1").digest == index.image()["digest"]

    slipway("pull", f"{name}:1")
    slipway("import", f"{name}:1", "app")
    slipway("rm", f"{name}:1")
    slipway(*slipway.build_args("FROM app\nRUN true\n"))
    slipway("gc", "--max-size=0")
    assert slipway("push", "app", f"{name}:2").stdout.strip() == index.digest
    assert fetch_index(lab, front, "2").digest == index.digest
    slipway("export", "app", "-otype=oci,tar=false,dest=out", "-otype=docker,dest=app.tar")
    assert ImageIndex(slipway.folder / "out").predicates() == predicates
    lab.skopeo("inspect", f"docker-archive:{slipway.folder}/app.tar")

    assert "would change the digests" in slipway("export", "app", "-otype=oci,dest=a,annotation.a=b", status=2).stderr
    slipway("export", "app", "--platform=linux", "-otype=oci,tar=false,dest=bare")
    assert Image(slipway.folder / "bare").digest == index.image()["digest"]


def test_the_source_labels_come_only_with_provenance(slipway):
    text = "ARG SOURCE_DATE_EPOCH=1\nFROM base\nCOPY file /\n"
    slipway.write("file", "one")
    plain = slipway.build(text).digest
    commit = commit_context(slipway, "https://me:m4deup@git.example.org/team/app.git?token=m4deup")
    assert slipway.build(text).digest == build_index(slipway, text, "--sbom").image()["digest"] == plain

    index = build_index(slipway, text, "--provenance", "--sbom")
    assert index.labels() == {SOURCE: "https://git.example.org/team/app.git", REVISION: commit}
    # The Dockerfile lies outside the checkout.
    parameters = index.predicates()[PROVENANCE]["buildDefinition"]["externalParameters"]
    assert parameters["configSource"] == {"path": "Dockerfile"}

    slipway.empty_store()
    assert build_index(slipway, text, "--provenance", "--sbom").digest == index.digest

    slipway.write("file", "two")
    labels = build_index(slipway, f"{text}LABEL {SOURCE}=mine\n", "--provenance").labels()
    assert labels == {SOURCE: "mine", REVISION: f"{commit}-dirty"}


def test_a_git_url_is_the_source(slipway):
    with GitServer(slipway.folder / "repositories") as git:
        repository = git.create("r")
        commit = repository.commit({"Dockerfile": "FROM scratch\nCOPY f /\n", "f": "one"})
        address = repository.url.replace("://", "://me:m4deup@") + "#main"
        slipway("build", "--provenance", "-otype=oci,tar=false,dest=out", address)
    index = ImageIndex(slipway.folder / "out")
    assert index.labels() == {SOURCE: repository.url, REVISION: commit}
    assert "m4deup" not in json.dumps(index.predicates())


def test_provenance_holds_no_secret(slipway):
    slipway.env["KEY"] = "m4deup-value\n"
    secrets = {"HF_TOKEN": "m4deup", "db_pass": "m4deup", "COPY": "a m4deup-value", "HTTPS_PROXY": "http://m4deup:1"}
    secrets |= {"INDEX": "https://me:m4 deup@a.example.org/simple?sig=m4deup", "OTHER": "ghp_" + "m4deup" * 6}
    flags = [f"--build-arg={name}={value}" for name, value in (secrets | {"PYTHONPATH": "/opt"}).items()]
    flags += ["--secret=id=key,env=KEY"]

    assert "build-arg" not in json.dumps(build_index(slipway, "FROM base\n", "--provenance=true", *flags).predicates())
    provenance = build_index(slipway, "FROM base\n", "--provenance=mode=max", *flags).predicates()[PROVENANCE]
    assert "deup" not in json.dumps(provenance)
    request = provenance["buildDefinition"]["externalParameters"]["request"]
    assert (request["args"]["build-arg:PYTHONPATH"], request["secrets"]) == ("/opt", [{"id": "key"}])
    assert request["args"]["build-arg:INDEX"] == "https://a.example.org/simple"


def test_an_oci_artifact_with_the_older_provenance(lab, slipway):
    front = lab.front("open")
    output = f"--output=type=registry,name={front.host}/{lab.repository}:1,oci-artifact=true"
    slipway(*slipway.build_args("FROM base\n", output, "--attest=type=provenance,version=v0.2,builder-id=ci"))
    index = fetch_index(lab, front, "1")
    assert index.attestation_manifest()["subject"]["digest"] == index.image()["digest"]
    provenance = index.predicates()["https://slsa.dev/provenance/v0.2"]
    assert (provenance["builder"]["id"], provenance["materials"][0]["name"]) == ("ci", "base")


def test_a_tracked_dockerfile_is_named_by_its_commit_and_its_path(slipway):
    file = slipway.write("docker/app.Dockerfile", "FROM scratch\nCOPY file /\n")
    commit = commit_context(slipway, "https://git.example.org/app.git")
    slipway("build", "-f", file, "--provenance", "--slim=h100", "-otype=oci,tar=false,dest=out", slipway.context)
    parameters = ImageIndex(slipway.folder / "out").predicates()[PROVENANCE]["buildDefinition"]["externalParameters"]
    source = {
        "uri": "https://git.example.org/app.git",
        "digest": {"gitCommit": commit},
        "path": "docker/app.Dockerfile",
    }
    assert parameters["configSource"] == source
    assert parameters["request"]["args"]["slim"] == "sm_90"
