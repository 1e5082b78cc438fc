"""An error gives the place, the source line, the cause and a remedy, and the right exit status."""

import os
import subprocess

import pytest


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("RUN exit 42", 1, ["42"]),
        ("RUN no-such-program", 1, ["127", "PATH"]),
        ('RUN ["no-such-program"]', 1, ["cannot start", "PATH"]),
        ("COPY setup.pyy /", 1, ["not found", 'did you mean "setup.py"']),
        ("COPY private.key /", 1, [".dockerignore excludes it"]),
        ("COPY ../Dockerfile /", 1, ["not found"]),
        ("COPY escape/Dockerfile /", 1, ["not found"]),
        ("COPY setup.py /etc/passwd/x", 1, ["is a file"]),
        ("COPY loop /", 2, ["loop"]),
        ("RUN --mount=type=cache,target=/etc/passwd true", 1, ["not a directory"]),
        ("CPOY a b", 2, ["COPY"]),
    ],
)
def test_a_faulty_line(slipway, line, status, words):
    slipway.write("setup.py")
    slipway.write("private.key")
    slipway.write(".dockerignore", "*.key")
    (slipway.context / "escape").symlink_to(slipway.folder)
    (slipway.context / "loop").symlink_to("loop")
    message = slipway.fail(f"FROM base\n\n{line}\n", "-q", status=status)
    for word in ["Dockerfile:3", f"3 | {line}", "hint:", *words]:
        assert word in message


def test_an_unknown_user(slipway):
    assert 'did you mean "app"' in slipway.fail("FROM base\nUSER ap\nRUN true\n")


@pytest.mark.parametrize(
    ("flags", "word"),
    [
        (["--tagret=x"], '"--target"'),
        (["--target=nothing"], "nothing"),
        (["--add-host=x"], "NAME=ADDRESS"),
        (["--secret=id=x,src=absent"], "absent"),
        (["--build-context=x"], "NAME=SOURCE"),
        (["--verify-compiles=101"], "from 0 to 100"),
        (["--verify-compiles=5", "--no-compile-cache"], "cannot be combined"),
        (["--network=bridge"], "bridge"),
        (["-t", "UPPER"], "UPPER"),
        (["--iidfile=absent/id"], "absent/id"),
        (["--build-arg=SOURCE_DATE_EPOCH=today"], "seconds"),
    ],
)
def test_a_faulty_flag(slipway, flags, word):
    assert word in slipway.fail("FROM base\n", *flags, status=2)


def test_no_dockerfile(slipway):
    assert "no stack.toml, Dockerfile" in slipway("build", slipway.context, status=2).stderr


def test_an_empty_value_is_not_the_next_word(slipway):
    assert slipway.build("FROM base\nLABEL a=b\n", "--target=").config["config"]["Labels"] == {"a": "b"}


def test_habits_from_other_programs_get_a_hint(slipway):
    assert "slipway import OLD NEW" in slipway("tag", "a", "b", status=2).stderr
    assert "commas" in slipway("audit", "--gpu", "a100", "h100", "context", status=2).stderr


def test_a_reader_that_left_gets_no_message_but_a_full_disk_does(slipway):
    def complaint(output):
        result = subprocess.run([slipway.program, "--help"], stdout=output, stderr=subprocess.PIPE, check=False)
        os.close(output)
        assert result.returncode == 3
        return result.stderr

    reader, writer = os.pipe()
    os.close(reader)
    assert complaint(writer) == b""
    assert b"No space" in complaint(os.open("/dev/full", os.O_WRONLY))
