"""What a failed step leaves, and how a user goes on from it."""

import json
import os
import signal
import subprocess

import pytest
from test_isolation import eventually

# Builds what is not there yet, and stops at a source that says "bad".
MAKE = (
    "for n in 1 2 3; do [ /out/$n -nt /src/$n ] && continue; grep -q bad /src/$n && exit 7; "
    "cp /src/$n /out/$n; echo made $n; done"
)
TWO_STAGES = """
    FROM base AS a
    RUN --mount=type=cache,target=/c touch /c/started && sleep {} && echo a ran
    FROM base AS b
    RUN --mount=type=cache,target=/c until [ -e /c/started ]; do sleep 0.05; done; exit {}
    FROM a
    COPY --from=b /etc/passwd /
"""


@pytest.fixture
def failed(slipway):
    for name, text in (("1", "one"), ("2", "two"), ("3", "bad")):
        os.utime(slipway.write(f"src/{name}", text), (1, 1))
    text = f"FROM base\nCOPY src /src\nRUN mkdir -p /out && {MAKE}\nRUN echo after\n"
    assert "made 2\n" in slipway.fail(text)
    return text


def test_other_stages_finish_and_are_kept(slipway):
    message = slipway.fail(TWO_STAGES.format(1, 3))
    assert (message.count("error:"), "Dockerfile:4" in message, "a ran\n" in message) == (1, True, True)
    assert "s a ran\n" not in slipway.build(TWO_STAGES.format(1, 0)).result.stderr


def test_fail_fast_stops_them(slipway):
    message = slipway.fail(TWO_STAGES.format(1000, 3), "--fail-fast")
    assert "INTERRUPTED" in message
    assert "exit status 3" in message


def test_the_whole_log_is_kept_and_the_first_error_shown(slipway):
    noise = "echo 'cc -Werror a.c'; seq 5000; printf 'k.cu(12): %s: no such type\\n' error; seq 5000"
    message = slipway.fail(f"FROM base\nRUN echo fine\nRUN {noise}; echo 'b.c:1:1: error: echo'; exit 1\n", "-q")
    assert "its first error is\n    k.cu(12): error: no such type" in message
    assert "| 5000\n" in message
    assert len(slipway("logs").stdout.splitlines()) == 10003
    slipway.build("FROM base\nRUN echo fine\n")
    assert slipway("logs").stdout == slipway("logs", "--build=1", "stage-0/1").stdout == "fine\n"
    assert [line.split()[2] for line in slipway("logs", "--list").stdout.splitlines()] == ["done", "failed"]
    assert "--list" in slipway("logs", "--build=9", status=2).stderr


@pytest.mark.parametrize(
    ("output", "advice"),
    [
        ("Could not resolve host: a", "proxy"),
        ("SSL certificate problem: unable to get local issuer certificate", "ca_certificates"),
        ("No space left on device", "slipway gc"),
        ("c++: fatal error: Killed signal terminated program cc1plus", "--memory"),
        ("$GPUS", "reads GPUS, with no value"),
    ],
)
def test_the_usual_causes_get_advice(slipway, output, advice):
    assert advice in slipway.fail(f'FROM base\nARG GPUS\nRUN echo "{output}"; false\n').split("hint:")[-1]


def test_shell_has_the_files_variables_user_and_mounts(slipway):
    slipway.write("source", "bound")
    secret = slipway.folder / "token"
    secret.write_text("hunter2")
    mounts = "--mount=target=/ctx --mount=type=cache,target=/c,uid=1000 --mount=type=secret,id=t,env=T"
    text = f"FROM base\nARG A=arg\nUSER app\nWORKDIR /home/app\nRUN {mounts} echo left >f; echo cached >/c/f; false\n"
    slipway.fail(text, "--secret=id=t,src=token")
    script = "echo $A $T $(id -un) $(cat f /c/f /ctx/source); rm f; exit 4"
    assert slipway("shell", input=script, status=4).stdout == "arg hunter2 app left cached bound\n"
    assert slipway("shell", "cat", "f", cwd="/").stdout == "left\n"
    assert not [path for path in slipway.store.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


def test_resume_goes_on_with_an_edited_source_and_is_marked(slipway, failed):
    slipway.write("src/3", "three")
    image = slipway.build(failed, "--resume")
    assert [line[-1] for line in image.result.stderr.splitlines() if line[:-1].endswith("s made ")] == ["3"]
    assert [image.text(f"out/{n}") for n in "123"] == ["one", "two", "three"]
    assert image.config["config"]["Labels"] == {"slipway.resumed": "true"}
    assert slipway.build(failed, "--resume").digest == image.digest
    assert "no failed" in slipway("shell", status=2).stderr

    clean = slipway.build(failed)
    assert all(text in clean.result.stderr for text in ("was resumed", "made 1\n", "s after\n"))
    assert "resumed" not in json.dumps(clean.config)


def test_resume_finds_an_edited_step_below_a_new_one_and_can_fail_again(slipway, failed):
    edited = failed.replace("RUN mkdir -p /out &&", "RUN test ! -e /out\nRUN touch /second &&")
    assert "made 1\n" not in slipway.fail(edited, "--resume")
    image = slipway.build(edited.replace("touch /second", "ls /second").replace("exit 7", "true"), "--resume")
    assert (image.text("out/1"), image.text("out/3")) == ("one", "bad")


def test_what_is_copied_from_a_resumed_stage_is_marked(slipway, failed):
    slipway.write("src/3", "three")
    image = slipway.build(failed + "FROM scratch\nCOPY --from=0 /out /\n", "--resume")
    assert image.config["history"][-1]["comment"] == "resumed"


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_step_can_be_resumed(slipway, sent):
    script = "echo x >>/runs; echo begun; [ $(wc -l </runs) = 2 ] || sleep 999"
    text = f"FROM base\nRUN --mount=type=tmpfs,target=/new/t {script}"
    with subprocess.Popen(
        [slipway.program, *slipway.build_args(text)], env=slipway.env, stderr=subprocess.DEVNULL
    ) as b:
        assert eventually(lambda: slipway("logs", status=None).stdout == "begun\n")
        assert "running" in slipway("logs", "--list").stdout
        b.send_signal(sent)
    assert eventually(lambda: "running" not in slipway("logs", "--list").stdout)
    image = slipway.build(text, "--resume")
    assert list(image.layer(-1)) == ["runs"]
    assert image.text("runs") == "x\nx\n"


def test_progress_says_why_and_ends_with_a_summary_and_a_trace(slipway):
    text = "FROM base AS a\nARG N\nRUN sleep 2\nFROM base AS b\nCOPY f /\nFROM b AS c\nCOPY --from=a /etc /e\n"
    slipway.write("f", "1")
    slipway.build(text, "--build-arg=N=1")
    slipway.write("f", "2")
    shown = slipway.build(text, "--build-arg=N=2", "--trace=trace.json").result.stderr
    for words in ('because "f" changed', "because the variable N changed", "left, going by", "Critical path: a ("):
        assert words in shown
    spans = [one for one in json.loads((slipway.folder / "trace.json").read_text())["traceEvents"] if one["ph"] == "X"]
    assert max(spans, key=lambda one: one["dur"])["name"] == "[a 1/1] RUN sleep 2"


def test_resume_finds_an_edited_step_above_a_new_one(slipway, failed):
    edited = failed.replace("exit 7", "true").replace("RUN echo after", "RUN echo new\nRUN echo after")
    assert "made 1\n" not in slipway.build(edited, "--resume").result.stderr


def test_a_short_run_without_resume_leaves_the_long_ones_files(slipway):
    slipway.fail("FROM base\nRUN touch /long; sleep 4; false\n")
    for _ in range(2):
        slipway.fail("FROM base\nRUN false\n")
    assert list(slipway.build("FROM base\nRUN true\n", "--resume").layer(-1)) == ["long"]


def test_passwords_outside_the_key_are_kept_nowhere(slipway):
    flags = ["--build-env=SCCACHE_REDIS_PASSWORD=hunter22", "--build-arg=ftp_proxy=http://u:hunter33@127.0.0.1:9"]
    assert "SCCACHE_REDIS_PASSWORD=" in slipway.fail("FROM base\nRUN env; false\n", *flags)
    assert subprocess.run(["grep", "-rlE", "hunter(22|33)", slipway.store], check=False).returncode == 1
