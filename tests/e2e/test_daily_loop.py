"""A small change costs little: installs, audits and comparisons reuse earlier work, and give the same results."""

import json
import re

import pytest
from gpu_lab import distribution, fatbin, library, with_sections
from stack_lab import publish

SITE = "usr/lib/python3.12/site-packages"


def test_one_more_package_does_not_install_the_large_packages_again(stack):
    publish(stack, "sympy 1", "small 1", "another 1")
    stack.write('image.pip = ["sympy", "small"]')
    assert "install the large Python packages for image" in stack.build()
    stack.write('image.pip = ["sympy", "small", "another"]')
    installs = [title for title in stack.build() if title.startswith("install the")]
    assert installs == ["install the Python packages for image"]
    assert stack.python("import sympy, small, another; print(sympy.VERSION)") == "1"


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
