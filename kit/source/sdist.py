"""sdist.py NAME SPECIFIER INDEX SHA256 PYTHON_VERSION FILE

Downloads a source distribution to FILE, without running any of its code. INDEX and SHA256 may be empty.
"""

from __future__ import annotations

import base64
import hashlib
import netrc
import os
import re
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path
from urllib.parse import unquote, urlsplit

NETRC = "/root/.netrc"
TIMEOUT_SECONDS = 300  # how long the server may stay silent


def find_url(name: str, specifier: str, index: str, python_version: str) -> str:
    """Lets uv resolve the one requirement, and reads the URL from uv's answer."""
    os.environ["UV_PYTHON_DOWNLOADS"] = "never"
    with tempfile.TemporaryDirectory() as directory:
        # uv would build the sdist to learn its requirements, unless the configuration states them.
        config = Path(directory, "uv.toml")
        config.write_text(f'[[dependency-metadata]]\nname = "{name}"\nrequires-dist = []\n')

        command = ["/opt/installers/bin/uv", "--config-file", str(config), "pip", "compile", "-q", "-"]
        command += ["--python", sys.executable, "--python-version", python_version]
        command += ["--no-binary", ":all:", "--format", "pylock.toml"]
        if index:
            command += ["--index", index]
        pylock = subprocess.run(command, input=name + specifier, stdout=subprocess.PIPE, text=True, check=True).stdout
    (url,) = re.findall(r'^sdist = \{ url = "([^"]+)"', pylock, re.MULTILINE)
    return str(url)


def credentials_for(host: str) -> str | None:
    """Returns "USER:PASSWORD" from the URL of the site's index if that has this host, or else from .netrc."""
    netrc_entry = netrc.netrc(NETRC).authenticators(host) if Path(NETRC).exists() else None
    site_index = urlsplit(os.environ.get("UV_INDEX_URL", ""))
    if site_index.username and site_index.hostname == host:
        return f"{unquote(site_index.username)}:{unquote(site_index.password or '')}"
    if netrc_entry:
        user, _, password = netrc_entry
        return f"{user}:{password}"
    return None


def download(url: str) -> bytes:
    request = urllib.request.Request(url)
    credentials = credentials_for(urlsplit(url).hostname or "")
    if credentials:
        token = base64.b64encode(credentials.encode()).decode()
        # A redirect may lead to another host, which must not see the credentials.
        request.add_unredirected_header("Authorization", f"Basic {token}")
    with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
        return bytes(response.read())


def main() -> None:
    name, specifier, index, locked_sha256, python_version, file = sys.argv[1:]
    content = download(find_url(name, specifier, index, python_version))
    sha256 = hashlib.sha256(content).hexdigest()
    if locked_sha256 and sha256 != locked_sha256:
        sys.exit(f"slipway: error: {name}{specifier} has the SHA-256 {sha256}, but the lock says {locked_sha256}")
    Path(file).write_bytes(content)


main()
