"""What a step can see and do, and what it leaves behind."""

import os
import pty
import signal
import socket
import subprocess
import time
import uuid
from pathlib import Path

import pytest


def processes_with(word, part="cmdline"):
    found = []
    for path in Path("/proc").glob(f"[0-9]*/{part}"):
        try:
            if word.encode() in path.read_bytes():
                found.append(path.parent.name)
        except OSError:
            continue
    return found


def eventually(condition):
    for _ in range(1200):
        if condition():
            return True
        time.sleep(0.05)
    return False


def test_namespaces_and_capabilities(slipway):
    image = slipway.build(f"""
        FROM base
        RUN for n in mnt pid ipc uts net; do readlink /proc/self/ns/$n; done > /ns && grep CapEff /proc/1/status > /caps
        RUN test ! -e {slipway.folder} && ! mount -t tmpfs none /tmp && ! hostname other && ! unshare -U true
        RUN ! echo 1 > /proc/sys/kernel/ns_last_pid && ! (mknod /tmp/loop b 7 0 && head -c1 /tmp/loop)
        """)
    shared = [os.readlink(f"/proc/self/ns/{line[:3]}") == line for line in image.text("/ns").split()]
    assert shared == [False, False, False, False, True]
    assert image.text("/caps").split()[1] == "00000000a80425fb"  # the same set as Docker's


def test_network_is_the_hosts_unless_none(slipway):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"nc -w 1 127.0.0.1 {server.getsockname()[1]} -e true"
        slipway.build(f"FROM base\nRUN {connect}\n")
        slipway.fail(f"FROM base\nRUN {connect}\n", "--network=none")
        slipway.fail(f"FROM base\nRUN --network=none {connect}\n")


def test_offline_environment_holds_only_the_dockerfiles(slipway):
    slipway.env["http_proxy"] = "http://127.0.0.1:9"
    image = slipway.build('FROM base\nARG A=1\nRUN ["cp", "/proc/self/environ", "/env"]\n', "--network=none")
    assert sorted(image.text("/env").split("\0")) == ["", "A=1", "HOME=/root", "PATH=/bin"]


def test_added_hosts(slipway):
    image = slipway.build("FROM base\nRUN grep mirror /etc/hosts > /seen\n", "--add-host=mirror:127.0.0.7")
    assert image.text("/seen").split() == ["127.0.0.7", "mirror"]


def test_background_processes_end_with_their_step(slipway):
    word = str(uuid.uuid4().int)[:9]
    slipway.build(f"FROM base\nRUN setsid sleep {word} & echo started\n")
    assert processes_with(word) == []


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_a_stopped_build_leaves_nothing_and_keeps_its_finished_steps(slipway, sent, status):
    word = str(uuid.uuid4().int)[:9]
    start = "FROM base\nRUN echo first step ran && touch /a\n"
    args = slipway.build_args(f"{start}RUN touch /b && sleep {word}\n")
    with subprocess.Popen([slipway.program, *args], env=slipway.env, stderr=subprocess.DEVNULL) as build:
        assert eventually(lambda: processes_with(f"sleep\0{word}"))
        build.send_signal(sent)
        assert build.wait() == status
    assert eventually(lambda: not processes_with(word) and not processes_with(str(slipway.store)))
    assert str(slipway.store) not in Path("/proc/self/mountinfo").read_text()
    assert "first step ran\n" not in slipway.build(start).result.stderr
    assert eventually(lambda: slipway("images") and not list((slipway.store / "local/work").iterdir()))


def test_run_passes_signals_on(slipway):
    script = "trap 'echo saved; exit 5' TERM; echo ready; sleep 300 & wait"
    command = [slipway.program, "run", f"oci:{slipway.base}", "sh", "-c", script]
    with subprocess.Popen(command, env=slipway.env, stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout.readline() == "ready\n"
        run.terminate()
        assert (run.stdout.read(), run.wait()) == ("saved\n", 5)


def test_run_gives_a_terminal_of_its_own(slipway):
    outer, inner = pty.openpty()
    command = ["setsid", "--ctty", slipway.program, "run", f"oci:{slipway.base}", "sh"]
    with subprocess.Popen(command, env=slipway.env, stdin=inner, stdout=inner, stderr=inner) as run:
        shown = b""
        for awaited, keys in ((b"# ", b"tty; sleep 999\n"), (b"/dev/console", b"\3exit 6\n")):
            while awaited not in shown:
                shown += os.read(outer, 1000)
            time.sleep(0.5)  # until the shell has started what was typed
            os.write(outer, keys)
        assert run.wait(60) == 6


def test_a_step_has_its_own_device_nodes(slipway):
    image = slipway.build("FROM base\nRUN echo >/dev/null && stat -c %d:%i /dev/null >/node\n")
    host = os.stat("/dev/null")
    assert image.text("/node").strip() != f"{host.st_dev}:{host.st_ino}"
