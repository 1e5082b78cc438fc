"""`check` reads a file offline."""

import json


def check(slipway, text, *flags, status=0):
    slipway.write("Dockerfile", text)
    return slipway("check", *flags, "context/Dockerfile", status=status)


def test_findings_have_rule_file_and_line(slipway):
    text = "ARG BASE\nFROM $BASE\nCOPY $nothing /\n"
    report = json.loads(check(slipway, text, "--format=json").stdout)
    found = [(one["rule"], one["severity"], one["file"], one["line"]) for one in report["findings"]]
    assert report["schema"] == 1
    assert ("NeedsValue", "note", "context/Dockerfile", 2) in found
    assert "context/Dockerfile:2" in check(slipway, text).stdout
    (run,) = json.loads(check(slipway, text, "--format=sarif").stdout)["runs"]
    assert [result["ruleId"] for result in run["results"]] == [one[0] for one in found]
    assert not slipway.store.exists()


def test_a_named_context_is_not_an_image(slipway):
    assert "also on line 2" in check(slipway, "FROM base\nFROM base\n").stdout
    assert check(slipway, "FROM base\nFROM base\n", "--build-context=base=absent").stdout == ""


def test_exit_statuses(slipway):
    assert check(slipway, "FROM scratch\n").stdout == ""
    assert "UndefinedVar" in check(slipway, "# check=error=true\nFROM scratch\nENV A=$B\n", status=1).stdout
    result = check(slipway, "FROM scratch\nCOPPY a b\n", "--format=json", status=2)
    assert [(one["rule"], one["line"]) for one in json.loads(result.stdout)["findings"]] == [("Syntax", 2)]
    assert "COPY" in result.stderr


def test_a_build_argument_takes_the_place_of_the_check_directive(slipway):
    text, flag = "FROM scratch\nENV A=$B\n", "--build-arg=BUILDKIT_DOCKERFILE_CHECK="
    assert "UndefinedVar" in check(slipway, text, flag + "error=true", status=1).stdout
    assert "UndefinedVar" in slipway.fail(text, flag + "error=true", status=2)
    assert "UndefinedVar" not in slipway.build("# check=error=true\n" + text, flag + "skip=all").result.stderr
    assert "BUILDKIT_DOCKERFILE_CHECK" in slipway.fail(text, flag + "nonsense", status=2)
