"""Where a component comes from, and the projects that need no recipe."""

import gzip
import json
import os
import re

from debian_lab import debian_with_cargo
from git_lab import SshServer
from harness import entry, make_tar, sha256
from stack_lab import PYTHON, python_project
from standin_lab import REPOSITORY, make_zip

PATCH = "--- a/{0}.py\n+++ b/{0}.py\n@@ -1 +1 @@\n-VERSION = '1.0'\n+VERSION = 'patched'\n"
MAIN = "#include <stdio.h>\nint main(void) { puts(GREETING); return 0; }\n"


def packed(top, files):
    return gzip.compress(make_tar(entry(f"{top}/{name}", text.encode()) for name, text in files.items()), mtime=0)


def test_git_with_submodules_sparse_paths_and_part_of_a_commit(stack):
    inner, outer = stack.git.create("inner"), stack.git.create("outer")
    check = """
        import os
        assert os.path.exists("third/data") and not os.path.exists("../heavy")
        assert os.popen("git describe --tags").read() == "v1\\n"
    """
    outer.commit({f"py/{name}": text for name, text in python_project("lib", setup=check).items()} | {"heavy/f": ""})
    commit = outer.add_submodule("py/third", "../inner.git", inner.commit({"data": ""}))
    outer.git("tag", "v1")
    fix = outer.commit({"py/lib.py": "VERSION = 'fixed'\n", "py/setup.py": "raise SystemExit(1)\n"})
    stack.write(f"""
        [components.lib]
        git = "{outer.url}"
        ref = "v1"
        sparse = ["py"]
        folder = "py"
        patches = [{{ commit = "{fix[:8]}", paths = ["py/lib*"] }}]
    """)
    stack.build()
    assert stack.python("import lib; print(lib.VERSION)") == "fixed"
    (described,) = stack.manifest()["components"]
    assert (described["commit"], described["patches"][0]["commit"]) == (commit, fix)
    assert stack.shell("ls /opt") == "python"


def test_sdists_archives_and_local_folders_with_patches(stack, tmp_path):
    stack.index.publish("needed", "2.0")
    info = {"PKG-INFO": "Metadata-Version: 2.1\nName: one\nVersion: 1.0\n"}
    stack.index.add("one-1.0.tar.gz", packed("one-1.0", python_project("one", requires=["needed"]) | info))
    archive = packed("top", python_project("two"))
    stack.index.add("two-1.0.tar.gz", archive, "files")
    stack.put(
        {"my fix,$1.patch": PATCH.format("one").replace("\n", "\r\n").encode(), "three.patch": PATCH.format("three")}
    )
    stack.put(python_project("three"), "../outside")
    # As macOS makes a zip archive.
    zipped = {f"top/{name}": text for name, text in python_project("four").items()} | {"__MACOSX/._top": ""}
    stack.put({"four.zip": make_zip(zipped)})
    local = stack.git.create("five")
    local.commit(python_project("five"))
    stack.write(f"""
        [components]
        one = {{ sdist = "1.0", patches = ["my fix,$1.patch"] }}
        two = {{ archive = "{stack.index.url}/files/two/two-1.0.tar.gz", sha256 = "{sha256(archive)}" }}
        three = {{ path = "../outside", patches = ["three.patch"], editable = true }}
        four = {{ archive = "four.zip" }}
        five = {{ git = "{local.folder}" }}
    """)
    stack.build()
    names = "one, two, three, four, five, needed"
    assert stack.python(f"import {names}; print(*(m.VERSION for m in [{names}]))") == "patched 1.0 patched 1.0 1.0 2.0"
    assert stack.python("import three; print(three.__file__)") == "/opt/src/three/three.py"
    stack("build", "--target=wheels", f"--output=type=local,dest={tmp_path}/wheels")
    assert sorted(name.split("-")[0] for name in os.listdir(tmp_path / "wheels")) == [
        "five",
        "four",
        "one",
        "three",
        "two",
    ]

    stack.put({"three.patch": PATCH.format("absent")})
    message = stack.fail()
    assert "the patch three.patch does not apply" in message
    assert "stack.toml:8" in message


def test_a_private_repository_with_large_files(stack, tmp_path):
    data = stack.git.create("data")
    data.git("lfs", "install", "--local")
    data.git("lfs", "track", "*.csv")
    data.git("add", ".gitattributes")
    data.commit({"tuned.csv": "1,2,3\n"})
    private = stack.git.create("private")
    private.commit(python_project("secret"))
    with SshServer(tmp_path / "ssh") as server:
        hosts = tmp_path / "known_hosts"
        hosts.write_text(server.known_hosts)
        stack.write(f"""
            [components]
            secret = {{ git = "ssh://root@127.0.0.1:{server.port}{private.folder}" }}
            tuned = {{ git = "{data.folder}", lfs = true, build = 'install -D tuned.csv "$OUT/files/tuned.csv"' }}
        """)
        stack.slipway.env["GIT_SSH_COMMAND"] = f"ssh -F /dev/null -o BatchMode=yes -o UserKnownHostsFile={hosts}"
        stack.build(f"--ssh=default={server.key}", f"--secret=id=known_hosts,src={hosts}")
    assert stack.python("import secret; print(open('/tuned.csv').read())") == "1,2,3"


def test_ordinary_projects_run_on_a_base_without_compilers(stack):
    stack.put({
        "c/main.c": '#include <yaml.h>\nint main(void) { printf("%s %d\\n", GREETING, !!yaml_get_version_string()); }',
        "c/CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.20)
            project(c C)
            add_executable(by-cmake main.c)
            target_link_libraries(by-cmake yaml)
            target_compile_definitions(by-cmake PRIVATE "GREETING=\\"${GREETING}\\"")
            install(TARGETS by-cmake)
        """,
        "auto/main.c": MAIN,
        "auto/configure.ac": "AC_INIT([a], [1])\nAM_INIT_AUTOMAKE([foreign])\n"
        "AC_PROG_CC\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
        "auto/Makefile.am": "bin_PROGRAMS = autotool\nautotool_SOURCES = main.c\n",
        "rust/Cargo.toml": '[package]\nname = "by-cargo"\nversion = "0.1.0"\n',
        # Stale only in the version of its own crate.
        "rust/Cargo.lock": 'version = 3\n\n[[package]]\nname = "by-cargo"\nversion = "0.1.0-dev0"\n',
        "rust/src/main.rs": 'fn main() { println!("rust {}", 6 * 7); }',
    })  # fmt: skip
    with_cargo = debian_with_cargo(stack.slipway.program)
    stack.write(
        r"""
        [components]
        c = { path = "c", options = ["-DGREETING=it is"] }
        auto = { path = "auto", env = { CPPFLAGS = '-DGREETING=\"auto\"' } }
        rust = { path = "rust", tools = ["cargo"] }
        """,
        top=f'base = "oci:{with_cargo}"\nruntime_base = "runtime"\n',
    )
    stack.build()
    assert stack.shell("by-cmake; autotool; by-cargo").splitlines() == ["it is 1", "auto", "rust 42"]
    assert stack.shell("for name in cc make cargo uv git; do command -v $name || true; done") == ""
    assert "libyaml-0-2:amd64" in stack.manifest()["system_packages"]


def test_a_component_replaces_a_library_of_the_base_or_yields_a_package(stack):
    stack.put({
        "lib/z.c": 'const char* yaml_get_version_string(void) { return "ours"; }',
        "deb/DEBIAN/control": "Package: greeting\nVersion: 1\nArchitecture: all\n"
        "Maintainer: none\nDescription: a test\n",
        "deb/usr/share/greeting": "hello",
    })  # fmt: skip
    text = """
        [components.deb]
        path = "deb"
        build = 'chmod 755 DEBIAN && dpkg-deb --build . "$OUT/packages/greeting.deb"'
        [components.lib]
        path = "lib"
        build = '''
        to=$OUT/files/lib/$(cc -dumpmachine) && mkdir -p "$to"
        cc -shared -Wl,-soname,libyaml-0.so.2 -o "$to/libyaml-0.so.2.0.1" z.c
        ln -s libyaml-0.so.2.0.1 "$to/libyaml-0.so.2"
        '''
    """
    stack.write(text)
    assert "replace = true" in stack.fail()
    stack.write(text + "replace = true\n")
    stack.build()
    call = "f = ctypes.CDLL('{}').yaml_get_version_string; f.restype = ctypes.c_char_p; print(f().decode())"
    for name in ("libyaml-0.so.2", "libyaml-0.so.2.0.9"):
        assert stack.python("import ctypes; " + call.format(name)) == "ours"
    assert stack.manifest()["system_packages"]["greeting"] == "1"

    # The loader would prefer the distribution's copy in its own directory.
    stack.write(text.replace("/lib/$(cc -dumpmachine)", "/opt/rocm/lib") + "replace = true\n")
    stack.build()
    for name in ("libyaml-0.so.2", "libyaml-0.so.2.0.9"):
        assert stack.python("import ctypes; " + call.format(name)) == "ours"


def test_a_stack_takes_a_recipes_tool_away(stack):
    recipe = 'schema = 1\npath = "."\ntools = { apt = ["one-1", "two-2"], pip = ["Three>=3"] }\n'
    stack.put({"recipe.toml": recipe}, "recipes/own")
    stack.write('components.own.tools.without = ["one-1", "three"]')
    rendered = stack("render").stdout
    assert ("one-1" in rendered, "two-2" in rendered, "Three>=3" in rendered) == (False, True, False)


def test_a_local_recipe_with_its_patch_and_smoke_test(stack):
    stack.git.create("tool").commit(python_project("tool", setup="import os; assert os.environ['ARCHS'] == '80,90a'"))
    recipe = {
        "recipe.toml": f"""
            schema = 1
            git = "{stack.git.url}/tool.git"
            patches = ["fix.patch"]
            [cuda]
            prefer = ["sm_90a"]
            spelling = {{ ARCHS = "80,90" }}
        """,
        "fix.patch": PATCH.format("tool"),
        "smoke.py": "import tool\nassert tool.VERSION == 'patched'\n",
    }
    stack.put(recipe, "recipes/tool")
    stack.write('gpus = ["A100", "h100"]\n[components]\ntool = { ref = "main" }\n')
    assert "test tool" in stack.build()
    stack.put({"smoke.py": "import absent\n"}, "recipes/tool")
    assert "No module named 'absent'" in stack.fail()
    assert json.loads(stack("check", "--format=json").stdout)["findings"] == []


def test_the_first_recipe_of_the_docs(stack):
    page = (REPOSITORY / "docs/recipes.md").read_text()
    files = dict(re.findall(r"^```\w+ file=(\S+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    text = files["stack.toml"].replace('base = { bootstrap = "bookworm" }\n', 'base = "builder"\n' + PYTHON)
    stack.put(files | {"stack.toml": text.replace('"13.0"', '"13.0", from = "wheels"')})
    assert {"compile scale", "test scale"} <= set(stack.build())
    report = json.loads(stack.slipway("audit", "--format=json", stack.name).stdout)
    assert {row["gpu"] for row in report["coverage"] if row["verdict"] == "native"} == {"sm_80", "sm_90"}
