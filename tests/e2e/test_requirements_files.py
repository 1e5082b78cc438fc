"""Every part of a requirements file is honoured, refused or warned of. These tests lock, and build nothing."""

import json
import tomllib

import pytest
from harness import Slipway
from recipe_lab import kept_wheels
from stack_lab import ClosedIndex, Stack, pins, publish, python_project
from standin_lab import make_sdist, make_zip

TOP = 'base = { bootstrap = "bookworm" }\npython = { version = "3.11", from = "distribution" }\n'
WITH_FILE = 'image.requirements = ["r.txt"]\n'


@pytest.fixture(scope="module")
def site(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("requirements")
    slipway = Slipway(program, folder, None)
    with ClosedIndex(kept_wheels()) as index:
        (folder / "site.toml").write_text(f'[python]\nindex = "{index.url}/simple"\n')
        slipway.env |= {"SLIPWAY_CONFIG": str(folder / "site.toml"), "XDG_CACHE_HOME": str(folder / "cache")}
        yield slipway, index


@pytest.fixture
def stack(site, tmp_path):
    slipway, index = site
    return Stack(slipway, tmp_path / "stack", index, None)


def test_options_are_honoured_or_warned_of(stack):
    publish(stack, "early 1", "early 2rc1", "final 1", "final 2rc1", "both 1")
    inner = {f"sub/{name}": text for name, text in python_project("inner", "7").items()}
    stack.index.add("inner-7.tar.gz", make_sdist("top", python_project("outer") | inner), "files")
    stack.put(python_project("lib") | {"needs.txt": "--no-index\nboth\n"}, "lib")
    stack.put({
        "shared.txt": "--only-binary :none:\nboth==1\n",
        "r.txt": f"""
            --only-binary :all: --prefer-binary
            -c shared.txt
            -r shared.txt
            --pre
            --only-final final
            --prefer-binary --trusted-host 127.0.0.1 stray
            early --config-settings a=b
            final --pre
            lib==9
            {stack.index.url}/files/inner/inner-7.tar.gz#egg=inner&subdirectory=sub&md5=0
        """,
    })  # fmt: skip
    stack.write(WITH_FILE + 'components.lib = { path = "lib", run.requirements = ["needs.txt"] }', TOP)
    said = stack("lock").stderr

    assert pins(stack) == {"early": "2rc1", "final": "1", "both": "1", "inner": "7"}
    lock = tomllib.loads((stack.folder / "stack.lock").read_text())
    assert [pin.get("folder") for pin in lock["python"]["image"]["packages"] if pin["name"] == "inner"] == ["sub"]
    assert lock["components"]["pip.inner.7"]["name"] == "inner"

    expected = [
        "r.txt:2: warning: --prefer-binary",
        "r.txt:7: warning: --trusted-host",
        "r.txt:7: warning: the words that follow",
        "r.txt:8: warning: --config-settings",
        "r.txt:9: warning: --pre",
        "r.txt:11: warning: #md5",
        "needs.txt:1: warning: --no-index",
        '"lib==9" is ignored',
    ]
    assert [text for text in expected if text not in said] == []
    assert said.count("warning:") == len(expected)
    assert "warning:" not in stack("render").stderr


@pytest.mark.parametrize("line", ["-r https://files.test/r.txt", "a==1 --hash=sha512:00"])
def test_a_line_that_would_make_the_lock_wrong_is_refused(stack, line):
    stack.put({"r.txt": line})
    stack.write(WITH_FILE, TOP)
    assert "r.txt:1: error:" in stack("lock", status=2).stderr


def test_a_runaway_list_is_refused_before_any_index_is_asked(stack):
    names = [f"package{number}" for number in range(30_000)]
    stack.put({"r.txt": "\n".join(names[15_000:])})
    stack.write(f"{WITH_FILE}image.pip = {json.dumps(names[:20_000])}", TOP)
    assert "there are 30000 requirements" in stack("lock", status=2).stderr


def test_a_long_pkg_info_in_a_zip_archive_is_read_whole(stack):
    publish(stack, "last 1")
    pkg_info = "Name: lib\r\n" + "Classifier: Any\r\n" * 70_000 + "Requires-Dist: last\r\n\r\nRequires-Dist: absent\r\n"
    pyproject = '[project]\nname = "lib"\ndynamic = ["dependencies"]'
    stack.put({"lib.zip": make_zip({"lib/PKG-INFO": pkg_info, "lib/pyproject.toml": pyproject})})
    stack.write('components.lib.archive = "lib.zip"', TOP)
    stack("lock")
    assert pins(stack) == {"last": "1"}


def test_a_lock_of_the_first_release_is_kept_with_a_warning(stack, request):
    stack.put(json.loads((request.config.rootpath / "tests/releases/0.1.0/lock.json").read_text()))
    image = tomllib.loads((stack.folder / "stack.lock").read_text())["python"]["image"]
    said = stack("lock").stderr
    assert "left out parts of its requirements files" in said
    assert tomllib.loads((stack.folder / "stack.lock").read_text())["python"]["image"] == image


def test_two_stacks_are_not_locked_at_once(stack):
    stack.write("", TOP)
    for flags in ([], ["--update"]):
        assert "one stack is locked at a time" in stack("lock", *flags, stack.folder, status=2).stderr
    assert not (stack.folder / "stack.lock").exists()


def test_the_audit_reads_no_headers_from_a_description_after_crlf(slipway):
    metadata = "Name: lib\r\nVersion: 1\r\nRequires-Dist: header\r\n\r\nRequires-Dist: prose\r\n"
    slipway.write("lib/python3.12/site-packages/lib-1.dist-info/METADATA", metadata)
    slipway.write("lib/python3.12/site-packages/lib-1.dist-info/RECORD")
    report = slipway("audit", slipway.context, status=None).stdout
    assert "header" in report
    assert "prose" not in report
