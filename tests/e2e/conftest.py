"""Fixtures for the end-to-end tests. They run the real program, which $SLIPWAY names."""

import os
from pathlib import Path

import pytest
from harness import Slipway, make_busybox_layout
from recipe_lab import rehearsal  # noqa: F401 - a fixture
from stack_lab import stack, stack_site  # noqa: F401 - fixtures

REPOSITORY = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def program():
    return Path(os.environ.get("SLIPWAY", REPOSITORY / "build/slipway")).resolve()


@pytest.fixture(scope="session")
def busybox(tmp_path_factory):
    """An OCI layout, tagged `latest`, with a static BusyBox and the user `app` (1000:1000)."""
    return make_busybox_layout(tmp_path_factory.mktemp("busybox"))


@pytest.fixture
def slipway(program, busybox, tmp_path):
    """The program with an empty store, an empty context, and BusyBox under the name `base`."""
    return Slipway(program, tmp_path, busybox)
