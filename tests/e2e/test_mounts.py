import pytest


def test_bind_mounts(slipway):
    slipway.write("dir/a", "context")
    image = slipway.build("""
        FROM base AS maker
        RUN mkdir -m 700 /out && echo stage > /out/b && chown -R 5:6 /out
        FROM base
        RUN --mount=source=dir/a,target=/in/a --mount=from=maker,source=/out,target=/in/out \\
            cat /in/a /in/out/b > /seen && stat -c '%a %u:%g' /in/out >> /seen && ! touch /in/out/c
        RUN --mount=target=/ctx,rw echo changed > /ctx/dir/a
        RUN --mount=target=/ctx cat /ctx/dir/a >> /seen
        """)
    assert image.text("/seen") == "contextstage\n700 5:6\ncontext"
    assert (slipway.context / "dir/a").read_text() == "context"


def test_a_cache_outlives_builds_and_stays_out_of_the_image(slipway):
    dockerfile = "FROM base\nARG N\nRUN --mount=type=cache,target=/c/d{} echo $N >> /c/d/log && cp /c/d/log /seen\n"
    slipway.build(dockerfile.format(""), "--build-arg=N=1")
    image = slipway.build(dockerfile.format(""), "--build-arg=N=2")
    assert image.text("/seen") == "1\n2\n"
    assert not (image.root / "c").exists()
    assert slipway.build(dockerfile.format(",id=other"), "--build-arg=N=3").text("/seen") == "3\n"


@pytest.mark.parametrize("sharing", ["locked", "private"])
def test_a_cache_that_is_not_shared_has_one_user_at_a_time(slipway, sharing):
    step = f"RUN --mount=type=cache,target=/c,sharing={sharing} mkdir /c/busy && sleep 0.5 && rmdir /c/busy && touch"
    image = slipway.build(f"FROM base AS a\n{step} /a\nFROM base\n{step} /b\nCOPY --from=a /a /\n")
    assert (image.root / "a").exists()


def test_a_cache_has_the_owner_and_seed_asked_for(slipway):
    image = slipway.build("""
        FROM base AS seed
        RUN mkdir /s && echo seeded > /s/f
        FROM base
        RUN --mount=type=cache,target=/a,uid=7,gid=8,mode=0700 --mount=type=cache,target=/b,from=seed,source=/s \\
            stat -c '%a %u:%g' /a > /seen && cat /b/f >> /seen
        """)
    assert image.text("/seen") == "700 7:8\nseeded\n"


def test_mount_points_leave_no_trace(slipway):
    slipway.write("file")
    (slipway.context / "links").mkdir()
    (slipway.context / "links/resolv.conf").symlink_to("../run/resolver/conf")
    slipway.write("token", "hunter2-hunter2")
    image = slipway.build(
        """
        FROM base
        COPY links /etc
        RUN mkdir /real && ln -s /real /link
        RUN --mount=type=cache,target=/root/.cache/pip --mount=type=tmpfs,target=/link/a/b \\
            --mount=source=file,target=/x/y/file --mount=type=secret,id=token \\
            touch /root/.cache/kept /link/a/b/gone && chmod 700 /x && cat /etc/hosts /etc/resolv.conf
        """,
        f"--secret=id=token,src={slipway.context / 'token'}",
    )
    assert {name.rstrip("/") for name in image.layer(-1)} == {"root", "root/.cache", "root/.cache/kept"}


def test_a_step_that_changes_nothing_makes_no_layer(slipway):
    image = slipway.build("FROM base\nRUN true\nRUN chown -R 0:0 /bin\n")
    assert len(image.manifest["layers"]) == 1


def test_secrets_reach_the_step_and_nothing_else(slipway):
    secret = "correct-horse-battery"
    (slipway.folder / "secret").write_text(secret + "\n")
    slipway.env["FROM_ENV"] = secret[::-1]
    dockerfile = """
        FROM base
        RUN --mount=type=secret,id=a --mount=type=secret,id=b,env=B --mount=type=secret,id=absent \\
            cat /run/secrets/a && head -c 9 /run/secrets/a && sleep 0.2 && tail -c +10 /run/secrets/a && echo $B \\
            && test ! -e /run/secrets/absent && wc -c < /run/secrets/a > /seen && echo ${#B} >> /seen
        """
    image = slipway.build(dockerfile, "--secret=id=a,src=secret", "--secret=id=b,env=FROM_ENV")
    assert image.text("/seen").split() == ["22", "21"]
    assert image.result.stderr.count("****") == 3
    stored = b"".join(path.read_bytes() for path in slipway.store.rglob("*") if path.is_file())
    for value in (secret, secret[::-1]):
        assert value not in image.result.stderr
        assert value.encode() not in stored
    (slipway.folder / "secret").write_text("another")
    assert slipway.build(dockerfile, "--secret=id=a,src=secret", "--secret=id=b,env=FROM_ENV").digest == image.digest


def test_a_required_secret_must_be_given(slipway):
    assert "--secret id=key" in slipway.fail("FROM base\nRUN --mount=type=secret,id=key,required true\n")
