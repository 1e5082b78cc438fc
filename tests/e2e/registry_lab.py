"""Debian's docker-registry on loopback, a token server for it, and a front that records requests and injects faults.

registry_habits.py has the modes in which the front behaves like a hosted registry.
A test module gets the fixtures with `from registry_lab import lab, registries  # noqa: F401`.
"""

import base64
import http.client
import json
import os
import re
import shutil
import ssl
import subprocess
import threading
import time
import uuid
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from harness import Image, tool
from site_lab import make_authority

USER = "builder"
PASSWORD = "s3cret:with spaces&%"
PASSWORD_BCRYPT = "$2b$04$gQBlN3G0ju1/UiKi21cDc.JdKs.KUyvSWCXrHnJYpir6wYgnoTh.6"
BASIC = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
IDENTITY_TOKEN = "refresh+token/1"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    peeked = None

    def handle(self):
        with suppress(OSError):  # clients hang up, on a certificate for example
            super().handle()

    def log_message(self, *args):
        pass

    def peek_body(self):
        """The body, which `read_body` then returns again."""
        self.peeked = self.read_body()
        return self.peeked

    def read_body(self):
        peeked, self.peeked = self.peeked, None
        return self.rfile.read(int(self.headers.get("Content-Length", 0))) if peeked is None else peeked

    def reply(self, status, body=b"", headers=None, cut_at=None):
        self.send_response_only(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[:cut_at])
        self.close_connection |= cut_at is not None

    def do_GET(self):
        self.server.respond(self)

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_GET


@contextmanager
def serving(respond, keys=None):
    """Serves `respond(handler)`, with TLS if there are keys, and yields HOST:PORT."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False) as server:
        server.request_queue_size = 64
        server.server_bind()
        server.server_activate()
        server.respond = respond
        if keys:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(keys / "server.pem", keys / "server.key")
            server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


class TokenServer:
    """Grants USER everything but pushes under readonly/, and anybody pulls under public/."""

    def __init__(self, keys):
        self.keys = keys
        request = ["req", "-x509", "-nodes", "-days", "2", "-newkey", "rsa:2048", "-subj", "/CN=tokens"]
        tool("openssl", *request, "-keyout", "token.key", "-out", "token.pem", cwd=keys)

    def sign(self, access):
        def encoded(data):
            return base64.urlsafe_b64encode(data).rstrip(b"=")

        certificate = "".join((self.keys / "token.pem").read_text().splitlines()[1:-1])
        now = int(time.time())
        claims = {"iss": "lab", "aud": "lab", "nbf": now, "exp": now + 600, "jti": uuid.uuid4().hex, "access": access}
        text = b".".join(
            encoded(json.dumps(part).encode()) for part in ({"alg": "RS256", "x5c": [certificate]}, claims)
        )
        command = ["openssl", "dgst", "-sha256", "-sign", self.keys / "token.key"]
        return (text + b"." + encoded(subprocess.check_output(command, input=text))).decode()

    def __call__(self, request):
        fields = parse_qs(request.read_body().decode() or urlsplit(request.path).query)
        given = fields.get("refresh_token", [request.headers["Authorization"]])[0]
        if given not in (None, f"Basic {BASIC}", IDENTITY_TOKEN):
            return request.reply(401, json.dumps({"details": f"incorrect credentials {given}"}).encode())
        access = []
        for scope in " ".join(fields.get("scope", [])).split():
            kind, name, actions = scope.split(":")
            allowed = {"pull"} if given or name.startswith("public/") else set()
            if given and not name.startswith("readonly/"):
                allowed |= {"push", "delete"}
            access.append({"type": kind, "name": name, "actions": sorted(allowed & set(actions.split(",")))})
        key = "token" if request.command == "GET" else "access_token"
        return request.reply(200, json.dumps({key: self.sign(access), "expires_in": 300}).encode())


@contextmanager
def running_registry(folder, keys, auth):
    folder.mkdir()
    config = {
        "version": "0.1",
        "log": {"accesslog": {"disabled": True}},
        "storage": {"filesystem": {"rootdirectory": str(folder / "data")}, "delete": {"enabled": True}},
        "http": {"addr": "127.0.0.1:0", "tls": {"certificate": f"{keys}/server.pem", "key": f"{keys}/server.key"}},
    }
    (folder / "config.yml").write_text(json.dumps(config | ({"auth": auth} if auth else {})))
    log = folder / "log"
    command = [shutil.which("docker-registry"), "serve", folder / "config.yml"]
    # It reads every variable that starts with REGISTRY_.
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, env={}) as process:
        try:
            while not (found := re.search(r"listening on ([\d.:]+),", log.read_text())):
                assert process.poll() is None, log.read_text()
                time.sleep(0.02)
            yield found[1]
        finally:
            process.kill()


@pytest.fixture(scope="session")
def registries(tmp_path_factory):
    """The folder of keys, and the addresses of three registries with TLS: `token`, `basic` and `open`."""
    keys = tmp_path_factory.mktemp("registries")
    make_authority(keys)
    (keys / "trusted").mkdir()
    shutil.copy(keys / "ca.pem", keys / "trusted/ca.crt")
    (keys / "htpasswd").write_text(f"{USER}:{PASSWORD_BCRYPT}\n")
    with ExitStack() as stack:
        realm = f"https://{stack.enter_context(serving(TokenServer(keys), keys))}/token"
        kinds = {
            "token": {
                "token": {"realm": realm, "service": "lab", "issuer": "lab", "rootcertbundle": f"{keys}/token.pem"}
            },
            "basic": {"htpasswd": {"realm": "lab", "path": f"{keys}/htpasswd"}},
            "open": None,
        }
        yield (
            keys,
            {kind: stack.enter_context(running_registry(keys / kind, keys, auth)) for kind, auth in kinds.items()},
        )


@dataclass
class Seen:
    line: str  # "GET /v2/..."
    headers: http.client.HTTPMessage
    port: int  # the client's, which tells connections apart


class Front:
    """A reverse proxy for one registry. `host` goes into the names of images."""

    def __init__(self, backend, keys, scheme):
        self.backend = backend
        self.trust = ssl.create_default_context(cafile=keys / "ca.pem")
        self.scheme = scheme
        self.host = None
        self.log = []
        self.rules = []
        self.habits = []
        self.lock = threading.Lock()

    def on(self, pattern, action, times=1):
        """Has `action(front, request)` answer the next requests whose line matches."""
        self.rules.append([pattern, action, times])

    def adopt(self, habit):
        """Shows every request to `habit`, before any rule."""
        self.habits.append(habit)
        return habit

    def seen(self, pattern):
        return [request for request in self.log if re.search(pattern, request.line)]

    def __call__(self, request):
        line = f"{request.command} {request.path}"
        with self.lock:
            self.log.append(Seen(line, request.headers, request.client_address[1]))
        for habit in self.habits:
            if response := habit(self, request):
                request.read_body()
                request.reply(*response)
                return
        with self.lock:
            rule = next((rule for rule in self.rules if rule[2] > 0 and re.search(rule[0], line)), None)
            if rule:
                rule[2] -= 1
        if rule:
            rule[1](self, request)
        else:
            request.reply(*self.forward(request))

    def forward(self, request, **changed):
        """The registry's status, body and headers. A header that is changed to None is left out."""
        headers = dict(request.headers) | {"X-Forwarded-Proto": self.scheme, "Expect": None} | changed
        connection = http.client.HTTPSConnection(self.backend, context=self.trust)
        try:
            target = urlsplit(request.path)._replace(scheme="", netloc="").geturl()
            connection.request(request.command, target, request.read_body(), {k: v for k, v in headers.items() if v})
            response = connection.getresponse()
            kept_headers = {k: v for k, v in response.getheaders() if k not in ("Transfer-Encoding", "Connection")}
            return response.status, response.read(), kept_headers
        finally:
            connection.close()


def answer(status, body=b"", headers=None):
    def action(front, request):
        request.read_body()
        request.reply(status, body, headers)

    return action


def cut_response(size, **changed):
    return lambda front, request: request.reply(*front.forward(request, **changed), cut_at=size)


def cut_request(front, request):
    request.rfile.read(int(request.headers.get("Content-Length", 0)) // 2)
    request.close_connection = True


def lose_response(front, request):
    front.forward(request)
    request.close_connection = True


def corrupt(front, request):
    status, body, headers = front.forward(request)
    request.reply(status, body[:-1] + bytes([body[-1] ^ 1]) if status == 200 else body, headers)


class Lab:
    """One test's view: Slipway trusts the authority, and `repository` is a name that no other test uses."""

    def __init__(self, slipway, keys, backends, stack):
        self.slipway = slipway
        self.keys = keys
        self.backends = backends
        self.stack = stack
        self.repository = "t" + uuid.uuid4().hex[:12]
        self.docker_config = slipway.folder / "docker/config.json"
        self.docker_config.parent.mkdir()
        slipway.env.pop("REGISTRY_AUTH_FILE", None)
        slipway.env["XDG_RUNTIME_DIR"] = str(slipway.folder / "runtime")
        slipway.env["SLIPWAY_CONFIG"] = str(slipway.folder / "site.toml")
        self.settings("")

    def settings(self, text):
        (self.slipway.folder / "site.toml").write_text(f'ca_certificates = ["{self.keys}/ca.pem"]\n{text}')

    def front(self, kind="token", scheme="https", logged_in=True):
        front = Front(self.backends[kind], self.keys, scheme)
        front.host = self.stack.enter_context(serving(front, self.keys if scheme == "https" else None))
        if logged_in:
            config = json.loads(self.docker_config.read_text()) if self.docker_config.exists() else {"auths": {}}
            config["auths"][front.host] = {"auth": BASIC}
            self.docker_config.write_text(json.dumps(config))
        return front

    def call(self, front, method, path, body=None, **headers):
        """Sends a request for this test's repository past the front of an `open` registry, and returns the body."""
        with closing(http.client.HTTPSConnection(front.backend, context=front.trust)) as connection:
            connection.request(method, f"/v2/{self.repository}/{path}", body, headers)
            response = connection.getresponse()
            assert response.status < 300, response.read()
            return response.read()

    def tags(self, front):
        return sorted(json.loads(self.call(front, "GET", "tags/list"))["tags"] or [])

    def skopeo(self, *args):
        return tool("skopeo", "--insecure-policy", *args, env={"PATH": os.environ["PATH"], "HOME": str(self.keys)})

    def seed(self, front, layout, path, *flags):
        """Has skopeo push a layout past the front. Returns the name by which Slipway finds it."""
        access = [f"--dest-cert-dir={self.keys}/trusted", f"--dest-creds={USER}:{PASSWORD}"]
        self.skopeo("copy", *access, *flags, f"oci:{layout}:latest", f"docker://{front.backend}/{path}")
        return f"{front.host}/{path}"

    def fetch(self, front, path):
        """The image as skopeo pulls it past the front."""
        layout = self.slipway.folder / uuid.uuid4().hex
        access = [f"--src-cert-dir={self.keys}/trusted", f"--src-creds={USER}:{PASSWORD}"]
        self.skopeo("copy", *access, f"docker://{front.backend}/{path}", f"oci:{layout}:latest")
        return Image(layout)


@pytest.fixture
def lab(slipway, registries):
    with ExitStack() as stack:
        yield Lab(slipway, *registries, stack)
