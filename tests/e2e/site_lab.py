"""A company's network on loopback: an authority, a server with a repository for each client, and a proxy."""

import hashlib
import json
import ssl
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from harness import tool


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    return path


def make_authority(folder):
    """Writes ca.pem, and server.pem with server.key for 127.0.0.1."""
    request = ["openssl", "req", "-x509", "-nodes", "-days", "2", "-newkey", "ec", "-pkeyopt", "group:P-256"]
    authority = ["-subj", "/CN=Throwaway authority", "-addext", "keyUsage=keyCertSign"]
    server = ["-subj", "/CN=server", "-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    tool(*request, *authority, "-keyout", "ca.key", "-out", "ca.pem", cwd=folder)
    tool(
        *request,
        *server,
        "-CA",
        "ca.pem",
        "-CAkey",
        "ca.key",
        "-keyout",
        "server.key",
        "-out",
        "server.pem",
        cwd=folder,
    )


def make_apt_repository(folder, work):
    control = "Package: greeting\nVersion: 1+a~b\nArchitecture: all\nMaintainer: none\nDescription: a test\n"
    put(work / "DEBIAN/control", control).parent.chmod(0o755)
    put(work / "usr/share/greeting", "hello\n")
    folder.mkdir()
    package = folder / "greeting_1+a~b_all.deb"
    tool("dpkg-deb", "--build", work, package)

    def facts(path):
        return hashlib.sha256(path.read_bytes()).hexdigest(), path.stat().st_size

    index = put(
        folder / "Packages", control + "Filename: {}\nSHA256: {}\nSize: {}\n".format(package.name, *facts(package))
    )
    put(folder / "Release", "Date: Sat, 01 Jan 2022 00:00:00 UTC\nSHA256:\n {} {} Packages\n".format(*facts(index)))


def make_rpm_repository(folder):
    primary = put(folder / "repodata/primary.xml", '<metadata packages="0"></metadata>')
    checksum = f'<checksum type="sha256">{hashlib.sha256(primary.read_bytes()).hexdigest()}</checksum>'
    data = f'<data type="primary">{checksum}<location href="repodata/primary.xml"/></data>'
    put(folder / "repodata/repomd.xml", f"<repomd>{data}</repomd>")


def make_git_repository(folder, work):
    put(work / "greeting", "hello\n")
    git = ["git", "-C", work, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    tool(*git, "init", "-q")
    tool(*git, "add", ".")
    tool(*git, "commit", "-qm", "Greet", "--no-gpg-sign")
    tool(*git, "clone", "-q", "--bare", ".", folder)
    tool("git", "-C", folder, "update-server-info")


def make_python_index(folder, name):
    file = f"{name}-1.0-py3-none-any.whl"
    put(folder / name / "index.html", f'<!DOCTYPE html><a href="{file}">{file}</a>')
    with zipfile.ZipFile(folder / name / file, "w") as wheel:
        wheel.writestr(f"{name}.py", "")
        wheel.writestr(f"{name}-1.0.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        wheel.writestr(f"{name}-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{name}-1.0.dist-info/RECORD", "")


def make_conda_channel(folder, work):
    record = {"name": "greeting", "version": "1.0", "build": "0", "build_number": 0, "depends": [], "subdir": "noarch"}
    put(work / "info/index.json", json.dumps(record))
    put(work / "info/files", "greeting\n")
    put(work / "greeting", "hello\n")
    for platform in ("linux-64", "linux-aarch64", "noarch"):
        put(folder / platform / "repodata.json", json.dumps({"info": {"subdir": platform}, "packages": {}}))
    package = folder / "noarch/greeting-1.0-0.tar.bz2"
    with tarfile.open(package, "w:bz2") as tar:
        for name in ("info", "greeting"):
            tar.add(work / name, name)
    record |= {"sha256": hashlib.sha256(package.read_bytes()).hexdigest(), "size": package.stat().st_size}
    put(folder / "noarch/repodata.json", json.dumps({"info": {"subdir": "noarch"}, "packages": {package.name: record}}))


class Handler(SimpleHTTPRequestHandler):
    """Serves files. Asked as a proxy, it serves the same files for any host, and connects nowhere."""

    def translate_path(self, path):
        self.server.requests.append((path, self.headers.get("Proxy-Authorization") or self.headers["Authorization"]))
        return super().translate_path(urlsplit(path).path)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self, folder, keys=None):
        super().__init__(("127.0.0.1", 0), partial(Handler, directory=folder))
        if keys:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(keys / "server.pem", keys / "server.key")
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.requests = []
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if keys else 'http'}://{self.host}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, *_):
        """Clients that distrust the certificate hang up."""

    def stop(self):
        self.shutdown()
        self.server_close()


class Lab:
    def __init__(self, folder):
        make_authority(folder)
        self.authority = folder / "ca.pem"
        files = folder / "files"
        put(files / "greeting", "hello\n")
        put(files / "api/v1/crates", '{"crates": [{"name": "greeting", "max_version": "1.0.0"}], "meta": {"total": 1}}')
        make_apt_repository(files / "apt", folder / "deb")
        make_rpm_repository(files / "rpm")
        make_git_repository(files / "greeting.git", folder / "git")
        make_python_index(files / "simple", "greeting")
        make_python_index(files / "extra", "farewell")
        make_conda_channel(files / "channel", folder / "conda")
        self.secure = Server(files, keys=folder)
        self.plain = Server(files)

    def stop(self):
        self.secure.stop()
        self.plain.stop()
