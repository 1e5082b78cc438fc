"""A small change costs little: installs, audits and comparisons reuse earlier work, and give the same results."""

import json
import os
import re

import pytest
from gpu_lab import distribution, fatbin, library, with_sections
from stack_lab import PYTHON, publish, python_project

SITE = "usr/lib/python3.12/site-packages"


def installed_names(titles):
    lists = [title.removeprefix("install ") for title in titles if re.fullmatch(r"install \w+(, \w+)*", title)]
    return {name for names in lists for name in names.split(", ")}


def test_an_install_takes_only_what_changed(stack):
    small = [f"small{number}" for number in range(8)]
    publish(stack, "sympy 1", "sympy 2", "mpmath 1", "another 1", *(f"{name} 1" for name in small))

    def build_with(*requirements):
        stack.write(f"image.pip = {json.dumps([*requirements, 'mpmath', *small])}")
        return installed_names(stack.build())

    assert build_with("sympy==1") == {"sympy", "mpmath", *small}
    assert {"another"} <= build_with("sympy==1", "another") < {"another", *small}
    assert build_with("sympy==2", "another") == {"sympy"}
    assert stack.python(f"import sympy, mpmath, another, {', '.join(small)}; print(sympy.VERSION)") == "2"


def test_a_large_package_is_installed_and_kept_once(stack):
    marker = os.urandom(8).hex()
    files = {
        "scipy/__init__.py": "",
        "scipy/empty/": "",
        f"scipy/{marker}": "data",
        "scipy-1.data/scripts/tool": "#!python",
    }
    stack.index.publish_files("scipy", "1", files)
    stack.put(python_project("app", requires=["scipy"], build_requires=["scipy"], setup="import scipy"), below="app")
    stack.write("""
        components.app = { path = "app" }
        image = { user = "worker", writable = ["/opt/python"] }
        """)
    assert stack.build().count("install scipy") == 1
    assert not list((stack.slipway.store / "local/caches").rglob(marker))
    package = "/opt/python/lib/python3.11/site-packages/scipy"
    stack.shell(f"cd {package}; test -d empty; test -f __pycache__/*.pyc; echo >>{marker}; touch new; tool")


def test_of_two_packages_with_one_file_the_image_has_what_the_build_used(stack):
    for name in ("numpy", "scipy"):
        stack.index.publish_files(name, "1", {"contested.py": f"OWNER = '{name}'"})
    stack.put(python_project("app", build_requires=["numpy"]), below="app")
    stack.write("""
        components.app = { path = "app" }
        image.pip = ["numpy", "scipy"]
        """)
    stack.build()
    assert stack.python("import contested; print(contested.OWNER)") == "numpy"


def test_a_large_package_leaves_nothing_of_the_version_in_the_base(stack):
    stack.index.publish_files("networkx", "1", {"networkx/__init__.py": "", "networkx/old.py": ""})
    stack.index.publish_files("networkx", "2", {"networkx/__init__.py": ""})
    publish(stack, "mpmath 1", "mpmath 2")
    dockerfile = f"""
        FROM builder
        RUN python3 -m venv /env && /env/bin/pip install -i {stack.index.url}/simple networkx==1 mpmath==1
        RUN rm /env/lib/*/site-packages/mpmath-1.dist-info/RECORD
        ENV PATH=/env/bin:$PATH
        """
    stack.put({"Dockerfile": dockerfile}, below="base")
    stack.slipway("build", "-t", f"{stack.name}-base", stack.folder / "base")
    stack.write('image.pip = ["mpmath==2", "networkx==2"]', top=f'base = "{stack.name}-base"\n{PYTHON}')
    stack.build()
    listing = stack.shell("readlink /opt/python; cd /env/lib/*/site-packages; ls -d networkx-* networkx/*.py")
    assert listing.split() == ["/env", "networkx-2.dist-info", "networkx/__init__.py"]
    assert stack.python("import mpmath; print(mpmath.VERSION)") == "2"


def test_a_smoke_test_runs_again_only_for_what_it_loads(stack):
    publish(stack, "library 1")
    stack.put({"train.py": "", "tested.py": ""})
    stack.write("""
        components.library = { wheel = "1" }
        [image]
        files = { "train.py" = "/app/", "tested.py" = "/app/" }
        smoke = ["python3 /app/tested.py"]
        """)

    def tests_after(files):
        stack.put(files)
        return {title for title in stack.build() if title.startswith(("load ", "test "))}

    assert tests_after({}) == {"load library", "test python3 /app/tested.py"}
    assert tests_after({"train.py": "print(1)"}) == set()
    assert tests_after({"tested.py": "print(1)"}) == {"test python3 /app/tested.py"}


@pytest.fixture
def two_images(slipway):
    """The images `old` and `new`, in the store and as layouts. Their binaries are large enough to be remembered."""
    site = slipway.context / SITE
    distribution(site, "k", "1", files={"k/gpu.so": "", "k/_C.so": ""})
    with_sections(site / "k/gpu.so", nv_fatbin=fatbin("sm_80", "compute_90", ptx=(8, 7)) + bytes(20000))
    library(site / "k/_C.so", 'char pad[20000] = {1}; void gone(); extern "C" void PyInit__C() { gone(); }')
    layouts = {}
    for name in ("old", "new"):
        slipway.write("note", name)
        layouts[name] = slipway.build("FROM base\nCOPY usr /usr\nCOPY note /\n", f"-t{name}").layout
    return layouts


def test_remembered_facts_give_the_audit_of_the_streamed_layers(slipway, two_images):
    def audit(subject):
        report = json.loads(slipway("audit", "--gpu=t4,h100", "--format=json", subject, status=1).stdout)
        return report | {"subject": None}

    streamed = audit(two_images["new"])
    assert {"MissingCode", "UndefinedSymbol"} <= {finding["rule"] for finding in streamed["findings"]}
    assert audit("new") == streamed
    # From here on, the audit can know the binaries only from its own record.
    objects = [path for path in (slipway.store / "local/objects").rglob("*") if path.is_file()]
    for path in objects + [path for path in (slipway.store / "blobs").rglob("*") if path.stat().st_size > 100000]:
        path.unlink()
    assert audit("new") == streamed


def test_diff_gives_one_result_for_stored_and_streamed_images(slipway, two_images):
    results = [
        slipway("diff", "--format=json", old, new).stdout
        for old in ("old", two_images["old"])
        for new in ("new", two_images["new"])
    ]
    assert len(set(results)) == 1
    assert [change["name"] for change in json.loads(results[0])["files"]] == ["/note"]


def test_diff_reads_a_shared_layer_once(slipway, two_images):
    expected = slipway("diff", *two_images.values()).stdout
    for blob in (two_images["new"] / "blobs/sha256").iterdir():
        if (two_images["old"] / "blobs/sha256" / blob.name).exists():
            blob.unlink()
    assert slipway("diff", *two_images.values()).stdout == expected


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_run_reads_env_files_as_docker_does(slipway, encoding, newline):
    lines = ["A=file", "", "  # a comment", '  B="x y" # z ', "C=é=$A", "D=", "FROM_HOST", "UNSET_ON_HOST", "E=first"]
    first = slipway.write("first.env", newline.join(lines).encode(encoding))
    second = slipway.write("second.env", "E=second")
    slipway.env["FROM_HOST"] = "host"
    flags = ["-eA=flag", f"--env-file={first}", f"--env-file={second}"]
    printed = slipway("run", *flags, f"oci:{slipway.base}", "env").stdout
    variables = dict(re.findall(r"^([A-E]|\w+_HOST)=(.*)", printed, re.M))
    assert variables == {"A": "flag", "B": '"x y" # z ', "C": "é=$A", "D": "", "E": "second", "FROM_HOST": "host"}


@pytest.mark.parametrize("line", ["export TOKEN=hunter2", "TOKEN =hunter2", "=hunter2"])
def test_a_bad_line_of_an_env_file_is_named_and_not_shown(slipway, line):
    path = slipway.write("bad.env", f"A=1\n{line}\n")
    error = slipway("run", f"--env-file={path}", f"oci:{slipway.base}", "env", status=None).stderr
    assert "bad.env:2" in error
    assert "hunter2" not in error
