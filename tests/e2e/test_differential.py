"""Each case of tests/differential gives the image that BuildKit gave, or fails as it did."""

import re
import subprocess

import pytest
from cases import load_cases, load_expected
from describe import Describer


@pytest.fixture(scope="session")
def describe(busybox):
    return Describer(busybox)


@pytest.mark.parametrize("case", list(load_cases()), ids=str)
def test_as_buildkit(slipway, describe, case):
    expected = load_expected(case.group)[case.name]
    if case.differs:
        assert case.ours.strip() != expected, "this is no difference any more"
        expected = case.ours.strip()
    command = [slipway.program, *case.prepare(slipway.context, slipway.base)]
    environment = case.environment(slipway.env)
    result = subprocess.run(
        command, cwd=slipway.context, env=environment, capture_output=True, errors="replace", timeout=300, check=False
    )
    assert "Sanitizer" not in result.stderr
    if expected == "fails":
        assert_fails_for_its_reason(result, case.failure)
    else:
        assert result.returncode == 0, result.stderr
        assert describe(slipway.folder / "image") == expected, result.stderr


def assert_fails_for_its_reason(result, failure):
    assert result.returncode == failure["status"], result.stderr
    assert failure["says"] in result.stderr
    if "line" in failure:
        assert re.search(rf"^\S+:{failure['line']}(:\d+)?: error: ", result.stderr, re.M), result.stderr
