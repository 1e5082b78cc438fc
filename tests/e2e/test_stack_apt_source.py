"""Sources and packages from a distribution's repositories."""

import hashlib

from harness import tool
from site_lab import Server, make_apt_repository
from standin_lab import make_sdist

PATCH = "--- a/word\n+++ b/word\n@@ -1 +1 @@\n-upstream\n+{}\n"
FILES = {
    "2.0-1": {"tiny_2.0.orig.tar.gz": make_sdist("tiny-2.0", {"word": "later\n"})},
    **{
        f"1:1.0-{revision}": {
            "tiny_1.0.orig.tar.gz": make_sdist("tiny-1.0", {"word": "upstream\n"}),
            "tiny_1.0.orig-more.tar.gz": make_sdist("anything", {"word": "more\n"}),
            f"tiny_1.0-{revision}.debian.tar.gz": make_sdist(
                "debian", {"patches/series": "# first\nfix.patch", "patches/fix.patch": PATCH.format(revision)}
            ),
        }
        for revision in (9, 10)
    },
}
SHA256 = hashlib.sha256(FILES["1:1.0-9"]["tiny_1.0.orig.tar.gz"]).hexdigest()
BASE = """FROM builder
COPY . /repository
RUN rm /etc/apt/sources.list.d/* && echo 'deb [trusted=yes] copy:/repository ./' >/etc/apt/sources.list
"""


def test_the_named_version_comes_with_its_patches_and_archives_if_asked(stack):
    index = ""
    for version, files in FILES.items():
        index += f"Package: tiny\nBinary: tiny\nVersion: {version}\nArchitecture: any\nChecksums-Sha256:\n"
        index += "".join(f" {hashlib.sha256(data).hexdigest()} {len(data)} {name}\n" for name, data in files.items())
        index += "Directory: .\n\n"
        stack.put(files, "base")
    stack.put({"Dockerfile": BASE, "Sources": index, "Packages": ""}, "base")
    stack.slipway("build", "-t", "with-sources", "--output=type=image,compression=uncompressed", stack.folder / "base")

    def write(version, sha256=SHA256, more=""):
        component = f'apt_source = "tiny{version}", sha256 = "{sha256}", build = "cp -r . $OUT/files/tiny"{more}'
        stack.write(f"components.tiny = {{ {component} }}", top='base = "with-sources"\n')

    def words(*arguments, **more):
        write(*arguments, **more)
        stack.build()
        return stack.shell("cd /tiny; cat word; cat more/word 2>/dev/null || true").split()

    assert words("=1.0") == ["upstream"]
    assert words("=1.0", more=', apt_patches = true, apt_archives = ["more"]') == ["10", "more"]
    assert words("=1.0-9", more=", apt_patches = true") == ["9"]
    write("=1.0", "0" * 64)
    assert f"has the SHA-256 {SHA256}" in stack.fail()
    write("=0.9")
    assert "have tiny_1.0.orig.tar.gz tiny_2.0.orig.tar.gz, not tiny=0.9" in stack.fail()
    write("")
    assert "apt_source names no version" in stack.fail(status=2)


def test_a_priority_holds_for_one_repository_of_a_host(stack, tmp_path):
    (tmp_path / "apt").mkdir()
    make_apt_repository(tmp_path / "apt/stable", tmp_path / "deb")
    tool("cp", "-r", tmp_path / "apt/stable", tmp_path / "apt/unstable")
    for suite in ("stable", "unstable"):
        release = tmp_path / "apt" / suite / "Release"
        release.write_text(f"Origin: Tiny\nCodename: {suite}\n{release.read_text()}")
    server = Server(tmp_path / "apt")
    text = f"""
        repositories = [
          {{ apt = "{server.url}/stable ./", trusted = true }},
          {{ apt = "{server.url}/unstable ./", trusted = true, priority = 100 }},
        ]
        image.run = ["rm /etc/apt/sources.list.d/debian.sources; apt-get update; apt-cache policy >/policy"]
    """
    stack.write(text, 'base = "runtime"\n')
    stack.build()
    server.stop()
    priorities = {line.split()[1]: line.split()[0] for line in stack.shell("grep http: /policy").splitlines()}
    assert priorities == {f"{server.url}/stable": "500", f"{server.url}/unstable": "100"}
