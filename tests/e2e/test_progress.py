"""What a build shows: plain lines, JSON, silence, and the live view, which tmux renders."""

import json
import re
import shlex
import sys
import time

import pytest
from harness import tool

NOISY = r"""
    FROM base AS builder
    RUN printf '\033[31mred\033[0m\n10%%\r100%%\nbad \377 byte\n\346\227'; sleep 0.1; printf '\245 unfinished'
"""
FAILING = "FROM base\nRUN seq 100 | sed 's/^/line /'; exit 7"

# A program's peak starts at its parent's size, so a small process has to start it.
PEAK_KIB = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def test_plain_lines_are_the_default_off_a_terminal(slipway):
    result = slipway(*slipway.build_args(NOISY))
    number = re.search(r"^(#\d+) \[builder \d+/\d+\] RUN printf", result.stderr, re.MULTILINE)[1]
    texts = re.findall(rf"^{number} \d+\.\ds (.*)", result.stderr, re.MULTILINE)
    assert texts == ["red", "100%", "bad \ufffd byte", "日 unfinished"]
    assert re.search(rf"^{number} DONE \d+\.\ds$", result.stderr, re.MULTILINE)
    assert re.search(r"^#\d+ CACHED$", slipway(*slipway.build_args(NOISY)).stderr, re.MULTILINE)


@pytest.mark.parametrize("mode", ["json", "rawjson"])
def test_json_is_valid_for_any_output(slipway, mode):
    events = [json.loads(line) for line in slipway(*slipway.build_args(NOISY, "--progress", mode)).stderr.splitlines()]
    assert {event["schema"] for event in events} == {1}
    (start,) = [event for event in events if event.get("title", "").startswith("RUN")]
    assert (start["event"], start["stage"], start["line"]) == ("started", "builder", 2)
    own = [event for event in events if event.get("task") == start["task"]]
    assert "".join(e.get("text", "") for e in own) == "\033[31mred\033[0m\n10%\r100%\nbad \ufffd byte\n日 unfinished"
    assert (own[-1]["event"], own[-1]["outcome"]) == ("finished", "done")


@pytest.mark.parametrize(("dockerfile", "status"), [(FAILING, 1), ("FROM base\nRNU true", 2)])
def test_json_ends_with_the_error(slipway, dockerfile, status):
    *_, last = map(json.loads, slipway.fail(dockerfile, "--progress=json", status=status).splitlines())
    assert (last["event"], last["status"], last["line"]) == ("error", status, 2)


@pytest.mark.parametrize("mode", ["quiet", "none"])
def test_quiet_modes_say_nothing_of_success(slipway, mode):
    assert slipway(*slipway.build_args(NOISY, "--progress", mode, "-t", "noisy")).stderr == ""


@pytest.mark.parametrize("mode", ["quiet", "none", "tty"])
def test_a_failure_shows_the_end_of_its_log_before_the_error(slipway, mode):
    slipway.env["TERM"] = "xterm"
    message = slipway.fail(FAILING, "--progress", mode)
    assert re.findall(r"\| line (\d+)", message) == [str(number) for number in range(71, 101)]
    assert message.index("| line 100") < message.index("Dockerfile:2")


@pytest.mark.parametrize("mode", ["quiet", "tty", "plain", "json"])
def test_memory_does_not_grow_with_a_steps_output(slipway, mode):
    slipway.env |= {"TERM": "xterm", "ASAN_OPTIONS": "quarantine_size_mb=1"}

    def peak_kib(megabytes):
        args = slipway.build_args(
            f"FROM base\nRUN head -c {megabytes}000000 /dev/zero | tr '\\0' x", "--progress", mode
        )
        return int(tool(sys.executable, "-c", PEAK_KIB, slipway.program, *args, env=slipway.env))

    peak_kib(0)  # the first build also unpacks the base
    assert peak_kib(24) < peak_kib(1) + 12_000


def test_no_colour_and_dumb_terminals_are_respected(slipway):
    def shown(**variables):
        slipway.env |= variables
        return slipway(*slipway.build_args(NOISY, "--progress=tty")).stderr

    assert "\033[0m" in shown(TERM="xterm", NO_COLOR="")
    assert not re.search("\033\\[[0-9;]*m", shown(NO_COLOR="1"))
    assert "\033" not in shown(TERM="dumb")


class Terminal:
    """A command in a tmux server of its own."""

    def __init__(self, socket, command, env):
        self.tmux = ["tmux", "-u", "-f", "/dev/null", "-S", socket]
        tool(*self.tmux, "new-session", "-d", "-x", 70, "-y", 20, "sh", "-c", command, env=env)

    def __call__(self, *args):
        return tool(*self.tmux, *args)

    def wait_for(self, pattern):
        """The screen, once it matches."""
        deadline = time.monotonic() + 60
        while not re.search(pattern, screen := self("capture-pane", "-p"), re.MULTILINE):
            assert time.monotonic() < deadline, screen
            time.sleep(0.05)
        return screen


def test_the_live_view_survives_a_resize_and_an_interrupt(slipway, tmp_path_factory):
    dockerfile = r"""
        FROM base AS one
        RUN seq 20 | sed 's/^/幅の広い文字 first /'; printf '\033[2J5%%\r50%%'; sleep 600
        FROM base AS two
        RUN echo second stage; sleep 600
        FROM one
        COPY --from=two /bin/sh /copy
    """
    command = shlex.join(map(str, [slipway.program, *slipway.build_args(dockerfile)]))
    script = f"echo before; trap : INT; {command}; echo status $?; read line"
    terminal = Terminal(tmp_path_factory.mktemp("tmux") / "socket", script, slipway.env)
    try:
        terminal.wait_for("^ +second stage")
        screen = terminal.wait_for("^ +50%$")
        assert "幅の広い文字 first 20" in screen
        assert "first 10" not in screen

        terminal("resize-window", "-x", 40)
        screen = terminal.wait_for(r"^Build +2 running.* \d+\.\ds$")
        assert screen.count("second stage\n") == 1

        terminal("send-keys", "C-c")
        screen = terminal.wait_for("status 130")
        assert terminal("capture-pane", "-p", "-S", "-").startswith("before\n")
        assert "running" not in screen
        assert len(re.findall("^stopped", screen, re.MULTILINE)) == 2
    finally:
        terminal("kill-server")
