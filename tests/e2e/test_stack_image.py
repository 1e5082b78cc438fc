"""What [image], its variants and the top of a stack put in an image."""

import json
import os
import re
import subprocess

import pytest
from attestation_lab import PROVENANCE, ImageIndex
from harness import Image, sha256, tool
from site_lab import Server, make_apt_repository
from stack_lab import python_project

AWKWARD = "a \"b\" 'c' $HOME ${X:-y} `id` \\ <<EOF # \\"


def image_of(stack, *flags):
    layout = stack.folder.with_name(f"layout{len(list(stack.folder.parent.iterdir()))}")
    stack.build(f"--output=type=oci,tar=false,compression=uncompressed,dest={layout}", *flags)
    return Image(layout)


def test_text_stays_text(stack):
    stack.put({f"{AWKWARD}*": "odd", "plain": "plain"})
    stack.index.add("blob-1.bin", b"fetched", "files")
    text = json.dumps(AWKWARD)
    stack.write(f"""
        [components.args]
        path = "."
        options = [{text}, ""]
        env = {{ GIVEN = {text} }}
        build = '''printf '%s|' "$GIVEN" "$@" >"$OUT/files/args"
        cat >/dev/null <<END
        END'''
        [image]
        env = {{ ODD = {text}, NUMBER = 1.10 }}
        prepend = {{ PATH = "/first $x", LD_LIBRARY_PATH = "/only" }}
        append = {{ ODD = "--more" }}
        labels = {{ {text} = {text}, org.example.dotted = "yes" }}
        files = [
          {{ from = {json.dumps(AWKWARD + "*")}, to = {json.dumps("/" + AWKWARD)} }},
          {{ text = "#!/bin/sh\\nEND\\necho $0\\n", to = "/bin/$hello", mode = "755" }},
          {{ url = "{stack.index.url}/files/blob/blob-1.bin", to = "/srv/", owner = "7:8" }},
        ]
        ports = [80, "53/udp"]
        user = 1001
        workdir = "/work $dir"
        entrypoint = ["echo", {text}]
        cmd = ["a\\nb"]
        run = ['echo "$NUMBER" >/ran']
        dockerfile = ["STOPSIGNAL SIGINT"]
    """)
    config = image_of(stack).config["config"]
    env = dict(one.split("=", 1) for one in config["Env"])
    assert (env["ODD"], env["LD_LIBRARY_PATH"]) == (f"{AWKWARD} --more", "/only")
    assert env["PATH"].startswith("/first $x:/opt/python/bin:")
    assert (config["Labels"][AWKWARD], config["Labels"]["org.example.dotted"]) == (AWKWARD, "yes")
    assert config["Labels"]["org.opencontainers.image.base.digest"] == stack.manifest()["base"]["digest"]
    assert (config["User"], config["WorkingDir"], config["StopSignal"]) == ("1001", "/work $dir", "SIGINT")
    assert (config["Entrypoint"], config["Cmd"], sorted(config["ExposedPorts"])) == (
        ["echo", AWKWARD],
        ["a\nb"],
        ["53/udp", "80/tcp"],
    )
    files = ["/args", f"/{AWKWARD}", "/bin/$hello", "/srv/blob-1.bin", "/ran"]
    found = json.loads(stack.python(f"import json; print(json.dumps([open(one).read() for one in {files!r}]))"))
    assert found == [f"{AWKWARD}|{AWKWARD}||", "odd", "#!/bin/sh\nEND\necho $0\n", "fetched", "1.10\n"]


def test_requirement_files_a_pylock_and_variants(stack):
    for name in ("listed", "nested", "pinned", "bench"):
        for version in ("1", "2"):
            stack.index.publish(name, version)
    stack.index.publish("elsewhere", "1+local", ["pinned>=2"], index="other")
    packages = [("pinned", "1", "simple"), ("elsewhere", "1+local", "other")]
    pylock = 'lock-version = "1.0"\n'
    for name, version, index in packages:
        file = f"{name}-{version}-py3-none-any.whl"
        digest = sha256(stack.index.files[index, name][file])[7:]
        pylock += f'[[packages]]\nname = "{name}"\nversion = "{version}"\n'
        pylock += (
            f'wheels = [{{ url = "{stack.index.url}/{index}/{name}/{file}", hashes = {{ sha256 = "{digest}" }} }}]\n'
        )
    stack.put(
        {
            "r.txt": "# mine\r\nlisted \\\r\n <2 # why\r\n-r more/r.txt".encode("utf-16"),
            "more/r.txt": "nested\n-c c.txt",
        }
    )
    stack.put({"more/c.txt": "nested==1", "pylock.toml": pylock})
    stack.put(python_project("tool"), "tool")
    stack.write("""
        [components]
        tool = { path = "tool" }
        absent = { path = "absent" }
        [image]
        requirements = ["r.txt"]
        pylock = "pylock.toml"
        relax = { elsewhere = ["pinned"] }
        without = ["tool", "absent"]
        [variants.bench]
        with = ["tool"]
        pip = ["bench"]
        [variants.kit]
        extends = "bench"
        install = false
        [variants.other]
        with = ["absent"]
    """)

    def versions(*flags):
        stack.build(*flags)
        return {
            name: version
            for name, version in stack.manifest()["python_packages"].items()
            if len(version) < 4 or "+" in version
        }

    common = {"listed": "1", "nested": "1", "pinned": "1", "elsewhere": "1+local"}
    assert versions("--provenance") == common

    # The provenance has the base image and the pins of this image, but not the pins of a variant.
    layout = stack.folder.with_name("attested")
    stack.slipway("export", stack.name, f"--output=type=oci,tar=false,dest={layout}")
    dependencies = ImageIndex(layout).predicates()[PROVENANCE]["buildDefinition"]["resolvedDependencies"]
    digests = {one["uri"].partition("?")[0]: one["digest"] for one in dependencies if "digest" in one}
    wheel = stack.index.files["simple", "listed"]["listed-1-py3-none-any.whl"]
    assert digests["pkg:pypi/listed@1"] == {"sha256": sha256(wheel)[7:]}
    assert any(uri.startswith("pkg:docker/builder") for uri in digests)
    assert "bench" not in json.dumps(dependencies)

    assert versions("--target=bench") == common | {"bench": "2", "tool": "1.0"}
    assert versions("--target=kit") == {}
    assert (
        stack.shell("cd /opt/wheels; pip install -q --no-index --no-deps *.whl; grep -c bench== requirements.txt")
        == "1"
    )
    assert "not found" in stack.fail("--target=other", status=2)
    assert 'did you mean "bench"' in stack.fail("--target=bnech", status=2)


def test_writable_folders_cost_no_second_copy(stack):
    stack.index.publish("big", "1", code=f"DATA = '{os.urandom(100_000).hex()}'\n")
    stack.put({"notes": "mine"})
    stack.write("""
        [image]
        pip = ["big"]
        files = { notes = "/data/notes" }
        writable = ["/opt/python", "/data"]
        user = "1001"
        run = ["echo made >/data/made"]
    """)
    image = image_of(stack)
    names = [name for index in range(1, len(image.manifest["layers"])) for name in image.layer(index)]
    assert sum(name.endswith("/big.py") for name in names) == 1
    stack.shell("echo >>/data/notes; echo >>/data/made; cd /opt/python/lib/*/site-packages; echo >>big.py; mkdir new")


def test_a_repository_with_its_key(stack, tmp_path):
    make_apt_repository(tmp_path / "apt", tmp_path / "deb")
    gpg = ["gpg", "--homedir", tmp_path, "--batch", "--pinentry-mode=loopback", "--passphrase="]
    try:
        for name in ("right", "wrong"):
            tool(*gpg, "--quick-generate-key", name, "ed25519")
            (tmp_path / f"apt/{name}.key").write_text(tool(*gpg, "--armor", "--export", name))
        tool(*gpg, "-u", "right", "--clearsign", "-o", tmp_path / "apt/InRelease", tmp_path / "apt/Release")
    finally:
        tool("gpgconf", "--homedir", tmp_path, "--kill", "all")
    server = Server(tmp_path / "apt")
    text = '[[repositories]]\napt = "{0} ./"\nkey = "{0}/{1}.key"\n[image]\npackages = ["greeting"]\n'
    stack.write(text.format(server.url, "wrong"), 'base = "runtime"\n')
    assert "NO_PUBKEY" in stack.fail()
    stack.write(text.format(server.url, "right"), 'base = "runtime"\n')
    stack.build()
    server.stop()
    assert stack.shell("cat /usr/share/greeting; ls /var/lib/apt/lists | grep -c 127 || true") == "hello\n0"


@pytest.mark.parametrize("locked", [True, False])
def test_the_rendered_dockerfile_gives_the_same_packages(stack, tmp_path, locked):
    """With SLIPWAY_TEST_BUILDKIT set, also under `docker buildx`."""
    stack.index.publish("needed", "1")
    repository = stack.git.create("core")
    repository.commit(python_project("core", requires=["needed"]))
    stack.put(python_project("above", setup="import core"), "above")
    stack.write(f"""
        [components]
        core = {{ git = "{repository.url}" }}
        above = {{ path = "above", against = ["core"] }}
    """)
    stack.build()
    expected = stack.manifest()
    if not locked:
        (stack.folder / "stack.lock").unlink()
    text = stack("render").stdout
    assert ("not locked" in text) != locked
    (tmp_path / "Dockerfile").write_text(text)
    stack.slipway(
        "build", "-f", tmp_path / "Dockerfile", "-t", stack.name, "-otype=image,compression=uncompressed", stack.folder
    )
    assert stack.manifest()["python_packages"] == expected["python_packages"]
    if not locked or not os.environ.get("SLIPWAY_TEST_BUILDKIT"):
        return
    stack.slipway("export", "builder", f"-otype=oci,tar=false,dest={tmp_path}/base")
    index = f"{stack.index.url}/simple"
    base = re.search(r"FROM (builder\S+)", text)[1]
    (tmp_path / "Site").write_text(f"FROM base\nENV PIP_INDEX_URL={index} UV_INDEX_URL={index}\n")
    buildx = ["docker", "buildx", "build", "--network=host"]
    tool(
        *buildx,
        "-f",
        tmp_path / "Site",
        f"--build-context=base=oci-layout://{tmp_path}/base:latest",
        f"-otype=oci,tar=false,dest={tmp_path}/site",
        stack.folder,
    )
    with (tmp_path / "root.tar").open("wb") as out:
        flags = [f"--build-context={base}=oci-layout://{tmp_path}/site:latest", "-otype=tar"]
        subprocess.run([*buildx, "-f", tmp_path / "Dockerfile", *flags, stack.folder], stdout=out, check=True)
    assert json.loads(tool("tar", "-xOf", tmp_path / "root.tar", "usr/share/slipway/manifest.json")) == expected
