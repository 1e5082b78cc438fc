"""Pulling and pushing when all goes well. skopeo fills the registry, and reads back what Slipway sent."""
# ruff: noqa: F811

import json
import shutil

import pytest
from harness import MEDIA, Image, entry, sha256, write_layout
from registry_lab import answer, lab, registries  # noqa: F401


def greeting(lab, text):
    return write_layout(lab.slipway.folder / text, [[entry("greeting", text.encode())]])


def digest_of(layout):
    return Image(layout).digest


def first_layer(layout):
    return Image(layout).manifest["layers"][0]["digest"]


def exported(slipway, name, *flags):
    shutil.rmtree(slipway.folder / "files", ignore_errors=True)
    slipway("export", name, "-o", "files", *flags)
    return (slipway.folder / "files/greeting").read_text()


@pytest.mark.parametrize(("kind", "scheme"), [("token", "https"), ("basic", "https"), ("open", "http")])
def test_push_and_pull(lab, slipway, kind, scheme):
    front = lab.front(kind, scheme)
    layout = greeting(lab, "hello")
    name = f"{front.host}/{lab.repository}:1"
    assert slipway("push", f"oci:{layout}", name).stdout.strip() == digest_of(layout)
    assert front.log[-1].line == f"PUT /v2/{lab.repository}/manifests/1"
    assert lab.fetch(front, f"{lab.repository}:1").digest == digest_of(layout)

    assert slipway("pull", name).stdout.strip() == digest_of(layout)
    front.log.clear()
    assert exported(slipway, name) == "hello"
    assert front.log == []
    slipway("push", name)
    assert front.seen("uploads") == []
    assert len({request.port for request in front.log}) < len(front.log)


@pytest.mark.parametrize("flag", ["--format=v2s2", "--dest-compress-format=zstd"])
def test_other_formats(lab, slipway, flag):
    front = lab.front("open")
    name = lab.seed(front, greeting(lab, lab.repository), lab.repository, flag)
    assert exported(slipway, name) == lab.repository
    slipway("export", name, "-o", "type=oci,tar=false,dest=out,oci-mediatypes=true")
    types = [layer["mediaType"] for layer in Image(slipway.folder / "out").manifest["layers"]]
    assert types == [MEDIA + ("layer.v1.tar+zstd" if "zstd" in flag else "layer.v1.tar+gzip")]


@pytest.mark.parametrize(
    ("key", "layer_type"),
    [
        ("compression=zstd", MEDIA + "layer.v1.tar+zstd"),
        ("oci-mediatypes=false", "application/vnd.docker.image.rootfs.diff.tar.gzip"),
    ],
)
def test_other_formats_are_pushed(lab, slipway, key, layer_type):
    front = lab.front("open")
    slipway.write("greeting", "hello")
    output = f"--output=type=registry,name={front.host}/{lab.repository},{key}"
    slipway(*slipway.build_args("FROM scratch\nCOPY greeting /\n", output))
    source = f"docker://{front.backend}/{lab.repository}"
    manifest = json.loads(lab.skopeo("inspect", "--raw", f"--cert-dir={lab.keys}/trusted", source))
    assert [layer["mediaType"] for layer in manifest["layers"]] == [layer_type]
    assert first_layer(lab.fetch(front, lab.repository).layout) == manifest["layers"][0]["digest"]


def two_platforms(lab):
    """A layout with an index. Each image's greeting is its architecture."""
    layout = lab.slipway.folder / "both"

    def put(kind, document):
        data = json.dumps(document).encode()
        (layout / "blobs" / sha256(data).replace(":", "/")).write_bytes(data)
        return {"mediaType": MEDIA + kind, "digest": sha256(data), "size": len(data)}

    entries = []
    for architecture in ("s390x", "riscv64"):
        image = Image(greeting(lab, architecture))
        shutil.copytree(image.layout, layout, dirs_exist_ok=True)
        config = put("config.v1+json", image.config | {"architecture": architecture})
        platform = {"os": "linux", "architecture": architecture}
        entries.append(put("manifest.v1+json", image.manifest | {"config": config}) | {"platform": platform})
    top = put("index.v1+json", {"schemaVersion": 2, "mediaType": MEDIA + "index.v1+json", "manifests": entries})
    top["annotations"] = image.descriptor["annotations"]
    (layout / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [top]}))
    return layout


@pytest.mark.parametrize("form", ["oci", "v2s2"])
def test_an_index_serves_each_platform_and_then_offline(lab, slipway, form):
    front = lab.front("open")
    written = slipway.folder / "digest"
    name = lab.seed(front, two_platforms(lab), lab.repository, "--all", f"--format={form}", f"--digestfile={written}")
    digest = written.read_text()
    assert "riscv64" in slipway("pull", name, status=2).stderr
    for _ in ("online", "offline"):
        front.log.clear()
        for architecture in ("s390x", "riscv64"):
            for version in (name, f"{name}@{digest}"):
                assert exported(slipway, version, f"--platform=linux/{architecture}") == architecture
    assert front.log == []


def test_a_base_is_fetched_only_when_needed(lab, slipway, busybox):
    front = lab.front()
    base = lab.seed(front, busybox, f"{lab.repository}/base")
    downloads = f"GET .*{first_layer(busybox)}"
    app = f"{front.host}/{lab.repository}/app:1"
    slipway(*slipway.build_args(f"FROM {base}\nENV A=1\n", "-t", app, "--push"))
    assert front.seen(downloads) == []
    assert len(front.seen("POST .*mount=")) == 1
    assert "A=1" in lab.fetch(front, f"{lab.repository}/app:1").config["config"]["Env"]

    # The tag moves on, and the store forgets it: the layer still comes, by its digest.
    lab.seed(front, greeting(lab, "other"), f"{lab.repository}/base")
    slipway("rm", base)
    assert slipway("run", app, "sh", "-c", "echo $A").stdout == "1\n"
    slipway("export", app, "-o", "type=oci,tar=false,dest=out")
    assert Image(slipway.folder / "out").text("etc/passwd").startswith("root:")
    assert sum("Authorization" in seen.headers for seen in front.seen(downloads)) == 1  # the other got the challenge


def test_a_layout_gets_the_layers_that_no_step_needed(lab, slipway):
    name = lab.seed(lab.front(), greeting(lab, "hello"), lab.repository)
    assert slipway.build(f"FROM {name}\nLABEL a=b\n").text("greeting") == "hello"


def test_the_store_comes_first_unless_pull_is_given(lab, slipway, busybox):
    front = lab.front()
    base = lab.seed(front, busybox, f"{lab.repository}/base")
    data = lab.seed(front, greeting(lab, "old"), f"{lab.repository}/data")
    dockerfile = f"FROM {base}\nCOPY --from={data} /greeting /a\nCOPY --from=named /greeting /b\nRUN cat /a /b >/c\n"
    named = f"--build-context=named=docker-image://{data}"
    assert slipway.build(dockerfile, named).text("c") == "oldold"
    assert len(front.seen(f"GET .*{first_layer(busybox)}")) == 1
    lab.seed(front, greeting(lab, "new"), f"{lab.repository}/data")
    front.log.clear()
    assert slipway.build(dockerfile, named).text("c") == "oldold"
    assert front.log == []
    assert slipway.build(dockerfile, named, "--pull").text("c") == "newnew"
    assert front.seen("GET .*/base/") == []


def test_a_copy_between_registries_and_an_import(lab, slipway):
    source, target = lab.front("token"), lab.front("basic")
    layout = greeting(lab, "hello")
    name = lab.seed(source, layout, lab.repository)
    slipway("push", name, f"{target.host}/{lab.repository}")
    assert lab.fetch(target, lab.repository).digest == digest_of(layout)
    slipway("import", name, "local")
    source.log.clear()
    assert exported(slipway, "local") == "hello"
    assert source.log == []


def test_outputs_that_push(lab, slipway):
    front = lab.front()
    name = f"{front.host}/{lab.repository}"
    slipway.write("greeting", "hello")
    outputs = [
        f'--output=type=registry,"name={name}:a,{name}:b"',
        f"--output=type=image,name={name}/bare,push=true,push-by-digest=true,name-canonical=true",
    ]
    slipway(*slipway.build_args("FROM scratch\nCOPY greeting /\n", *outputs, "--metadata-file=facts"))
    digest = json.loads((slipway.folder / "facts").read_text())["containerimage.digest"]
    for version in (":a", ":b", f"/bare@{digest}"):
        assert lab.fetch(front, lab.repository + version).digest == digest
    assert "404" in slipway("pull", f"{name}/bare", status=2).stderr
    slipway("export", f"{name}:a", "-o", f"type=registry,name={name}:c")
    assert lab.fetch(front, f"{lab.repository}:c").text("greeting") == "hello"


def test_a_push_that_cannot_work_is_refused_before_any_step(lab, slipway):
    front = lab.front()
    stranger = lab.front(logged_in=False)
    for flags, status, word in [
        (["--push"], 2, "needs a name"),
        ([f"-o=type=registry,name={front.host}/a:1,push-by-digest=true"], 2, "leave the tag out"),
        (["--push", "-t", f"{front.host}/readonly/a"], 3, "rights"),
        (["--push", "-t", f"{stranger.host}/a"], 3, f"slipway login {stranger.host}"),
    ]:
        message = slipway.fail("FROM base\nRUN echo step\n", *flags, status=status)
        assert word in message
        assert "RUN" not in message


def test_a_failed_push_keeps_the_image(lab, slipway):
    front = lab.front()
    name = f"{front.host}/{lab.repository}:1"
    front.on("PUT .*manifests", answer(403, b'{"errors":[{"code":"DENIED","message":"over \\u001b[2Jquota"}]}'))
    message = slipway.fail("FROM base\nRUN echo made >/made\n", "--push", "-t", name, status=3)
    assert "quota" in message
    assert "\x1b" not in message
    assert f"slipway push {name}" in message
    slipway("push", name)
    assert lab.fetch(front, f"{lab.repository}:1").text("made") == "made\n"


def test_names_that_lead_nowhere(lab, slipway):
    front = lab.front()
    name = f"{front.host}/{lab.repository}:absent"
    message = slipway.fail(f"\n# a comment\nFROM {name}\n", status=2)
    assert "Dockerfile:2" in message
    assert "manifest unknown" in message
    assert "no image named" in slipway("push", name, status=2).stderr
    assert "destination" in slipway("push", f"oci:{slipway.base}", status=2).stderr
    assert "no image named" in slipway("run", "sha256:" + "0" * 64, status=2).stderr


def test_mirrors_come_first_and_get_no_credentials(lab, slipway):
    origin = lab.front("basic")
    guarded, mirror = lab.front("token", logged_in=False), lab.front("open", "http", logged_in=False)
    guarded.on("", answer(401, headers={"WWW-Authenticate": 'Basic realm="mirror"'}), times=99)
    lab.settings(f'[registry."{origin.host}"]\nmirrors = ["https://{guarded.host}", "http://{mirror.host}"]\n')
    lab.seed(mirror, greeting(lab, "mirrored"), f"{lab.repository}:a")
    assert exported(slipway, f"{origin.host}/{lab.repository}:a") == "mirrored"
    assert origin.log == []
    assert exported(slipway, lab.seed(origin, greeting(lab, "original"), f"{lab.repository}:b")) == "original"
    slipway("push", f"{origin.host}/{lab.repository}:a")
    assert lab.fetch(origin, f"{lab.repository}:a").text("greeting") == "mirrored"
    assert guarded.log
    assert all(seen.line.startswith("GET") and "Authorization" not in seen.headers for seen in guarded.log + mirror.log)


def test_plain_http_through_the_sites_proxy(lab, slipway):
    proxy = lab.front("open", "http")
    lab.seed(proxy, greeting(lab, "hello"), lab.repository)
    lab.settings(f'[proxy]\nall = "http://{proxy.host}"\n[registry."registry.test"]\nplain_http = true\n')
    assert exported(slipway, f"registry.test/{lab.repository}") == "hello"
    assert all(" http://registry.test/v2/" in seen.line for seen in proxy.log)


def test_an_unknown_authority(lab, slipway):
    front = lab.front("basic")
    name = f"{front.host}/{lab.repository}"
    (slipway.folder / "site.toml").write_text("")
    layout = greeting(lab, "hello")
    assert "ca_certificates" in slipway("push", f"oci:{layout}", name, status=3).stderr
    assert front.log == []
    slipway("export", f"oci:{layout}", "-o", f"type=registry,name={name},registry.insecure=true")
    assert lab.fetch(front, lab.repository).digest == digest_of(layout)
