"""How the program presents the findings of `check`. tests/unit/check tests the rules themselves."""

import json


def test_only_an_error_fails_the_check(slipway):
    def report(instruction, status):
        result = slipway("check", "--format=json", "-", input=f"FROM a:1\n{instruction}\n", status=status)
        (finding,) = json.loads(result.stdout)["findings"]
        return finding["rule"], finding["severity"], finding["line"], finding["remedy"]

    assert report("RUN pip install torch>2.6", 1) == ("VersionRedirect", "error", 2, 'quote it: "torch>2.6"')
    assert report("ENV A=1 A=2", 0)[:2] == ("DuplicateKey", "warning")
    assert report("RUN pip install cmake", 0)[:2] == ("UnpinnedTool", "note")


def test_a_secret_is_not_printed(slipway):
    assert "hunter2" not in slipway("check", "-", input="FROM a:1\nARG PASSWORD=hunter2\n").stdout


def test_build_shows_findings_first_and_goes_on(slipway):
    text = "FROM base AS unused\nRUN cp a b || true\nFROM base\nENV A=1 A=2\nENV B=$(c)\nRUN echo started\n"
    shown = slipway.build(text).result.stderr
    assert shown.index("CommandSubstitution") < shown.index("DuplicateKey") < shown.index("started")
    assert "IgnoredFailure" not in shown
    assert "MovingTag" not in shown
