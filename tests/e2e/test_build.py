"""The instructions, end to end."""

import json
import os
import stat

from harness import tool


def test_stages_variables_and_metadata(slipway):
    slipway.write("src/main.txt", "source\n")
    image = slipway.build(
        """
        ARG FLAVOUR=plain
        FROM base AS builder
        ARG FLAVOUR
        WORKDIR /work
        COPY src .
        RUN cat main.txt > out && echo "$FLAVOUR" >> out

        FROM base AS unused
        RUN false

        FROM base
        COPY --from=builder /work/out /result
        ENV MODE=fast
        LABEL team=kernels
        EXPOSE 8000
        USER app
        ENTRYPOINT ["cat"]
        CMD ["/result"]
        """,
        "--build-arg=FLAVOUR=spicy",
    )
    assert image.text("/result") == "source\nspicy\n"
    assert not (image.root / "work").exists()
    config = image.config["config"]
    assert config["Env"] == ["PATH=/bin", "MODE=fast"]
    assert (config["Entrypoint"], config["Cmd"], config["User"]) == (["cat"], ["/result"], "app")
    assert (config["Labels"], config["ExposedPorts"]) == ({"team": "kernels"}, {"8000/tcp": {}})


def test_heredocs(slipway):
    image = slipway.build("""
        FROM base
        RUN <<END
        echo one > /a
        echo two >> /a
        END
        RUN <<END
        #!/bin/awk -f
        BEGIN { print "awk" > "/b" }
        END
        COPY <<END /c
        text
        END
        """)
    assert [image.text(name) for name in "abc"] == ["one\ntwo\n", "awk\n", "text\n"]


def test_user_has_its_groups_and_home(slipway):
    image = slipway.build("""
        FROM base
        USER app
        WORKDIR /home/app/new
        RUN echo "$(id -u) $(id -G) $HOME" > who
        """)
    assert image.text("/home/app/new/who") == "1000 1000 44 /home/app\n"
    assert image.stat("/home/app/new").st_uid == image.stat("/home/app/new/who").st_uid == 1000


def test_copy_with_wildcards_owner_and_mode(slipway):
    for name in ("a.txt", "b.txt", "c.bin"):
        slipway.write(name, name)
    image = slipway.build("FROM base\nCOPY --chown=app:video --chmod=750 *.txt /data/\n")
    assert sorted(os.listdir(image.root / "data")) == ["a.txt", "b.txt"]
    status = image.stat("/data/a.txt")
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (1000, 44, 0o750)


def test_deletions_and_replaced_folders(slipway):
    image = slipway.build("""
        FROM base
        RUN mkdir -p /d/sub /e /m && touch /d/old /d/sub/x /e/y /f /m/z
        RUN rm -r /d /e /f && mkdir /d /f && touch /d/new /e && mv /m /n
        RUN find /d /e /f /n | sort > /seen && test ! -e /m
        """)
    assert image.text("/seen").split() == ["/d", "/d/new", "/e", "/f", "/n", "/n/z"]
    assert os.listdir(image.root / "d") == ["new"]
    assert not (image.root / "m").exists()


def test_special_files_survive_steps_and_copies(slipway):
    image = slipway.build("""
        FROM base AS maker
        RUN mkdir /s && cd /s && mkfifo pipe && mknod zero c 1 5 && echo x > a && ln a b && ln -s a link \\
            && cp a setuid && chown 7:8 setuid && chmod 4755 setuid && touch -d '2001-02-03 04:05:06' a
        FROM base
        COPY --from=maker /s /s
        RUN cd /s && stat -c '%n %F %a %u:%g %h' * > /seen && stat -c %Y a >> /seen
        """)
    assert image.text("/seen").splitlines() == [
        "a regular file 644 0:0 2",
        "b regular file 644 0:0 2",
        "link symbolic link 777 0:0 1",
        "pipe fifo 644 0:0 1",
        "setuid regular file 4755 7:8 1",
        "zero character special file 644 0:0 1",
        "981173106",
    ]
    assert image.stat("/s/a").st_ino == image.stat("/s/b").st_ino


def test_a_long_stage_is_merged_into_few_layers(slipway):
    steps = "".join(f"RUN echo {i} >> /log && touch /f{i} && rm -f /f{i - 2}\n" for i in range(140))
    image = slipway.build("FROM base\n" + steps)
    assert image.text("/log").split() == [str(i) for i in range(140)]
    assert sorted(path.name for path in image.root.glob("f*")) == ["f138", "f139"]
    assert len(image.manifest["layers"]) <= 125


def test_independent_stages_run_side_by_side(slipway):
    meet = "RUN --mount=type=cache,target=/m touch /m/{0}; timeout 60 sh -c 'until [ -e /m/{1} ]; do sleep 0.1; done'"
    image = slipway.build(f"""
        FROM base AS a
        {meet.format("a", "b")} && touch /a
        FROM base AS b
        {meet.format("b", "a")} && touch /b
        FROM scratch
        COPY --from=a /a /
        COPY --from=b /b /
        """)
    assert sorted(os.listdir(image.root)) == ["a", "b"]


def test_runc_runs_the_image(slipway, tmp_path):
    image = slipway.build('FROM base\nRUN echo built > /word\nCMD ["cat", "/word"]\n')
    bundle = tmp_path / "bundle"
    tool("umoci", "unpack", "--image", f"{image.layout}:latest", bundle)
    spec = json.loads((bundle / "config.json").read_text())
    spec["process"]["terminal"] = False
    (bundle / "config.json").write_text(json.dumps(spec))
    assert tool("runc", "--root", tmp_path / "runc", "run", "--bundle", bundle, f"test-{os.getpid()}") == "built\n"


def test_run_command(slipway):
    dockerfile = 'FROM base\nENV A=1\nWORKDIR /w\nUSER app\nENTRYPOINT ["sh", "-c"]\nCMD ["echo $A $PWD $(id -u)"]\n'
    slipway(*slipway.build_args(dockerfile, "-t", "app"))
    assert slipway("run", "app").stdout == "1 /w 1000\n"
    assert slipway("run", "-e", "A=2", "-u", "0", "app", "echo $A; touch /new").stdout == "2\n"
    assert slipway("run", "app", "cat; test -e /new || exit 7", input="piped", status=7).stdout == "piped"
    assert slipway("run", "--entrypoint", "echo", "app", "-n", "--help", "[a,b]").stdout == "--help [a,b]"


def test_id_and_metadata_files(slipway):
    flags = ["-q", "-t", "team/app:1", "--iidfile=id", "--metadata-file=meta.json"]
    image = slipway.build("FROM base\nRUN touch /x\n", *flags)
    assert (
        image.result.stdout == (slipway.folder / "id").read_text() + "\n" == image.manifest["config"]["digest"] + "\n"
    )
    assert image.result.stderr == ""
    metadata = json.loads((slipway.folder / "meta.json").read_text())
    assert (metadata["containerimage.digest"], metadata["image.name"]) == (image.digest, "docker.io/team/app:1")


def test_a_socket_hides_the_file_that_it_replaced(slipway):
    image = slipway.build("""
        FROM base
        RUN echo old > /tmp/log
        RUN rm /tmp/log && ln -s /tmp/log /dev/log && syslogd && until [ -S /tmp/log ]; do sleep 0.1; done
        """)
    assert not (image.root / "tmp/log").exists()
