"""The habits of hosted registries, as modes of the front in registry_lab.py: `front.adopt(ImmutableTags())`.

A habit sees each request before the real registry does. The habit returns the answer to give in the registry's
place, as a status, a body and headers, or returns None to let the request pass.
"""

import base64
import json
import re
import uuid
from urllib.parse import parse_qs, urlsplit


def refusal(status, code, message, headers=None):
    return status, json.dumps({"errors": [{"code": code, "message": message}]}).encode(), headers or {}


def is_manifest(request, method):
    return request.command == method and "/manifests/" in request.path


class OwnTokens:
    """Puts a token server of the front's own before an `open` registry."""

    def __init__(self):
        self.tokens = {}  # the scopes of each valid token

    def challenge(self, front):
        header = f'Bearer realm="{front.scheme}://{front.host}/token",service="lab"'
        return refusal(401, "UNAUTHORIZED", "authentication required", {"WWW-Authenticate": header})

    def issue(self, request):
        token = uuid.uuid4().hex
        self.tokens[f"Bearer {token}"] = parse_qs(urlsplit(request.path).query).get("scope", [])
        return 200, json.dumps({"token": token, "expires_in": 300}).encode(), {}


class ExpiringPasswords(OwnTokens):
    """Google's Artifact Registry. A credential helper prints `vault`, whose password lasts until `expire()`.

    `style` says who refuses an old password: the registry ("basic"), or the token server ("bearer"). With
    "anonymous", the token server hands out a token that the registry then refuses.
    """

    def __init__(self, vault, style):
        super().__init__()
        self.vault = vault
        self.style = style
        self.expire()

    def expire(self):
        password = uuid.uuid4().hex
        self.header = "Basic " + base64.b64encode(f"oauth2:{password}".encode()).decode()
        self.vault.write_text(json.dumps({"Username": "oauth2", "Secret": password}))
        self.tokens.clear()

    def __call__(self, front, request):
        given = request.headers["Authorization"]
        if request.path.startswith("/token"):
            if given == self.header:
                return self.issue(request)
            if self.style == "anonymous":
                return 200, b'{"token": "anonymous"}', {}
            return refusal(401, "UNAUTHORIZED", "authentication failed")
        if self.style == "basic":
            challenge = refusal(401, "UNAUTHORIZED", "expired", {"WWW-Authenticate": 'Basic realm="lab"'})
            return None if given == self.header else challenge
        if given == "Bearer anonymous":
            return refusal(403, "DENIED", "unauthenticated request")
        return None if given in self.tokens else self.challenge(front)


class HiddenUntilCreated(OwnTokens):
    """Quay and Docker Hub. A repository that does not exist reads as 401.

    `created_by` is "token" if a token with the right to push creates the repository, and otherwise "manifest".
    """

    def __init__(self, created_by):
        super().__init__()
        self.created_by = created_by
        self.exists = False

    def __call__(self, front, request):
        if request.path.startswith("/token"):
            self.exists |= self.created_by == "token" and "push" in request.path
            return self.issue(request)
        is_read = request.command in ("GET", "HEAD")
        if request.headers["Authorization"] not in self.tokens or (is_read and not self.exists):
            return self.challenge(front)
        self.exists |= is_manifest(request, "PUT")
        return None


class ChunkLimit:
    """GHCR refuses a large chunk with 416. A reverse proxy refuses any large body with 413."""

    def __init__(self, size, status=416, methods=("PATCH",)):
        self.size = size
        self.status = status
        self.methods = methods
        self.refusals = 0

    def __call__(self, front, request):
        if request.command not in self.methods or int(request.headers.get("Content-Length", 0)) <= self.size:
            return None
        self.refusals += 1
        return refusal(self.status, "SIZE_INVALID", "the body is too large")


class UploadTimeLimit:
    """GHCR ends an upload after ten minutes. Here time is counted in bytes, and each request costs `latency` more.

    The clock starts with each "request", or with each upload "session".
    """

    def __init__(self, budget, per, latency=0):
        self.budget = budget
        self.per = per
        self.latency = latency
        self.spent = {}

    def __call__(self, front, request):
        session = re.search(r"/uploads/([^?]+)", request.path)
        if not session:
            return None
        cost = int(request.headers.get("Content-Length", 0)) + self.latency
        if self.per == "request":
            return refusal(504, "UNKNOWN", "timed out") if cost > self.budget else None
        self.spent[session[1]] = self.spent.get(session[1], 0) + cost
        return refusal(404, "BLOB_UPLOAD_UNKNOWN", "expired") if self.spent[session[1]] > self.budget else None


class ManifestLimits:
    """ECR limits the number of layers, and GitLab also the size of a manifest."""

    def __init__(self, layers=500, size=256_000):
        self.layers = layers
        self.size = size
        self.refusals = 0

    def __call__(self, front, request):
        if not is_manifest(request, "PUT"):
            return None
        body = request.peek_body()
        if len(body) <= self.size and len(json.loads(body)["layers"]) <= self.layers:
            return None
        self.refusals += 1
        return refusal(400, "MANIFEST_INVALID", "over the limit")


class CountedPulls:
    """Docker Hub counts each GET of a manifest, but no HEAD."""

    def __init__(self, allowed=200):
        self.allowed = allowed
        self.pulls = 0

    def __call__(self, front, request):
        if not is_manifest(request, "GET"):
            return None
        self.pulls += 1
        if self.pulls <= self.allowed:
            return None
        return refusal(429, "TOOMANYREQUESTS", "pull rate limit", {"Retry-After": "21600"})


class ImmutableTags:
    """Harbor answers any PUT of an existing tag with 412, and ECR with 400."""

    def __init__(self, status=412):
        self.status = status
        self.tags = set()
        self.refusals = 0

    def __call__(self, front, request):
        if not is_manifest(request, "PUT"):
            return None
        if request.path not in self.tags:
            self.tags.add(request.path)
            return None
        self.refusals += 1
        return refusal(self.status, "PRECONDITION", "the tag is immutable")


class PagedTags:
    """Most hosted registries send a long list of tags in pages."""

    def __init__(self, page_size):
        self.page_size = page_size

    def __call__(self, front, request):
        url = urlsplit(request.path)
        if not url.path.endswith("/tags/list"):
            return None
        last = parse_qs(url.query).get("last", [""])[0]
        request.path = url.path
        tags = sorted(tag for tag in json.loads(front.forward(request)[1])["tags"] or [] if tag > last)
        page = tags[: self.page_size]
        link = {"Link": f'<{url.path}?last={page[-1]}>; rel="next"'} if len(tags) > len(page) else {}
        return 200, json.dumps({"tags": page}).encode(), link
