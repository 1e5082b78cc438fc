"""ADD of URLs and repositories, contexts that are not folders, and SSH agents."""

import base64
import gzip
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from git_lab import GitServer, SshServer
from harness import Image, entry, make_tar, sha256, tool


class WebHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        data = self.server.files.get(self.path)
        etag = f'"{sha256(data or b"")}"'
        status = 404 if data is None else 304 if self.headers["If-None-Match"] == etag else 200
        if self.path.startswith("/private") and self.headers["Authorization"] != "Bearer open-sesame":
            status = 401
        self.server.statuses.append(status)
        self.send_response(status)
        self.send_header("ETag", etag)
        if self.path.startswith("/encoded"):
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Last-Modified", "Sat, 01 Jan 2022 00:00:00 GMT")
        self.end_headers()
        if status == 200:
            self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def web():
    with ThreadingHTTPServer(("127.0.0.1", 0), WebHandler) as server:
        server.files, server.statuses, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def git(tmp_path):
    with GitServer(tmp_path / "repositories") as server:
        yield server


def build_context(slipway, context, *flags, **options):
    slipway.builds += 1
    layout = slipway.folder / f"image{slipway.builds}"
    return Image(layout, slipway("build", f"-otype=oci,tar=false,dest={layout}", *flags, context, **options))


def test_a_download_has_its_name_mode_and_time(slipway, web):
    archive = make_tar([entry("inner", b"packed")])
    web.files = {"/a%20b.txt?v=1": b"spaced", "/": b"index", "/x.tar": archive}
    image = slipway.build(f"""
        FROM scratch
        ADD {web.url}/a%20b.txt?v=1 {web.url}/ {web.url}/x.tar /d/
        ADD --chmod=755 --chown=7:8 {web.url}/ /named
        ADD --unpack=true {web.url}/x.tar /unpacked
    """)
    assert sorted(os.listdir(image.root / "d")) == ["__unnamed__", "a b.txt", "x.tar"]
    assert (image.stat("/d/a b.txt").st_mode & 0o777, image.stat("/d/a b.txt").st_mtime) == (0o600, 1640995200)
    assert (image.stat("/named").st_mode & 0o777, image.stat("/named").st_uid) == (0o755, 7)
    assert image.text("/unpacked/inner") == "packed"


def test_a_download_is_repeated_only_if_it_changed(slipway, web):
    dockerfile = f"FROM scratch\nADD {web.url}/f /f\n"
    web.files["/f"] = b"one"
    assert slipway.build(dockerfile).digest == slipway.build(dockerfile).digest
    web.files["/f"] = b"two"
    assert slipway.build(dockerfile).text("/f") == "two"
    assert web.statuses == [200, 304, 200]


def test_a_checksum_is_verified_and_spares_the_network(slipway, web):
    web.files["/f"] = b"one"
    message = slipway.fail(f"FROM scratch\nADD --checksum={sha256(b'two')} {web.url}/f /f\n")
    assert "Dockerfile:2" in message
    assert sha256(b"one") in message
    for name in ("f", "g"):
        assert slipway.build(f"FROM scratch\nADD --checksum={sha256(b'one')} {web.url}/f /{name}").text(name) == "one"
    assert web.statuses == [200, 200]


def test_a_private_download_takes_a_token_and_shows_no_password(slipway, web):
    web.files["/private"] = b"mine"
    assert "404" in slipway.fail(f"FROM scratch\nADD {web.url}/absent /f\n")
    dockerfile = f"FROM scratch\nARG URL={web.url}\nADD $URL/private /f\n"
    message = slipway.fail(dockerfile, "--build-arg=URL=" + web.url.replace("//", "//me:hunter2@"))
    assert "HTTP_AUTH_TOKEN_127.0.0.1" in message
    assert "hunter2" not in message
    slipway.env["TOKEN"] = "open-sesame"
    assert slipway.build(dockerfile, "--secret=id=HTTP_AUTH_TOKEN_127.0.0.1,env=TOKEN").text("/f") == "mine"


def test_a_content_encoding_is_undone(slipway, web):
    packed = gzip.compress(b"plain")
    web.files = {"/encoded": packed, "/f.gz": packed}
    image = slipway.build(f"FROM scratch\nADD --checksum={sha256(b'plain')} {web.url}/encoded /\nADD {web.url}/f.gz /")
    assert (image.text("/encoded"), (image.root / "f.gz").read_bytes()) == ("plain", packed)


@pytest.mark.parametrize("line", ['ADD ["URL", "/f"]', "ADD URL /f", 'RUN : "--index=URL" && false', "ADD --x URL /"])
def test_a_password_in_the_dockerfile_is_in_no_title_or_excerpt(slipway, web, line):
    url = web.url.replace("//", "//me:hunter2@") + "/absent"
    line = line.replace("URL", url)
    message = slipway.fail(f"FROM base\n{line}\n", status=2 if "--x " in line else 1)
    assert "//me:xxxxxxx@" in message
    assert "hunter2" not in message


def test_a_dockerfile_at_a_url(slipway, git, web):
    web.files["/D"] = b"FROM scratch\nCOPY . /\n"
    for name, text in {"f": "local", "hidden": "", ".dockerignore": "hidden\n.*"}.items():
        slipway.write(name, text)
    assert os.listdir(build_context(slipway, slipway.context, "-f", f"{web.url}/D").root) == ["f"]
    repository = git.create("r")
    repository.commit({"f": "remote"})
    assert build_context(slipway, repository.url, "-f", f"{web.url}/D").text("/f") == "remote"


def test_git_settings_in_the_users_variables_apply(slipway, git):
    git.create("r").commit({"f": "moved"})
    slipway.env |= {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{git.url}/r.git.insteadOf",
        "GIT_CONFIG_VALUE_0": f"{git.url}/old.git",
    }
    assert slipway.build(f"FROM scratch\nADD {git.url}/old.git /").text("/f") == "moved"


def test_a_repository_by_any_kind_of_ref(slipway, git):
    repository = git.create("r")
    first = repository.commit({"v": "1", "sub/run": "#!/bin/sh\n", "sub/skip": ""})
    repository.git("tag", "-a", "-m", "One", "v1")
    repository.git("update-ref", "refs/pull/7/head", repository.commit({"v": "2"}))
    repository.commit({"v": "3"})
    refs = {"head": "", "tag": "#v1", "commit": f"#{first}", "short": f"#{first[:9]}", "pull": "#pull/7/head"}
    lines = [f"ADD {repository.url}{ref} /{name}" for name, ref in refs.items()]
    previous = os.umask(0o077)
    try:
        image = slipway.build("\n".join(["FROM scratch", *lines, f"ADD --exclude=skip {repository.url}#main:sub /sub"]))
    finally:
        os.umask(previous)
    assert [image.text(f"/{name}/v") for name in refs] == ["3", "1", "1", "1", "2"]
    assert sorted(os.listdir(image.root / "head")) == ["sub", "v"]
    assert os.listdir(image.root / "sub") == ["run"]
    assert [image.stat(path).st_mode & 0o777 for path in ("/head/v", "/head/sub", "/sub/run")] == [0o644, 0o755, 0o755]
    assert "no branch, tag or commit" in slipway.fail(f"FROM scratch\nADD {repository.url}#v2 /r", status=2)
    assert "has no directory" in slipway.fail(f"FROM scratch\nADD {repository.url}#v1:v /r")
    assert first in slipway.fail(f"FROM scratch\nADD --checksum=0123456 {repository.url}#v1 /r")


def test_a_branch_is_followed_and_a_commit_is_fetched_once(slipway, git):
    repository = git.create("r")
    first = repository.commit({"v": "1"})
    assert slipway.build(f"FROM scratch\nADD {repository.url}#main /r").text("/r/v") == "1"
    repository.commit({"v": "2"})
    assert slipway.build(f"FROM scratch\nADD {repository.url}#main /r").text("/r/v") == "2"
    git.requests.clear()
    assert slipway.build(f"FROM scratch\nADD {repository.url}#{first} /old").text("/old/v") == "1"
    assert not git.requests


def test_submodules_and_the_git_folder_of_a_private_repository(slipway, git):
    inner, outer = git.create("inner"), git.create("outer")
    commit = outer.add_submodule("third", "../inner.git", inner.commit({"f": "inner"}))
    outer.git("tag", "v1")
    git.authorization = base64.b64encode(b"x-access-token:hunter2").decode()
    dockerfile = f"FROM scratch\nADD --keep-git-dir {outer.url}#v1 /kept\nADD {outer.url}#v1 /plain\n"
    assert "GIT_AUTH_TOKEN" in slipway.fail(dockerfile, status=3)
    slipway.env["GIT_AUTH_TOKEN"] = "hunter2"
    image = slipway.build(dockerfile, "--secret=id=GIT_AUTH_TOKEN")
    assert os.listdir(image.root / "plain/third") == ["f"]
    assert tool("git", "-C", image.root / "kept", "rev-parse", "HEAD").strip() == commit
    assert tool("git", "-C", image.root / "kept", "describe", "--tags", "--dirty") == "v1\n"
    assert tool("git", "-C", image.root / "kept/third", "ls-files") == "f\n"
    everything = b"".join(path.read_bytes() for path in image.root.rglob("*") if path.is_file())
    assert git.authorization.encode() not in everything
    assert b"hunter2" not in everything


def test_contexts_from_git_urls_and_standard_input(slipway, git, web):
    dockerfile = "FROM scratch\nCOPY f /\n"
    repository = git.create("r")
    repository.commit({"Dockerfile": dockerfile, "f": "top", "sub/Other": dockerfile, "sub/f": "below"})
    assert build_context(slipway, repository.url).text("/f") == "top"
    assert build_context(slipway, f"{repository.url}#main:sub", "-f", "Other").text("/f") == "below"
    assert build_context(slipway, repository.url, "-f", "-", input="FROM scratch\nCOPY f /g").text("/g") == "top"

    archive = gzip.compress(make_tar([entry("Dockerfile", dockerfile.encode()), entry("f", b"packed")]))
    web.files = {"/c.tgz": archive, "/Dockerfile": b"FROM scratch\nENV A=url\n", "/one": b"single"}
    assert build_context(slipway, f"{web.url}/c.tgz").text("/f") == "packed"
    assert build_context(slipway, "-", input=archive, text=False).text("/f") == "packed"
    assert "A=url" in build_context(slipway, f"{web.url}/Dockerfile").config["config"]["Env"]
    assert "A=in" in build_context(slipway, "-", input="FROM scratch\nENV A=in").config["config"]["Env"]
    assert "cannot both" in slipway("build", "-f", "-", "-", status=2).stderr

    named = [f"--build-context=repo={repository.url}#main:sub", f"--build-context=file={web.url}/one"]
    image = slipway.build("FROM scratch\nCOPY --from=repo f /f\nCOPY --from=file / /d/", *named)
    assert (image.text("/f"), os.listdir(image.root / "d")) == ("below", ["one"])


def test_git_over_ssh_uses_the_offered_key(slipway, git, tmp_path):
    repository = git.create("r")
    repository.commit({"f": "private"})
    with SshServer(tmp_path / "ssh") as server:
        (tmp_path / "known_hosts").write_text(server.known_hosts)
        options = f"-F /dev/null -o BatchMode=yes -o IdentityFile=none -o UserKnownHostsFile={tmp_path}/known_hosts"
        slipway.env["GIT_SSH_COMMAND"] = f"ssh {options}"
        slipway.env.pop("SSH_AUTH_SOCK", None)
        dockerfile = f"FROM scratch\nADD ssh://root@127.0.0.1:{server.port}{repository.folder} /r\n"
        assert "--ssh default" in slipway.fail(dockerfile, status=3)
        assert slipway.build(dockerfile, f"--ssh=default={server.key}").text("/r/f") == "private"


def test_a_step_talks_to_the_agent_as_any_user(slipway, tmp_path):
    key = tmp_path / "key"
    tool("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    program = tool("which", "ssh-add").strip()
    libraries = [word for word in tool("ldd", program).split() if word.startswith("/")]
    for path in [program, *libraries]:
        with open(path, "rb") as file:
            slipway.write(path[1:], file.read(), 0o755)
    dockerfile = f"""
        FROM base
        COPY . /
        USER app
        RUN --mount=type=ssh,uid=1000,required {program} -L >/home/app/keys
    """
    assert "add --ssh default" in slipway.fail(dockerfile)
    image = slipway.build(dockerfile, f"--ssh=default={key}")
    assert image.text("/home/app/keys").split()[1] == key.with_suffix(".pub").read_text().split()[1]
    assert not (image.root / "run").exists()
    assert "private key" in slipway.fail(dockerfile, f"--ssh=default={key}.pub", status=2)


def test_a_key_as_users_save_it(slipway, tmp_path):
    key = tmp_path / "key"
    tool("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    clean = key.read_bytes()
    for saved in (clean.strip(), clean.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf\n" + clean):
        key.write_bytes(saved)
        slipway.build("FROM scratch\nENV A=1", f"--ssh=default={key}")
    slipway(*slipway.build_args("FROM scratch\nENV A=1", "--ssh=default=/dev/stdin"), input=clean.decode())


@pytest.mark.parametrize("flag", ["--cgroup-parent=a", "--call=outline", "--allow=security.insecure"])
def test_a_flag_of_buildx_that_has_no_meaning_is_refused(slipway, flag):
    assert f"{flag.split('=')[0]} is not supported" in slipway.fail("FROM scratch", flag, status=2)
    slipway.build("FROM scratch\nENV A=1", "--provenance=false", "--allow=network.host")
