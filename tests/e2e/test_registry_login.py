"""Credentials: where they are found, where `login` puts them, and that no message shows them."""
# ruff: noqa: F811

import json
import os
import pty
import subprocess
import termios

import pytest
from harness import entry, write_layout
from registry_lab import BASIC, IDENTITY_TOKEN, PASSWORD, USER, lab, registries  # noqa: F401

HELPER = """#!/bin/sh
vault=$(dirname "$0")/vault
case $1 in
  store) cat >"$vault" ;;
  erase) rm "$vault" ;;
  get) grep -F "$(cat)" "$vault" 2>/dev/null || { echo "credentials not found in native keychain"; exit 1; } ;;
esac
"""


def push(lab, front, status=0):
    layout = lab.slipway.folder / "layout"
    if not layout.exists():
        write_layout(layout, [[entry("file", b"text")]])
    return lab.slipway("push", f"oci:{layout}", f"{front.host}/{lab.repository}", status=status).stderr


def log_in(slipway, host, password=PASSWORD, status=0):
    return slipway("login", "-u", USER, "--password-stdin", host, input=password + "\r\n", status=status)


@pytest.mark.parametrize("kind", ["token", "basic"])
def test_login_and_logout(lab, slipway, kind):
    front = lab.front(kind, logged_in=False)
    before = {"auths": {"other.test": {"auth": "YTpi"}}, "detachKeys": "ctrl-e"}
    lab.docker_config.write_text(json.dumps(before))
    message = log_in(slipway, front.host, "wrong-password", status=3).stderr
    assert "401" in message
    assert "wrong-password" not in message
    assert "YnVpbGRlcj" not in message  # the token server repeats the header that it refuses
    assert json.loads(lab.docker_config.read_text()) == before

    log_in(slipway, f"https://{front.host}/v2/")
    assert lab.docker_config.stat().st_mode & 0o777 == 0o600
    push(lab, front)
    access = [f"--authfile={lab.docker_config}", f"--cert-dir={lab.keys}/trusted"]
    assert json.loads(lab.skopeo("list-tags", *access, f"docker://{front.host}/{lab.repository}"))["Tags"] == ["latest"]
    slipway("logout", front.host)
    assert json.loads(lab.docker_config.read_text()) == before
    assert f"slipway login {front.host}" in push(lab, front, status=3)


@pytest.mark.parametrize("key", ["credsStore", "credHelpers"])
def test_a_credential_helper(lab, slipway, key):
    front = lab.front(logged_in=False)
    lab.docker_config.write_text(json.dumps({key: "lab" if key == "credsStore" else {front.host: "lab"}}))
    assert "docker-credential-lab" in push(lab, front, status=3)
    vault = slipway.write("docker-credential-lab", HELPER, 0o755).with_name("vault")
    slipway.env["PATH"] += f":{slipway.context}"
    log_in(slipway, front.host)
    assert json.loads(vault.read_text()) == {"ServerURL": front.host, "Username": USER, "Secret": PASSWORD}
    assert BASIC not in lab.docker_config.read_text()
    push(lab, front)
    vault.write_text(json.dumps({"ServerURL": front.host, "Username": "<token>", "Secret": IDENTITY_TOKEN}))
    push(lab, front)
    slipway("logout", front.host)
    assert not vault.exists()
    assert "slipway login" in push(lab, front, status=3)


def test_an_identity_token_in_podmans_file(lab, slipway):
    front = lab.front(logged_in=False)
    auths = {f"{front.host}/{lab.repository}": {"identitytoken": IDENTITY_TOKEN}, front.host: {"auth": "YTpi"}}
    slipway.env["REGISTRY_AUTH_FILE"] = str(slipway.write("auth.json", json.dumps({"auths": auths})))
    push(lab, front)


def test_a_public_image_needs_no_credentials(lab, slipway, busybox):
    name = lab.seed(lab.front(logged_in=False), busybox, f"public/{lab.repository}")
    assert slipway("run", name, "echo", "hello").stdout == "hello\n"


def test_a_damaged_config_is_named_but_not_quoted(lab, slipway):
    front = lab.front()
    lab.docker_config.write_text(lab.docker_config.read_text()[:-4])
    message = push(lab, front, status=2)
    assert "config.json" in message
    assert BASIC not in message


def test_the_prompt_hides_the_password(lab, slipway):
    front = lab.front("basic", logged_in=False)
    keyboard, terminal = pty.openpty()
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    with subprocess.Popen([slipway.program, "login", front.host], env=slipway.env, **streams) as process:
        screen = b""
        for question, typed in [(b"Username: ", USER), (b"Password: ", PASSWORD), (b"logged in", "")]:
            while question not in screen and b"error" not in screen:
                screen += os.read(keyboard, 1000)
            os.write(keyboard, typed.encode() + b"\n")
    assert process.returncode == 0
    assert USER.encode() in screen
    assert PASSWORD.encode() not in screen
    assert termios.tcgetattr(terminal)[3] & termios.ECHO
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.parametrize("flags", [[], ["-u", "a"], ["--password-stdin"], ["-u", "a:b", "-p", "c"]])
def test_incomplete_logins(lab, slipway, flags):
    front = lab.front(logged_in=False)
    slipway("login", *flags, front.host, status=2)
    assert front.log == []
