"""What the command or an import loads is an error, and the rest is a note."""

import json

import pytest
from audit_lab import SITE, alarms, audit, entries_of, found, image_of
from gpu_lab import distribution, library, put
from harness import busybox_entries, entry, write_layout


def module(path, *flags, source=""):
    return library(path, f'extern "C" void PyInit_{path.name.split(".")[0]}() {{}}\n{source}', *flags)


@pytest.fixture
def absent(slipway):
    """A library that the audited tree lacks."""
    return library(slipway.folder / "libabsent.so.1")


def severities(report):
    """Of the files that lack a library."""
    findings = [one for one in report["findings"] if one["rule"] == "MissingLibrary"]
    return {one["path"].removeprefix(f"/{SITE}/"): one["severity"] for one in findings}


def test_opencv_needs_libgl_but_not_what_its_qt_plugin_needs(slipway, root, absent):
    graphics = library(slipway.folder / "libGL.so.1")
    module(root / SITE / "cv2/cv2.abi3.so", graphics)
    library(root / SITE / "cv2/qt/plugins/platforms/libqxcb.so", "", absent)
    put(root / SITE / "cv2/__init__.py", "def bootstrap():\n    importlib.import_module('cv2')\nbootstrap()\n")
    assert alarms(audit(slipway, root)) == ["error MissingLibrary: cv2.abi3.so needs libGL.so.1, which is not there"]
    graphics.rename(root / "usr/lib/libGL.so.1")
    assert severities(audit(slipway, root)) == {"cv2/qt/plugins/platforms/libqxcb.so": "note"}


def test_what_setuptools_left_in_the_source_tree_is_not_loaded(slipway, root, absent):
    left, own = "/src/build/lib.linux-x86_64-cpython-312/helpers.so", "/src/build/helpers.so"
    module(root / left[1:], absent)
    assert severities(audit(slipway, root)) == {left: "note"}
    (root / left[1:]).rename(root / own[1:])
    assert severities(audit(slipway, root)) == {own: "error"}


def test_only_an_import_that_surely_runs_counts(slipway, root, absent):
    sources = {
        "plain": ("from .deep import part", "error"),
        "reraised": ("try:\n    from .deep import part\nexcept ImportError as e:\n    raise OSError from e", "error"),
        "called": ("def load():\n    import called.deep.part\nload()", "error"),
        "linux": ("if sys.platform != 'win32':\n    from .deep import part", "error"),
        "literal": ("importlib.import_module('literal.deep.part')", "error"),
        "opened": ("lib = ctypes.CDLL(os.path.join(here, 'deep', 'part.so'))", "error"),
        "present": ("try:\n    from .deep import part\nexcept ModuleNotFoundError:\n    pass", "error"),
        "forgiven": ("try:\n    from .deep import part\nexcept ImportError:\n    part = None", "note"),
        "numba": ("def launch_threads():\n    from numba.deep import part", "note"),
    }
    part = module(slipway.folder / "part.so", absent).read_bytes()
    for name, (source, _) in sources.items():
        put(root / SITE / name / "__init__.py", source)
        put(root / SITE / name / "deep/part.so", part)
    expected = {f"{name}/deep/part.so": severity for name, (_, severity) in sources.items()}
    assert severities(audit(slipway, root)) == expected
    assert severities(audit(slipway, image_of(root))) == expected


def test_the_command_decides_outside_python(slipway, root, absent):
    for name in ("server", "tool"):
        library(root / "app" / name, "", absent, "-Wl,--dynamic-linker=/bin/busybox", program=True)

    def with_command(*command):
        return severities(audit(slipway, image_of(root, below=[busybox_entries()], Cmd=command)))

    assert with_command("/app/server") == {"/app/server": "error", "/app/tool": "note"}
    assert with_command("/bin/sh") == {"/app/server": "error", "/app/tool": "error"}


def test_deleted_files_and_modules_for_another_python(slipway, root):
    files = {"a/__init__.py": "from . import core", "a/core.abi3.so": "", "a/later/part.so": ""}
    distribution(root / SITE, "a", "1", files=files)
    distribution(root / SITE, "b", "1", files={"b/__init__.py": "import b.core"})
    module(root / SITE / "b/core.cpython-312-x86_64-linux-gnu.so")
    assert alarms(audit(slipway, root)) == []

    (root / SITE / "a/core.abi3.so").unlink()
    (root / SITE / "a/later/part.so").unlink()
    (root / SITE / "b/core.cpython-312-x86_64-linux-gnu.so").rename(
        root / SITE / "b/core.cpython-310-x86_64-linux-gnu.so"
    )
    assert alarms(audit(slipway, root)) == [
        "error MissingFile: core.abi3.so has been deleted, and import a loads it",
        "error MissingModule: core.cpython-310-x86_64-linux-gnu.so is for another Python than 3.12, so import b fails",
        "warning MissingFile: a lists part.so, which has been deleted",
    ]


def test_an_executable_stack_fails_only_from_glibc_2_41_on(slipway, root):
    def with_glibc(version, stack):
        versions = put(slipway.folder / "versions", f"GLIBC_{version} {{ global: *; }};")
        library(root / "usr/lib/libc.so.6", "int c;", f"-Wl,--version-script={versions}")
        module(root / SITE / "translate.so", f"-Wl,-z,{stack}")
        return [alarm.split(":")[0] for alarm in alarms(audit(slipway, root))]

    assert with_glibc("2.41", "execstack") == ["error ExecutableStack"]
    assert with_glibc("2.41", "noexecstack") == []
    assert with_glibc("2.36", "execstack") == []


def test_a_library_that_ldconfig_has_not_seen(slipway, root):
    module(root / SITE / "user.so", library(root / "opt/lib/libnew.so.1"))
    put(root / "etc/ld.so.conf", "/opt/lib\n")
    put(root / "etc/ld.so.cache", b"\0/usr/lib/libold.so.1\0")
    assert "libnew.so.1 is in a directory of ld.so.conf" in found(audit(slipway, root), "StaleLoaderCache")[0]
    put(root / "etc/ld.so.cache", b"\0/opt/lib/libnew.so.1\0")
    assert alarms(audit(slipway, root)) == []


def test_what_the_user_cannot_read(slipway, root):
    distribution(root / SITE, "pkg", "1", files={"pkg/__init__.py": "", "pkg/lazy/a.py": "", "pkg/data.txt": ""})
    assert alarms(audit(slipway, image_of(root, User="1000"))) == []
    (root / SITE / "pkg/lazy").chmod(0o700)
    (root / SITE / "pkg/data.txt").chmod(0o600)
    assert alarms(audit(slipway, image_of(root))) == []
    error, warning = found(audit(slipway, image_of(root, User="1000")), "NoAccess")
    assert error.startswith("error: the user 1000 cannot read")
    assert f"/{SITE}/pkg/lazy has the mode 0700" in error
    assert warning.startswith("warning")


def test_editable_installs(slipway, root):
    put(root / SITE / "__editable___b_finder.py", "MAPPING: dict[str, str] = {'b': '/src/second'}\n")
    put(root / SITE / "__editable__.b.pth", "import __editable___b_finder; __editable___b_finder.install()")
    put(root / SITE / "__editable__.a.pth", "/src/first\n")
    assert [alarm.split(":")[0] for alarm in alarms(audit(slipway, image_of(root)))] == ["warning MissingFile"] * 2

    packages = [put(root / "src" / name / "__init__.py").parent for name in ("first/a", "second")]
    assert alarms(audit(slipway, image_of(root, User="1000"))) == []
    for package in packages:
        package.chmod(0o700)
    assert [alarm.split(":")[0] for alarm in alarms(audit(slipway, image_of(root, User="1000")))] == [
        "error NoAccess"
    ] * 2


def test_an_owner_that_rootless_runtimes_cannot_map(slipway):
    def with_owner(uid):
        return alarms(audit(slipway, write_layout(slipway.folder / str(uid), [[entry("data", b"", uid=uid)]])))

    assert with_owner(65534) == []
    assert with_owner(1500000123)[0].startswith("warning LargeOwnerId: layer 1 gives /data the owner 1500000123:0")


def test_a_bases_own_findings(slipway, root, absent):
    library(root / "usr/lib/libidle.so", "", absent)
    used = library(root / "usr/lib/libused.so", "", absent)
    library(root / "usr/lib/libplugin.so", "", library(root / "usr/lib/libneeded.so"))
    base = image_of(root)
    own = slipway.folder / "own"
    library(own / "app.so", "", used)
    put(own / "usr/lib/.wh.libneeded.so")
    image = image_of(own, below=[entries_of(root)])

    findings = audit(slipway, image, "--base", base)["findings"]
    assert {one["path"]: (one["severity"], one.get("from_base", False)) for one in findings} == {
        "/usr/lib/libidle.so": ("note", True),
        "/usr/lib/libused.so": ("error", True),
        "/usr/lib/libplugin.so": ("error", False),
    }
    assert "does not start with the layers" in slipway("audit", "--base", image, base, status=2).stderr
    assert "a directory has no layers" in slipway("audit", "--base", base, root, status=2).stderr


def test_the_sbom_has_conda_components_and_licences(slipway, root):
    record = {"name": "openssl", "version": "3.5.0", "license": "Apache-2.0", "files": ["lib/libssl.so.3"]}
    put(root / "opt/python/conda-meta/openssl-3.5.0-h1.json", json.dumps(record))
    put(root / "var/lib/dpkg/status", "Package: zlib1g\nStatus: install ok installed\nVersion: 1.3\n")
    put(root / "usr/share/doc/zlib1g/copyright", "Files: *\nLicense: Expat or GPL-2+\n\nFiles: a\nLicense: own\n")
    put(
        root / SITE / "k-1.dist-info/METADATA",
        "Name: k\nVersion: 1\nClassifier: License :: OSI Approved :: MIT License\n",
    )
    component = {"name": "k", "source": "git https://example.org/k at v1", "commit": "ab" * 20, "provides": ["k"]}
    put(root / "usr/share/slipway/manifest.json", json.dumps({"components": [component]}))

    document = json.loads(slipway("audit", "--format=spdx", root).stdout)
    _, zlib, openssl, wheel, source = document["packages"]
    (own,) = document["hasExtractedLicensingInfos"]
    assert zlib["licenseDeclared"] == f"(MIT OR GPL-2.0-or-later) AND {own['licenseId']}"
    assert openssl["externalRefs"][0]["referenceLocator"] == "pkg:conda/openssl@3.5.0"
    assert (openssl["licenseDeclared"], wheel["licenseDeclared"]) == ("Apache-2.0", "MIT")
    assert source["downloadLocation"] == "git+https://example.org/k@" + "ab" * 20
    assert list(document["relationships"][-1].values()) == [source["SPDXID"], "GENERATED_FROM", wheel["SPDXID"]]
