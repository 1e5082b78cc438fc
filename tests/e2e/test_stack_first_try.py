"""What a project with no recipe needs, and what a new user would not think of writing."""

import shutil

import pytest
from harness import tool
from stack_lab import pins, python_project
from standin_lab import make_sdist


def test_a_forgotten_against_is_inferred(stack):
    stack.put(python_project("core"), "core")
    stack.put(python_project("above", setup="import core"), "above")
    stack.write('[components]\nabove = { path = "above" }\ncore = { path = "core" }\n')
    assert [title for title in stack.build() if title.startswith("compile ")] == ["compile core", "compile above"]


def test_a_module_that_does_not_import_fails_the_build(stack):
    stack.put(python_project("needy", code="import undeclared"), "needy")
    stack.write('[components]\nneedy = { path = "needy" }\n')
    assert "the module needy cannot be imported: ModuleNotFoundError" in stack.fail()

    stack.write('[components]\nneedy = { path = "needy", smoke = "" }\n')
    assert "load needy" not in stack.build()

    stack.put({"needy.py": "raise RuntimeError('No CUDA GPUs are available')"}, "needy")
    stack.write('[components]\nneedy = { path = "needy" }\n')
    stack.build()
    assert "can be imported only with a GPU" in stack.log


def test_a_library_that_does_not_load_fails_the_build(stack):
    stack.put({"lib.c": "extern int absent; int get(void) { return absent; }"}, "lib")
    stack.put({"waivers.toml": 'schema = 1\n[[waive]]\nrule = "UndefinedSymbol"\nreason = "for the smoke test"\n'})
    stack.write("""
        [components.lib]
        path = "lib"
        build = 'cc -shared -fPIC lib.c -o libmine.so && install -D -t "$OUT/files/usr/local/lib" libmine.so'
    """)
    assert "/usr/local/lib/libmine.so: undefined symbol: absent" in stack.fail()


@pytest.mark.parametrize(("cpu", "has_avx2"), [("", False), ('cpu = "x86-64-v3"', True)])
def test_the_build_hosts_processor_stays_out_of_the_image(stack, cpu, has_avx2):
    stack.put({"empty.c": ""}, "lib")
    stack.write(f"""
        {cpu}
        [components.lib]
        path = "lib"
        build = '/usr/bin/gcc -march=native -mtune=native -dM -E empty.c >"$OUT/files/macros"'
    """)
    stack.build()
    macros = stack.shell("cat /macros")
    assert "__SSE4_2__" in macros
    assert "__AVX512F__" not in macros
    assert ("__AVX2__" in macros) == has_avx2


@pytest.mark.parametrize(
    ("user", "ids"), [("app", "app 1000 1000"), ("4321", "user4321 4321 0"), ("app:77", "app 1000 77")]
)
def test_the_images_user_exists_and_has_a_home(stack, user, ids):
    stack.write(f'[image]\nuser = "{user}"\nfiles = [{{ text = "mine", to = "/mine", owner = "{user}" }}]\n')
    stack.build()
    code = "import getpass, os, pathlib; (pathlib.Path.home() / 'f').touch()\n"
    code += "print(getpass.getuser(), os.getuid(), os.getgid())"
    assert stack.python(code) == ids


def test_the_stacks_own_command_may_add_the_user(stack):
    stack.write('[image]\nuser = "app"\nrun = ["useradd -u 2000 app"]\n')
    stack.build()
    assert stack.shell("id -u") == "2000"


def test_a_script_in_a_file_may_add_the_user(stack):
    files = 'files = [{ text = "useradd --uid 2000 app", to = "/setup" }]'
    stack.write(f'[image]\nuser = "app"\n{files}\nrun = ["sh /setup"]\n')
    stack.build()
    assert stack.shell("id -u") == "2000"


@pytest.mark.parametrize("is_repository", [True, False])
def test_what_git_ignores_does_not_ship(stack, is_repository):
    ignored = {".env": "KEY=1", ".venv/lib": "", "runs/a [1] $x.ckpt": "", '!odd "name".ckpt': ""}
    stack.put(python_project("app") | ignored | {".gitignore": ".env\n.venv/\n*.ckpt\n*.egg-info\n", "runs/README": ""})
    stack.put({".gitignore": "secret", "secret": ""}, "inner")
    tool("git", "init", "-q", stack.folder / "inner")
    if is_repository:
        tool("git", "init", "-q", stack.folder)
    stack.write('[components]\napp = { path = ".", editable = true }\n')
    stack.build()
    shipped = stack.shell("cd /opt/src/app; find . -type f ! -path '*egg-info*' ! -name '*.pyc'").split()
    assert sorted(shipped) == [
        "./.gitignore",
        "./app.py",
        "./inner/.gitignore",
        "./pyproject.toml",
        "./runs/README",
        "./setup.py",
    ]

    stack.put({".env": "KEY=2", "runs/new.ckpt": ""})
    assert "compile app" not in stack.build()


def test_a_package_without_a_wheel_gets_its_recipe_and_its_undeclared_torch(stack):
    setup = "import os, torch; assert os.environ['FROM_RECIPE'] == '1'"
    stack.index.add(
        "ext-1.0.tar.gz", make_sdist("ext-1.0", python_project("ext", setup=setup, code="import torch") | {"a.cpp": ""})
    )
    stack.index.publish("torch", "2.0")
    stack.put({"recipes/ext/recipe.toml": 'schema = 1\nenv = { FROM_RECIPE = "1" }\n'})
    stack.write('[image]\npip = ["ext"]\n')
    stack("lock")
    stack.build("--locked")
    assert stack.python("import ext; print(ext.torch.VERSION)") == "2.0"


def test_the_image_gets_a_torch_that_an_extension_can_be_built_against(stack):
    for version in ("2.7", "2.8"):
        stack.index.publish("torch", version)
    files = python_project("ext", requires=["torch"], build_requires=["torch<2.8"], setup="import torch")
    stack.put(files | {"a.cpp": ""}, "ext")
    stack.write('[components]\next = { path = "ext" }\n')
    stack("lock")
    assert pins(stack)["torch"] == "2.7"


UV_PROJECT = """
    [project]
    name = "app"
    version = "1"
    requires-python = ">=3.11"
    dependencies = ["old", "special", "strict", "core"]
    [dependency-groups]
    dev = ["linter"]
    train = ["trainer"]
    [tool.uv]
    override-dependencies = ["old<3"]
    [tool.uv.workspace]
    members = ["packages/*"]
    [tool.uv.sources]
    core = {{ workspace = true }}
    special = {{ index = "vendor" }}
    [[tool.uv.index]]
    name = "vendor"
    url = "{url}/vendor"
    explicit = true
"""


def test_a_uv_project_ships_the_versions_of_its_lock(stack):
    for name in ("old", "special", "linter", "trainer"):
        stack.index.publish(name, "1")
    stack.index.publish("special", "1+vendor", index="vendor")
    stack.index.publish("strict", "1", ["old>=5"])
    stack.put(
        {"pyproject.toml": UV_PROJECT.format(url=stack.index.url), "main.py": "import core\nprint(core.VERSION)"}, "app"
    )
    stack.put(python_project("core"), "app/packages/core")

    stack.write("")
    stack("lock")
    (uv,) = stack.slipway.folder.glob("cache/slipway-tools/uv-*/bin/uv")
    python = f"--python={shutil.which('python3')}"
    tool(uv, "lock", "--no-cache", python, f"--default-index={stack.index.url}/simple", cwd=stack.folder / "app")
    for name in ("old", "trainer"):
        stack.index.publish(name, "2")
    pyproject = stack.folder / "app/pyproject.toml"
    pyproject.write_text(pyproject.read_text().replace("[tool.uv]", '[tool.uv]\nrequired-version = "==0.5.0"'))

    stack.write('[components]\napp = { path = "app", groups = ["train"] }\n')
    stack.build()
    assert pins(stack) == {"old": "1", "special": "1+vendor", "strict": "1", "trainer": "1"}
    assert stack.shell("python3 /opt/src/app/main.py") == "1.0"
    stack.build("--locked")

    stack.write('[components]\napp = { path = "app", groups = ["trian"] }\n')
    assert "trian" in stack("lock", status=2).stderr
