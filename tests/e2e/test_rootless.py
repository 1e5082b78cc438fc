"""An ordinary user with a single id gets the image that root gets."""

import json
import os
import shutil

import pytest
from debian_lab import debian_with_python
from harness import Image, busybox_entries, entry, steps, tool, write_layout

CASES = {
    "owners": """
        RUN mkdir -p /d/e && touch /d/f && ln -s f /d/l && ln /d/f /d/h && mkfifo /d/p && chown -R 1234567:42 /d
        RUN cp -a /d /kept && cp -r /d /lost && mv /d/l /moved && chgrp 5 /d/f && chown 0:0 /d/e && chown -h 7 /kept/l
        RUN tar -cf /t.tar kept && mkdir /x && tar -xf /t.tar -C /x && rm /t.tar && mv /x/kept /x/renamed
        RUN find /d /kept /lost /x /moved -exec stat -c '%n %F %a %u %g' {} + | sort >/seen && sed -i s/a/b/ /seen
    """,
    "a user": """
        USER app
        WORKDIR /home/app/new
        RUN id >id && umask 027 && mkdir d && ln -s d l && echo 1 >/tmp/t
        RUN cd d && touch ../up && mkfifo p && chgrp video p
        RUN for c in 'touch /etc/x' 'echo >>/etc/passwd' 'rm /etc/group' 'mv /bin/ls /tmp' 'chmod 777 /bin' \\
            'ls /root' 'chown 0 id' 'chgrp 5 id' 'mkdir /new' 'test -w /etc'; \\
            do if sh -c "$c" 2>/dev/null; then echo "$c"; fi; done >allowed
        USER 77:88
        RUN id >/tmp/id
    """,
    "changing users": """
        RUN su app -c 'id >/tmp/id; touch /home/app/own; touch /etc/no || echo refused >>/tmp/id' && touch /after
    """,
    "detours": """
        RUN echo a >/f && chmod 4755 /f && cp /f /g && echo b >>/f && cp /f /h && chmod 755 /h && cp -a /dev/null /null
        USER app
        WORKDIR /tmp
        RUN ln -s target l && echo a >l && echo b >>l && chmod 600 target && touch /proc/self/cwd/made
        RUN mkfifo /dev/shm/p && { cat /dev/shm/p & echo x >/dev/shm/p; wait; } && rm /dev/shm/p
        RUN stat -Lc %u /dev/stdin <l >seen
    """,
    "modes": """
        RUN mkdir -p /d/shut /g && echo 1 >/d/shut/f && seq 9999 >/d/none && chown 3 /d/none && chmod 0 /d/*
        RUN chown :44 /g && chmod 2775 /g && mkdir /g/sub && touch /g/sub/f /s /c && ln -s f /g/sub/l && chmod 555 /d
        RUN chmod 6755 /s /c && chown app /c && cat /d/none /d/shut/f >/d/both
    """,
    "devices and deletions": """
        RUN mknod /null c 1 3 && chown 5:6 /null && rm -r /home && mkdir /home && rm /bin/ls
        RUN stat -c '%F %t %T %u' /null >/seen && test ! -e /home/app && cp -a /null /again
    """,
    "copies and mounts": """
        COPY --chown=app:video file /copied
        RUN --mount=type=cache,target=/c,uid=1000,gid=44 --mount=type=secret,id=s,uid=1000 --mount=target=/b,rw \\
            --mount=type=tmpfs,target=/t touch /c/f /b/f && chown 9:9 /c/f && stat -c '%n %a %u %g' /copied /c >/seen
        RUN --mount=type=cache,target=/c,uid=1000,gid=44 cp -a /c/f /from-cache
    """,
}


@pytest.mark.parametrize("case", CASES)
def test_the_tree_is_that_of_root(slipway, user, case):
    images = []
    for who in (slipway, user):
        who.write("file", "text")
        images.append(who.build("FROM base" + CASES[case], "--secret=id=s,env=PATH"))
    assert images[1].listing() == images[0].listing()
    assert user("gc", "--verify", "--max-size=0").returncode == 0


def test_a_base_with_other_owners(user):
    """With one id, other tools cannot even unpack Debian's /etc/shadow."""
    entries = [*busybox_entries(), entry("etc/shadow", b"x", gid=42, mode=0o640)]
    user.base = write_layout(user.folder / "owned", [entries], {"Env": ["PATH=/bin"]})
    image = user.build("FROM base\nRUN echo y >>/etc/shadow && touch /f && chown 1000:44 /f\n", "-t", "made")
    assert [(image.stat(path).st_uid, image.stat(path).st_gid) for path in ("/etc/shadow", "/f")] == [
        (0, 42),
        (1000, 44),
    ]
    assert (
        user("run", "-u", "app", "-v", f"{user.context}:/v", "made", "sh", "-c", "touch /v/f; stat -c %g /f").stdout
        == "44\n"
    )
    assert os.listxattr(user.context / "f") == []


def test_debian_packages_and_accounts(program, slipway, user):
    text = """
        FROM debian
        RUN apt-get update && apt-get install -y --no-install-recommends openssh-client sudo libcap2-bin
        RUN useradd -m -G sudo -u 1500 dev && echo 'dev ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/dev
        RUN cp /bin/true /capable && setcap cap_net_raw+p /capable
        RUN getcap /capable >/seen && touch /capable && runuser -u dev -- cp -a /etc/skel /home/dev/copy
        USER dev
        RUN sudo touch /by-sudo && python3 -c 'import shutil; shutil.copy2("/home/dev/.bashrc", "/tmp/mine")' && \\
            sudo python3 -c 'import shutil; shutil.copy2("/home/dev/.bashrc", "/tmp/roots")'
        USER root
        RUN rm -rf /var/log/* /var/cache/* /var/lib/apt/lists/* /var/lib/sudo /run/sudo
    """
    base = shutil.copytree(debian_with_python(program), user.folder / "debian")
    tool("chmod", "-R", "a+rX", base)
    flags = [
        f"--build-context=debian=oci-layout://{base}",
        "--output=type=oci,tar=false,compression=uncompressed,dest=image",
    ]
    for who in (slipway, user):
        who(*who.build_args(text, *flags))
    ours, roots = Image(user.folder / "image"), Image(slipway.folder / "image")
    assert set(ours.listing()) ^ set(roots.listing()) == set()
    assert ours.stat("/usr/bin/ssh-agent").st_gid != 0
    assert (ours.stat("/tmp/mine").st_uid, ours.stat("/tmp/roots").st_uid) == (1500, 0)


def test_a_base_is_bootstrapped_and_shared(slipway, user):
    text = "FROM debian\nRUN stat -c '%n %a %U %G' /etc/shadow /usr/bin/chage /tmp >&2\n"
    flags = ["--build-context=debian=bootstrap://bookworm", "--output=type=cacheonly"]
    told = user(*user.build_args(text, *flags, "--cache-to=type=local,dest=cache")).stderr
    assert all(line in told for line in ("shadow 640 root shadow", "chage 2755 root shadow", "tmp 1777 root root"))
    told = slipway(*slipway.build_args(text, *flags, f"--cache-from=type=local,src={user.folder}/cache")).stderr
    assert "1 of 1 steps from the cache" in told


def test_a_failed_step_is_entered_and_resumed_with_its_owners(user):
    text = "FROM base\nRUN test -e /f || { touch /f && ln -s f /l && chown -h 5:6 /f /l && chmod 0 /f && false; }\n"
    user.fail(text)
    assert user("shell", "stat", "-c", "%a %u", "/f", "/l").stdout == "0 5\n777 5\n"
    image = user.build(text, "--resume")
    assert (image.stat("/f").st_mode & 0o777, image.stat("/f").st_gid, image.stat("/l").st_gid) == (0, 6, 6)


def test_a_mode_that_is_set_with_fchmodat2_counts(user):
    """The C library uses it from 2.39 on."""
    source = """
        #include <errno.h>
        #include <fcntl.h>
        #include <sys/stat.h>
        #include <unistd.h>
        int main(void) {
          return syscall(452, AT_FDCWD, "/f", 0755, AT_SYMLINK_NOFOLLOW) && (errno != ENOSYS || chmod("/f", 0755));
        }
    """
    tool("gcc", "-static", "-xc", "-", "-o", user.context / "lchmod", input=source)
    image = user.build("FROM base\nCOPY lchmod /bin/\nRUN touch /f && chmod 4755 /f && echo >>/f && lchmod\n")
    assert image.stat("/f").st_mode & 0o7777 == 0o755


def test_children_that_end_do_not_disturb_a_shell(user):
    user.build("FROM base\nRUN for n in $(seq 500); do true & test -e /bin/sh && : >/f || exit 1; done\n")


def test_only_blobs_and_names_go_to_a_shared_file_system(user):
    (user.folder / "scratch").mkdir(mode=0o777)
    (user.folder / "scratch").chmod(0o777)
    user.env["SLIPWAY_SCRATCH"] = str(user.folder / "scratch")
    user.build("FROM base\nRUN seq 99999 >/f\n", "-t", "made")
    assert {path.name for path in user.store.iterdir()} == {"format", "blobs", "tags"}
    user("rm", "made")
    blobs = set(user.store.rglob("*"))
    user.env["SLIPWAY_SCRATCH"] = str(user.folder)  # another node, which cannot know what the first is doing
    user("gc")
    assert set(user.store.rglob("*")) == blobs


def test_the_local_half_leaves_a_file_system_that_cannot_hold_it(slipway):
    script = 'mkdir l u w m && mount -t overlay -o lowerdir=l,upperdir=u,workdir=w none m && exec "$0" "$@"'
    slipway.prefix = ["unshare", "-m", "sh", "-c", script]
    slipway.env |= {"SLIPWAY_STORE": str(slipway.folder / "m/store"), "TMPDIR": str(slipway.folder)}
    assert slipway.build("FROM base\nRUN echo 1 >/f\n").text("/f") == "1\n"
    assert list(slipway.folder.glob("slipway-0/local-*/index.db"))


def test_doctor_and_a_host_that_cannot_build(slipway, user):
    for who in (slipway, user):
        report = json.loads(who("doctor", "--format=json").stdout)
        assert [one["name"] for one in report["checks"]] == [
            "namespaces",
            "overlay",
            "ids",
            "cgroups",
            "disk",
            "programs",
        ]
        assert report["can_build"]
    assert "you have a single id" in user("doctor").stdout
    old = slipway.write("old/python3", "#!/bin/sh\nexit 1\n", 0o755)
    slipway.env["PATH"] = f"{old.parent}:{slipway.env['PATH']}"
    assert "Python 3.10 or later" in slipway("doctor").stdout

    # In a user namespace of its own, which may have no others.
    slipway.prefix = ["unshare", "-Ur", "sh", "-c", 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$0" "$@"']
    assert "user.max_user_namespaces" in slipway("doctor", status=3).stdout
    slipway.write("file")
    told = slipway.fail("FROM base\nCOPY file /\nRUN true\n", "--progress=json", status=3)
    assert "user.max_user_namespaces" in told
    assert steps(told, "done") == []
    slipway.build("FROM base\nCOPY file /\n")
