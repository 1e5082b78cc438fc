"""Every stage of five real Dockerfiles equals BuildKit's, by the rehearsal in ../shared."""

import shutil
import sys
from pathlib import Path

import pytest
from harness import tool

REHEARSE = Path(__file__).resolve().parents[3] / "shared/rehearsal/rehearse"


@pytest.mark.skipif(not REHEARSE.exists(), reason="../shared/rehearsal is absent")
def test_the_reference_dockerfiles(slipway):
    assert "60 of 60 stages" in tool(sys.executable, REHEARSE, slipway.program, env=slipway.env)


@pytest.mark.skipif(not REHEARSE.exists(), reason="../shared/rehearsal is absent")
def test_the_same_for_a_user_with_a_single_id(user):
    copy = shutil.copytree(REHEARSE.parents[1], user.folder / "shared")
    told = tool(
        *user.prefix, "/usr/bin/python3", copy / "rehearsal/rehearse", user.program, env=user.env, cwd=user.folder
    )
    assert "60 of 60 stages" in told
