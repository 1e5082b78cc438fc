"""`slipway bake` reads files as the buildx client does, and explains what it cannot read."""

import json
import os
import shutil

import pytest
from bake_lab import COMMANDS, PRINTED, printed_by, write_files

RECORDED = json.loads(PRINTED.read_text())
with_buildx = pytest.mark.skipif(not os.environ.get("SLIPWAY_TEST_BUILDKIT"), reason="set SLIPWAY_TEST_BUILDKIT")


def target(**attributes):
    """A file whose attributes start on line 4."""
    return json.dumps({"target": {"default": attributes}}, indent=1)


@pytest.fixture
def bake(slipway):
    """Writes files and runs `slipway bake`, on a PATH that has only the folder bin."""
    slipway.env["PATH"] = str(slipway.folder / "bin")

    def run(files, *flags, **options):
        write_files(slipway.folder, files)
        return slipway("bake", *flags, **options)

    return run


@pytest.mark.parametrize(("name", "command"), COMMANDS)
def test_prints_what_buildx_printed(program, tmp_path, name, command):
    assert printed_by([program], name, command, tmp_path) == RECORDED[f"{name}: {command}"]


@with_buildx
@pytest.mark.parametrize(("name", "command"), COMMANDS)
def test_the_installed_buildx_prints_the_same(program, tmp_path, name, command):
    assert printed_by(["docker", "buildx"], name, command, tmp_path) == printed_by([program], name, command, tmp_path)


def test_the_printed_json_is_a_bake_file(bake):
    printed = bake({"docker-bake.json": target(args={"a": "$${b}"}, output=["type=oci,dest=a"])}, "--print").stdout
    assert bake({}, "--print", "-f-", input=printed).stdout == printed


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("docker-bake.json", target(tags=["é"])), ("compose.yaml", "services:\n a:\n  build: .\n  image: é\n")],
)
def test_a_file_saved_on_windows(bake, slipway, name, text, encoding):
    (slipway.folder / name).write_text(text, encoding=encoding, newline="\r\n")
    (printed,) = json.loads(bake({}, "--print").stdout)["target"].values()
    assert printed["tags"] == ["é"]


@pytest.mark.parametrize(
    ("text", "line", "cause", "remedy"),
    [
        ('{\n"target": {},\n}', 3, "not valid JSON", "no comma after the last item"),
        ('{"variable": {"TAGS": {}},\n"target": {"default": {"target": "${TAG}"}}}', 2, 'named "TAG"', '"TAGS"?'),
        (target(tags="a"), 4, '"tags" must be a list', "write ["),
        (target(pull=True, inherits=["defualt"]), 5, 'no target is named "defualt"', 'did you mean "default"?'),
        (target(contexts={"a": "target:default"}), 4, "cycle: default -> default", "a target of its own"),
        (target(matrix={"v": ["2.8"]}, name="a-${v}"), 9, '"a-2.8" cannot be the name', "only letters"),
        (target(pull=True, output=["type=ocl,dest=a"]), 5, 'the type "ocl"', 'did you mean "oci"?'),
        (target(platforms=["linux/amd64", "linux/arm64"]), 4, "several platforms", "--set '*.platform="),
        (target(target="${upper(A)}"), 4, '"${upper(A)}" needs docker buildx', "needs no daemon"),
        (target(target="${A ? B : C}"), 4, "needs docker buildx", "needs no daemon"),
        (target(target="%{ if A }a%{ endif }"), 4, "needs docker buildx", "needs no daemon"),
        (target(tags="${target.a.tags}"), 4, "needs docker buildx", "needs no daemon"),
        ('{"variable": {"A": {\n"validation": {}}}}', 2, "needs docker buildx", "needs no daemon"),
        ("[" * 200, 1, "nested too deeply", "a bake file"),
        ("services:\n a:\n  build: [", 3, "not valid YAML", "indent with spaces"),
        ("services:\n a:\n  build:\n   contxt: .", 4, 'no key "contxt"', 'did you mean "context"?'),
        ("services:\n a:\n  build: ${WHERE:?say where}", 3, "WHERE has no value: say where", "in .env"),
        ("services:\n a:\n  build:\n   secrets: [b]", 4, "has no source", "top-level key `secrets`"),
        ("services: &all {a: *all}", 1, "nested too deeply", "an alias"),
    ],
)
def test_an_error_has_a_line_a_cause_and_a_remedy(bake, text, line, cause, remedy):
    name = "compose.yaml" if text.startswith("services") else "docker-bake.json"
    error = bake({name: text}, status=2).stderr
    assert f"{name}:{line}: error: " in error
    assert cause in error
    assert remedy in error.partition("hint: ")[2]


def test_an_error_in_dotenv_does_not_show_the_line(bake):
    error = bake({"compose.yaml": "services: {}", ".env": "A=1\nPASSWORD='hunter2\n"}, "--print", status=2).stderr
    assert ".env:2: error: " in error
    assert "hunter2" not in error


def test_likely_mistakes_are_warnings(bake):
    compose = "services:\n a:\n  build:\n   args:\n    PYTHON: 3.10\n    B: $NOT_SET\n  ports: ['${PORT:?}']"
    warnings = bake({"compose.yaml": compose, "docker-bake.json": target(tag=["a"])}, "--print").stderr
    assert "compose.yaml:5: warning: 3.10 is read as the number 3.1" in warnings
    assert "compose.yaml:6: warning: the variable NOT_SET is not set" in warnings
    assert 'docker-bake.json:4: warning: the unknown attribute "tag"' in warnings


def test_hcl_goes_to_the_client(bake, slipway):
    files = {"docker-bake.hcl": 'target "a" {}', "docker-bake.json": "{}"}
    assert "docker-bake.hcl: error: a bake file in HCL needs docker buildx" in bake(files, status=2).stderr

    # This client prints how it was called.
    printed = '{"target": {"a": {"args": {"call": "%s", "lookup_is_off": "%s"}}}}'
    script = f"""#!/bin/sh\nprintf '{printed}' "$*" "$AWS_EC2_METADATA_DISABLED"\n"""
    write_files(slipway.folder, {"bin/docker-buildx": script})
    (slipway.folder / "bin/docker-buildx").chmod(0o755)
    result = bake({}, "--print", "--push", "--set=a.network=none", "--set=a.tags=b", "a")

    call = "bake --progress=quiet --file=docker-bake.json --file=docker-bake.hcl --print"
    args = {"call": f"{call} --set=a.tags=b --set=*.push=true -- a", "lookup_is_off": "true"}
    assert json.loads(result.stdout)["target"] == {"a": {"args": args, "network": "none"}}


@with_buildx
def test_the_installed_buildx_evaluates_hcl_and_functions(bake, slipway):
    slipway.env |= {"PATH": os.environ["PATH"], "DOCKER_CONFIG": os.environ.get("DOCKER_CONFIG", "")}
    assert shutil.which("docker")
    hcl = 'variable "V" { default = "b" }\ntarget "default" { args = { a = upper(V), c = "$${d}" } }\n'
    function = target(args={"a": '${upper("b")}', "c": "$${d}"})
    for text in (hcl, function):
        printed = json.loads(bake({}, "--print", "-f-", input=text).stdout)
        assert printed["target"]["default"]["args"] == {"a": "B", "c": "$${d}"}

    assert bake({"docker-bake.hcl": hcl}, "--list=variables").stdout.splitlines()[1].split() == ["V", "b"]
    assert "docker-bake.hcl:1" in bake({"docker-bake.hcl": "target {"}, status=2).stderr
