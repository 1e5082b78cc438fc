"""Git repositories, and servers for them on loopback: git's own HTTP back end, and sshd."""

import os
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import tool

IDENTITY = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgSign=false"]


class Repository:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True)
        self.git("init", "-q", "-b", "main")
        self.git("config", "uploadpack.allowFilter", "true")

    def git(self, *args):
        return tool("git", "-C", self.folder, *IDENTITY, *args).strip()

    def commit(self, files):
        """Files that start with #! are executable. Returns the commit."""
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)
            self.git("add", name)
        self.git("commit", "-q", "--allow-empty", "-m", "Change")
        return self.git("rev-parse", "HEAD")

    def add_submodule(self, path, url, commit):
        self.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
        return self.commit({".gitmodules": f'[submodule "{path}"]\npath = {path}\nurl = {url}\n'})


class GitHandler(BaseHTTPRequestHandler):
    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        return body

    def do_GET(self):
        self.server.requests.append(self.path)
        body = self.read_body()
        wanted = self.server.authorization
        if wanted and (self.headers["Authorization"] or "").split()[-1:] != [wanted]:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()
            return
        path, _, query = self.path.partition("?")
        env = os.environ | {
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers["Content-Type"] or "",
            "GIT_PROTOCOL": self.headers["Git-Protocol"] or "",
            "HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or "",
        }
        answer = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True, check=False).stdout
        self.send_response(int(answer[8:11]) if answer.startswith(b"Status: ") else 200)
        self.flush_headers()
        self.wfile.write(answer)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class GitServer(ThreadingHTTPServer):
    """Serves the repositories of a folder. `authorization`, if set, is the last word of the header it wants."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), GitHandler)
        self.folder = folder
        self.requests = []
        self.authorization = None
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def create(self, name):
        repository = Repository(self.folder / f"{name}.git")
        repository.url = f"{self.url}/{name}.git"
        return repository

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class SshServer:
    """sshd for root with the key `self.key`. `self.known_hosts` is a line that trusts it."""

    def __init__(self, folder):
        folder.mkdir()
        self.key = folder / "key"
        for name in ("key", "host"):
            tool("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.known_hosts = f"[127.0.0.1]:{self.port} {(folder / 'host.pub').read_text()}"
        os.makedirs("/run/sshd", exist_ok=True)
        options = [f"ListenAddress=127.0.0.1:{self.port}", f"AuthorizedKeysFile={self.key}.pub", "StrictModes=no"]
        options += ["PidFile=none", "PasswordAuthentication=no", "UsePAM=yes"]
        command = ["/usr/sbin/sshd", "-D", "-f", "/dev/null", "-h", folder / "host", *(f"-o{one}" for one in options)]
        self.process = subprocess.Popen(command)
        while self.process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.02)
        raise RuntimeError("sshd did not start")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
