"""Where the emulation of users cannot simply follow the kernel: execs that fail, noexec, and its own faults."""

import json
import os
from pathlib import Path

import pytest
from harness import entry, tool, write_layout

RUNS_FROM_CACHE = """
    FROM base
    RUN --mount=type=cache,target=/c cp /bin/busybox /c/echo && { /c/echo ran || true; } >/f
"""
OLD_KEYS = {
    "RUN cat /a >/dev/null": "275a89c9ed1c699a",
    "RUN --mount=type=tmpfs,target=/t true": "5318a1d6efbfbd55",
    "RUN --mount=type=secret,id=s true": "2073d0d66a0d70c3",
    "RUN cp -a /dev/shm/a /": "9c4f6128f7aeced7",
    "RUN ./install": "8a2d67f6b328fee5",
}
# Prints its effective uid at the start, and again after an exec of its argument has failed.
EXEC = r"""
    #include <stdio.h>
    #include <string.h>
    #include <sys/wait.h>
    #include <unistd.h>
    static char too_long[1 << 20];
    int main(int count, char** args) {
      printf("%d", geteuid());
      fflush(stdout);
      if (count == 1) return 0;
      memset(too_long, 'a', sizeof too_long - 1);
      execl(args[1], args[1], count > 2 ? too_long : NULL, NULL);
      printf(" failed %d ", geteuid());
      fflush(stdout);
      if (fork() == 0) execl("/plain", "/plain", NULL);
      return wait(NULL) < 0;
    }
"""


def test_only_an_exec_that_succeeds_changes_the_ids(slipway, user):
    text = """
        FROM base
        COPY plain /
        RUN cp /plain /setuid && cp /plain /private && echo text >/broken && \\
            chmod 4755 /setuid /broken && chmod 4750 /private
        RUN --mount=type=tmpfs,target=/t cp -a /setuid /t && su app -c /t/setuid >/nosuid
        USER app
        RUN for c in '/plain /setuid' '/plain /broken' '/plain /setuid long' '/plain /private' '/setuid /broken'; \\
            do $c; echo; done >/tmp/seen
    """
    tool("gcc", "-static", "-xc", "-", "-o", user.context / "plain", input=EXEC)
    slipway.write("plain", (user.context / "plain").read_bytes(), 0o755)
    for who in (slipway, user):
        image = who.build(text)
        assert image.text("/tmp/seen").splitlines() == ["10000", *["1000 failed 1000 1000"] * 3, "0 failed 0 0"]
        assert image.text("/nosuid") == "1000"


def test_a_fault_of_the_emulation_stops_the_step(user):
    """The supervisor runs out of descriptors. The step must not go on without its chown."""
    text = "FROM base\nRUN touch /f && echo started >&2 && while true; do chown 5 /f || true; done\n"
    with user.start(*user.build_args(text, "--progress=plain")) as build:
        next(line for line in build.stderr if line.rstrip().endswith("started"))
        tasks = Path(f"/proc/{build.pid}/task").glob("*/children")
        (supervisor,) = [int(pid) for task in tasks for pid in task.read_text().split()]
        tool(*user.prefix, "prlimit", f"--pid={supervisor}", "--nofile=3")
        told = build.stderr.read()
    assert build.returncode == 3, told
    assert "Too many open files" in told


def mount_noexec(slipway, directory):
    directory.mkdir()
    tool("chown", "--reference", slipway.folder, directory)
    script = 'mount --bind -o noexec "$0" "$0" && exec "$@"'
    slipway.prefix = ["unshare", "-m", "sh", "-c", script, directory, *slipway.prefix]


def test_root_runs_programs_from_a_cache_mount_on_noexec(slipway):
    mount_noexec(slipway, slipway.store)
    assert slipway.build(RUNS_FROM_CACHE).text("/f") == "ran\n"


def test_a_users_scratch_leaves_noexec(user):
    mount_noexec(user, user.store)
    user.env |= {"SLURM_TMPDIR": str(user.store), "TMPDIR": str(user.folder)}
    assert user.build(RUNS_FROM_CACHE).text("/f") == "ran\n"
    assert list(user.folder.glob("slipway-*/local-*/index.db"))


def test_a_user_who_insists_on_noexec_is_told(user):
    mount_noexec(user, user.folder / "scratch")
    user.env["SLIPWAY_SCRATCH"] = str(user.folder / "scratch")
    disk = next(one for one in json.loads(user("doctor", "--format=json").stdout)["checks"] if one["name"] == "disk")
    assert (disk["status"], "noexec" in disk["ask"]) == ("limited", True)
    assert 'cannot run "/c/echo"' in user.fail(RUNS_FROM_CACHE, status=3)
    user.build("FROM base\nRUN --mount=type=cache,target=/c touch /c/data\n")


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the architecture is part of a key")
def test_steps_that_may_use_a_tmpfs_have_other_keys_than_in_the_first_release(slipway):
    """That release lost owners on a tmpfs. The base has no shell, so its bytes and the keys are the same anywhere."""
    slipway.base = write_layout(slipway.folder / "fixed", [[entry("bin")]])
    for step, old_key in OLD_KEYS.items():
        slipway.empty_store()
        slipway.fail(f"FROM base\n{step}\n")
        journal = (slipway.store / "local/builds/1/events").read_text().splitlines()
        (key,) = {event["key"] for event in map(json.loads, journal) if event.get("key")}
        assert key.startswith(old_key) == (step in ("RUN cat /a >/dev/null", "RUN ./install")), (step, key)
