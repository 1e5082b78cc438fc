"""`slipway bake` builds what `docker buildx bake` builds. test_bake_files.py tests how the files are read."""
# ruff: noqa: F811

import json

import pytest
from bake_lab import IMAGES, images_built_by, write_files
from harness import Image, steps
from registry_lab import lab, registries  # noqa: F401
from stack_lab import stack, stack_site  # noqa: F401


@pytest.fixture
def bake(slipway):
    """Builds all these targets. Each has the named context "base"."""

    def run(targets, *flags, **options):
        document = {"group": {"default": {"targets": list(targets)}}, "target": targets}
        write_files(slipway.folder, {"docker-bake.json": json.dumps(document)})
        base = f"--set=*.contexts.base=oci-layout://{slipway.base}:latest"
        return slipway("bake", base, "--set=*.context=context", *flags, **options)

    return run


def inline(*lines, **attributes):
    return {"dockerfile-inline": "\n".join(lines), **attributes}


def layout(name):
    return [f"type=oci,tar=false,dest={name}"]


def test_a_family_has_the_images_that_buildkit_built(slipway):
    images = images_built_by([slipway.program], slipway.base, slipway.folder / "family", slipway.env)
    assert images == json.loads(IMAGES.read_text())
    assert "foundation" not in slipway("images").stdout


def test_a_shared_step_runs_once_even_without_the_cache(bake, slipway):
    shared = ["FROM base", "RUN cat /proc/sys/kernel/random/uuid > /id"]
    bake({name: inline(*shared, f"RUN touch /{name}", output=layout(name)) for name in "ab"}, "--no-cache")
    assert Image(slipway.folder / "a").text("id") == Image(slipway.folder / "b").text("id")


def test_a_failure_leaves_the_other_targets(bake, slipway):
    targets = {
        "broken": inline("FROM base", "RUN false"),
        "child": inline("FROM parent", contexts={"parent": "target:broken"}, output=layout("child")),
        "good": inline("FROM base", "RUN echo yes > /done", output=layout("good")),
    }
    bake(targets, status=1)
    assert Image(slipway.folder / "good").text("done") == "yes\n"
    assert not (slipway.folder / "child/index.json").exists()


def test_each_target_has_its_own_secret_of_one_id(bake, slipway):
    slipway.env |= {"a": "1", "b": "22"}
    step = "RUN --mount=type=secret,id=token wc -c < /run/secrets/token > /size # "
    bake({one: inline("FROM base", step + one, secret=[f"id=token,env={one}"], output=layout(one)) for one in "ab"})
    assert [Image(slipway.folder / name).text("size") for name in "ab"] == ["1\n", "2\n"]


def test_a_push_with_metadata_and_what_only_buildkit_has(bake, slipway, lab):
    front = lab.front()
    name = f"{front.host}/{lab.repository}"
    extras = {"cache-from": ["type=gha"], "cache-to": ["type=inline"], "entitlements": ["security.insecure"]}
    targets = {
        "a": inline("FROM base", "RUN echo a > /a", tags=[f"{name}:a"], annotations=["team=ml"], **extras),
        "files": inline("FROM scratch", "COPY --from=a /a /", contexts={"a": "target:a"}, output=["files"]),
    }
    result = bake(targets, "--push", "--metadata-file=metadata.json", "--memory=1GiB", "--cpus=1")
    assert "type=gha is ignored" in result.stderr
    assert 'the target "files" is not pushed' in result.stderr

    pushed = lab.fetch(front, f"{lab.repository}:a")
    metadata = json.loads((slipway.folder / "metadata.json").read_text())
    assert (metadata["a"]["containerimage.digest"], metadata["a"]["image.name"]) == (pushed.digest, f"{name}:a")
    assert pushed.manifest["annotations"]["team"] == "ml"
    assert (slipway.folder / "files/a").read_text() == "a\n"


def test_compose_services_build_on_each_other(slipway):
    compose = f"""
        services:
          parent:
            build: {{context: parent, additional_contexts: {{base: "oci-layout://{slipway.base}:latest"}}}}
          child:
            image: child:${{TAG}}
            build:
              dockerfile: docker/child
              context: child
              args: [TAG]
              additional_contexts: [parent=service:parent]
              extra_hosts: ["peer=127.0.0.9"]
    """
    files = {
        "compose.yaml": compose,
        ".env": "TAG=7\n",
        "parent/Dockerfile": "FROM base\nRUN echo parent > /a\n",
        "child/docker/child": "FROM parent\nARG TAG\nRUN echo $TAG >> /a && grep -o '^127.0.0.9' /etc/hosts >> /a\n",
    }
    write_files(slipway.folder, files)
    slipway("bake", "child")
    assert slipway("run", "child:7", "cat", "/a").stdout == "parent\n7\n127.0.0.9\n"


def test_check_builds_nothing(bake, slipway):
    result = bake({"a": inline("FROM base", "ENV A 1 B=2", output=layout("a"))}, "--check", status=1)
    assert "LegacyKeyValueFormat" in result.stdout
    assert not (slipway.folder / "a").exists()


def test_an_error_in_a_file_is_an_event_of_json_progress(bake):
    (line,) = bake({"a": {"tags": "a"}}, "--progress=json", status=2).stderr.splitlines()
    assert json.loads(line)["event"] == "error"


def test_two_targets_cannot_write_one_archive(bake):
    error = bake({"a": {}, "b": {}}, "--set=*.output=type=oci,dest=one.tar", status=2).stderr
    assert '"a" and "b" both write to "one.tar"' in error


def test_a_stack_is_a_target_and_a_context(stack):
    stack.write("")
    targets = {
        "stack": {"context": "stack", "dockerfile": "stack.toml"},
        "default": inline("FROM scratch", "COPY --from=made /usr/share/slipway/manifest.json /", output=["out"]),
    }
    targets["default"] |= {"contexts": {"made": "target:stack"}, "context": "stack"}
    folder = stack.folder.parent
    write_files(folder, {"docker-bake.json": json.dumps({"target": targets})})
    stack.slipway("bake", cwd=folder)
    assert "python_packages" in json.loads((folder / "out/manifest.json").read_text())
    assert (stack.folder / "stack.lock").exists()


def test_each_target_writes_only_to_its_own_cache(bake, slipway):
    def target(name):
        lines = ["FROM base", "RUN echo shared >/shared", f"RUN echo {name} >/own"]
        return inline(*lines, **{"cache-to": [f"type=local,dest=cache-{name}"]})

    bake({name: target(name) for name in ("public", "private")})
    for name in ("public", "private"):
        slipway.empty_store()
        dockerfile = target(name)["dockerfile-inline"]
        built = slipway(*slipway.build_args(dockerfile, "--progress=json", "--cache-from=type=local,src=cache-public"))
        assert len(steps(built.stderr, "cached")) == {"public": 2, "private": 1}[name]


def test_a_context_cannot_be_a_target_that_is_only_linted(bake):
    targets = {"a": inline("FROM base", call="check"), "b": inline("FROM a", contexts={"a": "target:a"})}
    assert '"b" needs the image of "a"' in bake(targets, status=2).stderr


def test_targets_of_one_stack_all_reach_its_lock(stack):
    stack.write("matrix.size = { small = {}, large = { image.env.LARGE = '1' } }")
    targets = {
        name: {"context": "stack", "dockerfile": "stack.toml", "target": f"image-{name}"} for name in ("small", "large")
    }
    stack.put({"../docker-bake.json": json.dumps({"target": targets})})
    for flags in ([], ["--locked"]):
        stack.slipway("bake", *flags, "--set=*.output=type=cacheonly", *targets, cwd=stack.folder.parent)
