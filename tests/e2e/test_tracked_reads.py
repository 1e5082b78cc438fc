"""A RUN with the hint track-reads runs again exactly when a file that the step has looked at differs."""

import shutil

import pytest
from harness import steps, tool

DOCKERFILE = """\
FROM base
COPY . /app
{before}
# slipway: track-reads
RUN --network=none {command}
"""


@pytest.fixture(params=["slipway", "user"])
def builder(request):
    builder = request.getfixturevalue(request.param)
    for name in ("unread", "a/file", "a/other", "b/file", "b/deep/file"):
        builder.write(name, name)
    (builder.context / "link").symlink_to("a")
    (builder.context / "deep").symlink_to("b/deep")
    return builder


def runs(builder, command, *flags, before=""):
    """Builds, and returns whether the tracked step ran."""
    dockerfile = DOCKERFILE.format(command=command, before=before)
    result = builder(*builder.build_args(dockerfile, "--progress=json", "-tapp", *flags))
    return any("--network=none" in title for title in steps(result.stderr, "done"))


@pytest.mark.parametrize(
    ("command", "change"),
    [
        ("cat /app/a/file", "echo new >a/file"),
        ("cd /app/a && cat file", "echo new >a/file"),
        ("test -x /app/a/file || true", "chmod +x a/file"),
        ("cat /app/a/missing || true", "touch a/missing"),
        ("cat /app/c/missing || true", "mkdir c"),
        ("echo /app/a/*", "touch a/new"),
        ("cat /app/link/file", "ln -sfn b link"),
        ("cat /app/link/file", "echo new >a/file"),
        ("cat /app/deep/../file", "echo new >b/file"),
        ("cat /app/a/file", "chmod 775 a"),
        ("chmod 600 /app/a/file", "echo new >a/file"),
        ("mv /app/b /moved", "echo new >b/deep/file"),
    ],
)
def test_only_a_change_to_a_read_runs_the_step_again(builder, command, change):
    assert runs(builder, command)
    builder.write("unread", "edited")
    assert not runs(builder, command)
    tool("sh", "-c", change, cwd=builder.context)
    assert runs(builder, command)


def test_the_interpreters_that_the_kernel_opens_are_reads(builder):
    loader = builder.context / "loader"
    shutil.copy("/lib64/ld-linux-x86-64.so.2", loader)
    source = builder.write("shell.c", 'void _start(void) { asm("mov $60, %eax; xor %edi, %edi; syscall"); }')
    tool("gcc", "-nostdlib", "-pie", "-Wl,--dynamic-linker=/app/loader", "-o", builder.context / "shell", source)
    builder.write("script", "#!/app/shell\n", mode=0o755)
    assert runs(builder, "/app/script")
    builder.write("unread", "edited")
    assert not runs(builder, "/app/script")
    for interpreter in (builder.context / "shell", loader):
        interpreter.write_bytes(interpreter.read_bytes() + b"\0")
        assert runs(builder, "/app/script")


@pytest.mark.parametrize(
    "command",
    [
        "ln -s /app/a /new && cat /new/file",
        "cat /proc/1/root/app/a/file",
        "mv /app/links /app/moved && cat /app/moved/file",
        "mv /app/link /app/moved && cat /app/moved/file",
        "ln /app/link /app/linked && cat /app/linked/file",
    ],
)
def test_a_step_that_reaches_files_in_a_roundabout_way_always_runs(builder, command):
    (builder.context / "links").mkdir()
    (builder.context / "links/file").symlink_to("../a/file")
    assert runs(builder, command)
    builder.write("a/file", "edited")
    assert runs(builder, command)


def test_a_symlink_that_leads_out_of_a_mount_is_followed(slipway):
    slipway.write("file", "old")
    (slipway.context / "mounted").mkdir()
    (slipway.context / "mounted/link").symlink_to("/app/file")
    command = "--mount=source=mounted,target=/mnt/m cat /mnt/m/link"
    assert runs(slipway, command)
    slipway.write("file", "new")
    assert runs(slipway, command)


def test_a_reused_step_leaves_its_files(builder):
    command = "cp /app/a/file /copy && rm /app/a/other"
    assert runs(builder, command)
    builder.write("unread", "edited")
    assert not runs(builder, command)
    printed = builder("run", "app", "sh", "-c", "cat /copy /app/unread; ls /app/a").stdout
    assert printed == "a/file" + "edited" + "file\n"


def test_a_child_that_exits_interrupts_no_call(builder):
    source = """
        #include <signal.h>
        #include <unistd.h>
        static void ignore(int) {}
        int main() {
          struct sigaction action = {{ignore}};
          sigaction(SIGCHLD, &action, 0);
          for (int call = 0; call < 20000; ++call) {
            if (call % 50 == 0 && fork() == 0) return 0;
            if (access("/app", F_OK) != 0) return 1;
          }
        }"""
    tool("g++", "-static", "-o", builder.context / "forker", builder.write("forker.cpp", source))
    assert runs(builder, "/app/forker")


def test_the_user_the_variables_and_no_cache_count(slipway):
    def runs_as_user(uid, variable, *flags):
        before = f"RUN echo app:x:{uid}:0::/:/bin/sh >>/etc/passwd\nENV A={variable}\nUSER app"
        return runs(slipway, "true", *flags, before=before)

    assert runs_as_user(5, "a")
    assert runs_as_user(6, "a")
    assert runs_as_user(6, "b")
    assert runs_as_user(6, "b", "--no-cache")


def test_a_failure_is_not_hidden_by_an_earlier_success(builder):
    assert runs(builder, "grep -q a/file /app/a/file")
    builder.write("a/file", "broken")
    assert "exit" in builder.fail(DOCKERFILE.format(command="grep -q a/file /app/a/file", before=""))


def test_the_step_runs_again_after_gc_has_evicted_its_result(slipway):
    slipway.write("file", "old")
    assert runs(slipway, "echo made >/made")
    slipway.build("FROM base\nRUN true")
    slipway("rm", "app")
    slipway("gc", "--max-size=1")
    slipway.write("file", "new")
    assert runs(slipway, "echo made >/made")


def test_the_hint_needs_a_step_without_a_network(slipway):
    assert "write RUN --network=none" in slipway.build("FROM base\n# slipway: track-reads\nRUN true").result.stderr


def test_a_step_with_a_cache_mount_sees_what_an_earlier_step_put_there(slipway):
    dockerfile = DOCKERFILE.format(
        before="RUN --mount=type=cache,target=/build cp /app/file /build/",
        command="--mount=type=cache,target=/build grep -q good /build/file",
    )
    slipway.write("file", "good")
    assert "the step has a cache mount" in slipway.build(dockerfile).result.stderr
    slipway.write("file", "bad")
    assert "exit" in slipway.fail(dockerfile)
