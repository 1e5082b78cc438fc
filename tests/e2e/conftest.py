"""Fixtures for the end-to-end tests. They run the real program, which $SLIPWAY names."""

import math
import os
import random
import shutil
import tempfile
import time
from pathlib import Path

import pytest
from cleanup import remove_files_of_the_session  # noqa: F401 - a fixture
from compile_lab import compile_lab  # noqa: F401 - a fixture
from harness import Slipway, make_busybox_layout, tool
from recipe_lab import rehearsal  # noqa: F401 - a fixture
from stack_lab import stack, stack_site  # noqa: F401 - fixtures

REPOSITORY = Path(__file__).resolve().parents[2]
SECONDS_OF_DAY = 24 * 3600


def pytest_addoption(parser):
    parser.addoption("--deadline", type=float, help="skip the tests that would start after this Unix time")


def pytest_collection_modifyitems(config, items):
    """With a deadline, the tests that build stacks come last, since each takes ten times as long as the others.

    Each day starts both groups at another test, so that the same tests are not always the ones left out.
    """
    deadline = config.getoption("deadline")
    if not deadline:
        return
    share = random.Random(int(deadline // SECONDS_OF_DAY)).random()
    groups = ([], [])
    for item in items:
        groups[bool({"stack_site", "rehearsal"} & set(item.fixturenames))].append(item)
    items.clear()
    for group in groups:
        first = int(share * len(group))
        items += group[first:] + group[:first]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if time.time() > (item.config.getoption("deadline") or math.inf):
        pytest.skip("the run's deadline has passed")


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


@pytest.fixture
def user(program, busybox):
    """The same for an ordinary user with no name and no subordinate ids, who can reach neither of those files."""
    folder = Path(tempfile.mkdtemp(prefix="slipway-user-"))
    slipway = Slipway(Path(shutil.copy(program, folder)), folder, shutil.copytree(busybox, folder / "base"))
    slipway.prefix = ["setpriv", "--reuid=4242", "--regid=4343", "--clear-groups"]
    slipway.env["HOME"] = str(folder)
    tool("chown", "-R", "4242:4343", folder)
    yield slipway
    tool("rm", "-rf", folder)


@pytest.fixture
def root(slipway):
    """The context, as the root of a system."""
    for name in ("etc", "usr/lib"):
        (slipway.context / name).mkdir(parents=True)
    return slipway.context
