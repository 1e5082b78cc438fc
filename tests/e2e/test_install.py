"""What `cmake --install` and `cpack` give works away from the checkout."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from debian_lab import EXCLUDES, debian_with_compilers
from harness import Image, tool

REPOSITORY = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def prefix(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    # Run as a script, it leaves no manifest of root's in the build folder.
    script = folder / "install.cmake"
    script.write_text((program.parent / "cmake_install.cmake").read_text().partition("if(CMAKE_INSTALL_COMPONENT)")[0])
    tool("cmake", f"-DCMAKE_INSTALL_PREFIX={folder}", "-P", script)
    return folder


def package(program, generator, folder):
    # As CPack would for the build folder, but with no rebuild and nothing written there.
    config = folder / "config.cmake"
    config.write_text(f'include("{program.parent}/CPackConfig.cmake")\nset(CPACK_CMAKE_GENERATOR Ninja)\n')
    tool("cpack", "--config", config, "-G", generator, "-B", folder)
    return next(folder.glob("slipway*"))


def test_the_version_names_the_commit(prefix):
    shown = tool(prefix / "bin/slipway", "--version")
    assert re.fullmatch(r"slipway \d+\.\d+\.\d+ \(commit ([0-9a-f]{12}(, modified)?|unknown)\)\n", shown)
    if (REPOSITORY / ".git").exists():
        tool("git", "-c", "safe.directory=*", "-C", REPOSITORY, "cat-file", "-e", shown.split()[3][:12])


def test_the_manual_page_has_every_flag(prefix):
    env = {"PATH": os.environ["PATH"], "MANPATH": str(prefix / "share/man"), "MANWIDTH": "200"}
    shown = subprocess.run(["man", "--warnings", "slipway"], env=env, capture_output=True, text=True, check=True)
    assert shown.stderr == ""
    for command in re.findall(r"^  ([a-z]+)  ?[A-Z ]", tool(prefix / "bin/slipway", "--help"), re.M):
        help_text = tool(prefix / "bin/slipway", command, "--help")
        assert help_text.partition("Example:")[2].strip() in shown.stdout
        assert set(re.findall(r"--[a-z-]+", help_text)) - {"--help"} <= set(re.findall(r"--[a-z-]+", shown.stdout))


def test_the_schemas_are_installed(prefix):
    for name in ("stack", "recipe"):
        assert "properties" in json.loads((prefix / f"share/slipway/schemas/{name}.schema.json").read_text())


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_the_tab_key_completes(shell, prefix, slipway):
    slipway("import", f"oci:{slipway.base}", "trainer:v1")
    slipway.write("some.Dockerfile")
    env = slipway.env | {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "HOME": str(slipway.folder)}

    def tmux(*args):
        return tool("tmux", "-S", slipway.folder / "tmux", *args, env=env, cwd=slipway.context)

    def wait_for(text):
        deadline = time.monotonic() + 120
        while text not in (screen := tmux("capture-pane", "-pJ")):
            assert time.monotonic() < deadline, screen
            time.sleep(0.05)

    start, load = {
        "bash": ("bash --norc", f". {prefix}/share/bash-completion/completions/slipway"),
        "zsh": ("zsh -f", f"fpath+={prefix}/share/zsh/site-functions; autoload compinit; compinit -uD"),
    }[shell]
    tmux("new-session", "-d", "-x200", start)
    try:
        tmux("send-keys", f"{load}; echo $((6 * 7))ready", "Enter")
        wait_for("42ready")
        for typed, completed in (
            ("bui", "ld"),
            ("build --no-cache-f", "ilter"),
            ("build --layers pa", "ckages"),
            ("audit --format=ht", "ml"),
            ("build -f so", "me.Dockerfile"),
            ("init vllm-rocm", "-base"),
            ("audit --gpu h100 tra", "iner:v1"),
            ("run trainer:v", "1"),
        ):
            tmux("send-keys", "C-u", f"slipway {typed}", "Tab")
            wait_for(f"slipway {typed}{completed}")
    finally:
        tmux("kill-server")


def test_the_debian_package_brings_what_it_needs(program, slipway):
    shutil.copy(package(program, "DEB", slipway.folder), slipway.context / "slipway.deb")
    slipway("import", f"oci:{debian_with_compilers(program)}", "debian")
    dockerfile = f"""
        FROM debian
        COPY slipway.deb /
        RUN rm {EXCLUDES} && apt-get update && apt-get install -y --no-install-recommends /slipway.deb
        RUN slipway init pytorch-cuda /stack && slipway check /stack && slipway audit /usr/share/slipway
        RUN cd /usr/share && ls man/man1/slipway.1* bash-completion/completions/slipway zsh/vendor-completions/_slipway
        RUN ! slipway pull 127.0.0.1:1/absent 2>/said && grep -i connect /said
    """
    slipway(*slipway.build_args(dockerfile, "--output=type=cacheonly"), timeout=900)


def test_the_archive_builds_for_a_user_of_a_root_with_no_c_library(program, busybox, tmp_path):
    root = Image(Path(shutil.copytree(busybox, tmp_path / "host"))).root
    home = root / "home/app"
    (home / "my tools").mkdir()
    tool("tar", "-xf", package(program, "TGZ", tmp_path), "-C", home / "my tools", "--strip-components=1")
    (home / "slipway").symlink_to("my tools/bin/slipway")
    (home / "modules").mkdir()
    (home / "modules/libzstd.so.1").write_text("another version")
    shutil.copytree(busybox, home / "base")
    (home / "Dockerfile").write_text("FROM base\nRUN echo é >/made && chown 7:8 /made\n", encoding="utf-16")
    tool("chown", "-R", "1000:1000", home)
    inside = """
        cd; export LD_LIBRARY_PATH=$HOME/modules
        ./slipway doctor
        ./slipway build --build-context base=oci-layout://base:latest -o type=oci,tar=false,dest=out .
        ./slipway audit oci:out
        ./slipway pull 127.0.0.1:1/absent 2>&1 | grep -i connect
    """
    enter = """
        mount --bind "$0" "$0"; cd "$0"; mkdir dev proc sys old
        for name in dev proc sys; do mount --rbind /$name $name; done
        pivot_root . old; hash -r; umount -l /old
        exec env -i su - app -c "set -e; $1"
    """
    tool("unshare", "--mount", "sh", "-ec", enter, root, inside)
    image = Image(home / "out")
    assert (image.text("made"), image.stat("made").st_uid) == ("é\n", 7)
