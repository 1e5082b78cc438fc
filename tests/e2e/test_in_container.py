"""Inside a container, Slipway builds, or names exactly the settings that the container lacks."""

import re

import pytest
from container_lab import DEFAULT_CAPABILITIES, container

STEP = """
    FROM base
    RUN --network=none touch /f && chown 5:6 /f && test $(stat -c %u /f) = 5
    USER app
    RUN test $(id -u) = 1000
"""
SECCOMP, UNMASK, VOLUME = "seccomp=unconfined", "systempaths=unconfined", "-v slipway:/data/store"
ROOT_CAPABILITIES = "SYS_ADMIN NET_ADMIN"

BLOCKED = {
    "Docker's defaults": ({"engine": "docker", "volume": False}, {SECCOMP, UNMASK, VOLUME}),
    "Podman's defaults": ({"engine": "podman"}, {SECCOMP, UNMASK}),
    "only the filter": ({"engine": "docker", "masked": False, "uid": 4242}, {SECCOMP}),
    "only a masked /proc": ({"uid": 4242}, {UNMASK}),
    "no volume": ({"masked": False, "volume": False}, {VOLUME}),
    "no volume for real root": ({"added": ROOT_CAPABILITIES, "volume": False}, {VOLUME}),
    "SYS_ADMIN alone": ({"engine": "docker", "added": "SYS_ADMIN"}, {SECCOMP, "--cap-add=NET_ADMIN"}),
    "no capabilities": ({"masked": False, "dropped": DEFAULT_CAPABILITIES}, {"--cap-add=SETFCAP"}),
    "real root without CHOWN": ({"added": ROOT_CAPABILITIES, "dropped": "CHOWN"}, {"--cap-add=CHOWN"}),
}
WORKING = {
    "a user": {"masked": False, "uid": 4242, "dropped": DEFAULT_CAPABILITIES},
    "root with SETFCAP": {"masked": False, "dropped": DEFAULT_CAPABILITIES, "added": "SETFCAP"},
    "real root": {"added": ROOT_CAPABILITIES},
    "real root under Podman's filter": {"engine": "podman", "added": ROOT_CAPABILITIES},
}


def settings_named(text):
    return set(re.findall(r"\w+=unconfined|--cap-add=\w+|-v slipway:[\w/]+", text))


@pytest.mark.parametrize("case", BLOCKED)
def test_the_missing_settings_are_named(user, case):
    settings, missing = BLOCKED[case]
    inside = container(user, **settings)
    assert settings_named(inside("doctor", status=3)) == missing
    assert settings_named(inside.build(STEP, status=3)) == missing


@pytest.mark.parametrize("case", WORKING)
def test_the_documented_settings_suffice(user, case):
    inside = container(user, **WORKING[case])
    assert settings_named(inside("doctor")) == set()
    inside.build(STEP)


def test_without_net_admin_only_offline_steps_fail(user):
    inside = container(user, added="SYS_ADMIN")
    assert settings_named(inside("doctor")) == {"--cap-add=NET_ADMIN"}
    inside.build("FROM base\nRUN true\n")
    assert settings_named(inside.build(STEP, status=3)) == {"--cap-add=NET_ADMIN"}


def test_a_success_in_another_container_is_not_remembered(user):
    container(user, masked=False).build(STEP)
    assert settings_named(container(user).build(STEP, status=3)) == {UNMASK}
