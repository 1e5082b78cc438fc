"""The JSON schemas for editors say what the program reads."""

import json
import re
import tomllib

import pytest
from jsonschema import Draft7Validator
from standin_lab import REPOSITORY

SCHEMAS = {kind: json.loads((REPOSITORY / f"schemas/{kind}.schema.json").read_text()) for kind in ("stack", "recipe")}
TOP = {"base": {"bootstrap": "bookworm"}, "gpus": ["h100"]}


def inline(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {inline(one)}" for key, one in value.items()) + "}"
    return f"[{', '.join(map(inline, value))}]" if isinstance(value, list) else json.dumps(value)


def render(slipway, kind, table, status):
    """Gives the program a file with this table, and returns its message and the faults that the schema finds."""
    if kind == "recipe":
        source = {"wheel": "1"} if "prebuilt" in table else {"path": "a"}
        stack = {"gpus": ["mi300x" if "rocm" in table else "h100"], "components": {"a": source}}
        files = {"stack.toml": TOP | stack, "recipes/a/recipe.toml": table}
    else:
        files = {"stack.toml": (table := TOP | table)}
    for name, keys in files.items():
        slipway.write(name, "".join(f"{key} = {inline(value)}\n" for key, value in keys.items()))
    return slipway("render", "context", status=status).stderr, faults_of(kind, table)


def faults_of(kind, table):
    return [f"{one.json_path}: {one.message}" for one in Draft7Validator(SCHEMAS[kind]).iter_errors(table)]


def resolved(kind, node):
    if "$ref" not in node:
        return node
    target = SCHEMAS[kind]
    for key in node["$ref"].split("/")[1:]:
        target = target[key]
    return target


def tables_of(kind, node):
    """Each table that takes only some keys: its properties, and a value of `node` with a stray key in that table."""
    node = resolved(kind, node)
    if node.get("additionalProperties") is False:
        yield node["properties"], {"0123456789": 1}
    for other in node.get("allOf", []) + node.get("anyOf", []):
        yield from tables_of(kind, other)
    if "items" in node:
        yield from ((keys, [value]) for keys, value in tables_of(kind, node["items"]))
    for key, child in [*node.get("properties", {}).items(), ("a", node.get("additionalProperties") or {})]:
        if child:
            yield from ((keys, {key: value}) for keys, value in tables_of(kind, child))


@pytest.mark.parametrize("kind", SCHEMAS)
def test_the_schema_and_the_program_have_the_same_keys(slipway, kind):
    Draft7Validator.check_schema(SCHEMAS[kind])
    tables = list(tables_of(kind, SCHEMAS[kind]))
    assert len(tables) > 10
    for keys, table in tables:
        if "toolkit" in table:  # from wheels, its lists have no tables
            table["toolkit"]["from"] = "packages"
        message, faults = render(slipway, kind, table, status=2)
        assert "the keys here are" in message, table
        assert set(re.search("the keys here are (.*)", message)[1].split(", ")) == set(keys), table
        assert faults
        assert [key for key in keys if not re.fullmatch(".+", resolved(kind, keys[key])["description"])] == []


def test_a_recipe_takes_the_keys_of_a_component():
    stack, recipe = (SCHEMAS[kind]["definitions"] for kind in ("stack", "recipe"))
    assert recipe["layer"]["properties"].items() <= stack["component"]["properties"].items()
    assert [name for name in recipe if name != "layer" and recipe[name] != stack[name]] == []


@pytest.mark.parametrize("pattern", ["presets/*/stack.toml", "examples/*/stack.toml", "recipes/*/recipe.toml"])
def test_the_files_that_ship_are_valid(pattern):
    faults = {path: faults_of(path.stem, tomllib.loads(path.read_text())) for path in REPOSITORY.glob(pattern)}
    assert faults
    assert {path: found for path, found in faults.items() if found} == {}


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("stack", "schema = 2"),
        ("stack", "base = 12"),
        ("stack", "base = {}"),
        ("stack", 'python = "latest"'),
        ("stack", 'python = { from = "base" }'),
        ("stack", 'toolkit = { cuda = "13.0", from = "conda" }'),
        ("stack", 'repositories = { dnf = "http://127.0.0.1/rpm", trusted = true }'),
        ("stack", 'components.a = "1.0"'),
        ("stack", 'components."a b" = { path = "a" }'),
        ("stack", 'components.a = { path = "a", editable = "yes" }'),
        ("stack", 'components.a = { archive = "a.tgz", sha256 = "abc" }'),
        ("stack", 'components.a = { wheel = "1", index = "wheels" }'),
        ("stack", 'image.entrypoint = "python3"'),
        ("stack", 'image.workdir = "app"'),
        ("stack", 'image.env = { "A-B" = "1" }'),
        ("stack", 'image.files = [{ from = "a" }]'),
        ("stack", "variants.Big = {}"),
        ("stack", 'matrix.gpu = ["h100"]'),
        ("stack", 'matrix.gpu.hopper = "h100"'),
        ("recipe", "schema = 2"),
        ("recipe", "job_memory = 4"),
        ("recipe", 'build = ["make"]'),
        ("recipe", 'patches = [{ paths = ["src"] }]'),
        ("recipe", 'cuda.env = ["A=1"]'),
    ],
)
def test_both_refuse(slipway, kind, text):
    assert render(slipway, kind, tomllib.loads(text), status=2)[1]


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("stack", "python = 3.12\ngpus = 9.0\nglibc = 2.36\ntoolkit.cuda = 13.0"),
        ("stack", 'components.a = { wheel = 1.5, extras = "x", run = "less" }\nimage.without = "a"'),
        ("stack", 'image = { user = 1001, ports = [80], run = "true", cmd = ["sleep", 1], labels.a.b = true }'),
        ("stack", 'image.files = [{ text = "x", to = "/x", mode = 755, owner = 0 }]'),
        ("recipe", 'patches = "fix.patch"\nenv = { A = 1, B = true }\ncuda = { targets = "SM_9*", prefer = "sm_90a" }'),
    ],
)
def test_both_take_short_forms(slipway, kind, text):
    assert render(slipway, kind, tomllib.loads(text), status=0)[1] == []
