"""What is built again, and what is not. A step that writes a random token shows whether it ran."""

import os
import subprocess

import pytest

TOKEN = "cat /proc/sys/kernel/random/uuid >"


def test_no_change_gives_the_same_image(slipway):
    slipway.write("a", "1")
    dockerfile = f"FROM base\nCOPY a /a\nRUN {TOKEN} /t\nENV X=1\n"
    assert slipway.build(dockerfile).digest == slipway.build(dockerfile).digest


@pytest.mark.parametrize(
    ("change", "reruns"),
    [
        (lambda s: os.utime(s.context / "d/a", (5, 5)), False),
        (lambda s: os.chown(s.context / "d/a", 9, 9), False),
        (lambda s: s.write("elsewhere", "x"), False),
        (lambda s: s.write("d/ignored", "x"), False),
        (lambda s: s.write("d/a", "2"), True),
        (lambda s: s.write("d/a", "1", mode=0o755), True),
        (lambda s: (s.context / "d/a").rename(s.context / "d/b"), True),
        (lambda s: (s.context / "d/empty").mkdir(), True),
    ],
    ids=["touch", "chown", "other file", "ignored file", "content", "mode", "name", "new folder"],
)
@pytest.mark.parametrize("step", ["COPY d /d\nRUN", "RUN --mount=source=d,target=/d"], ids=["copy", "bind"])
def test_keys_follow_content(slipway, step, change, reruns):
    slipway.write("d/a", "1")
    slipway.write(".dockerignore", "d/ignored")
    dockerfile = f"FROM base\n{step} {TOKEN} /t\n"
    first = slipway.build(dockerfile).text("/t")
    change(slipway)
    assert (slipway.build(dockerfile).text("/t") != first) == reruns


def test_an_edit_that_keeps_size_and_time_is_seen(slipway):
    path = slipway.write("a", "old")
    os.utime(path, (5, 5))
    subprocess.run(["sleep", "2.1"], check=True)  # only a file that has settled is remembered
    assert slipway.build("FROM scratch\nCOPY a /\n").text("/a") == "old"
    os.utime(slipway.write("a", "new"), (5, 5))
    assert slipway.build("FROM scratch\nCOPY a /\n").text("/a") == "new"


def test_a_stage_rebuilt_to_the_same_files_spares_those_that_copy_from_it(slipway):
    dockerfile = """
        FROM base AS maker
        RUN mkdir /out && echo {} > /out/a && ln /out/a /out/b && {} /noise # {}
        FROM base
        COPY --from=maker /out /out
        RUN {} /t
        """
    first = slipway.build(dockerfile.format("same", TOKEN, 1, TOKEN))
    assert slipway.build(dockerfile.format("same", TOKEN, 2, TOKEN)).digest == first.digest
    assert slipway.build(dockerfile.format("other", TOKEN, 2, TOKEN)).text("/t") != first.text("/t")


def test_an_edit_reruns_from_that_step_on(slipway):
    first = slipway.build(f"FROM base\nRUN {TOKEN} /a\nRUN true\nRUN {TOKEN} /b\n")
    second = slipway.build(f"FROM base\n# a comment\nRUN {TOKEN} /a\nLABEL x=y\nRUN true again\nRUN {TOKEN} /b\n")
    assert first.text("/a") == second.text("/a")
    assert first.text("/b") != second.text("/b")


def test_an_argument_reruns_only_what_follows_it(slipway):
    dockerfile = f"FROM base\nRUN {TOKEN} /a\nARG N\nRUN {TOKEN} /b\n"
    first = slipway.build(dockerfile, "--build-arg", "N=1")
    second = slipway.build(dockerfile, "--build-arg", "N=2", "--build-arg", "HTTP_PROXY=http://127.0.0.1:9")
    assert (first.text("/a") == second.text("/a"), first.text("/b") == second.text("/b")) == (True, False)
    assert slipway.build(dockerfile, "--build-arg", "N=2").digest == second.digest


def test_no_cache_and_its_filter(slipway):
    dockerfile = f"FROM base AS one\nRUN {TOKEN} /a\nFROM base AS two\nRUN {TOKEN} /b\nCOPY --from=one /a /\n"
    images = [slipway.build(dockerfile, *flags) for flags in ([], ["--no-cache-filter=two"], ["--no-cache"], [])]
    assert [image.text("/a") == images[0].text("/a") for image in images] == [True, True, False, False]
    assert len({image.text("/b") for image in images[:3]}) == 3
    assert images[3].digest == images[2].digest


def test_a_linked_copy_keeps_its_layer_on_another_parent(slipway):
    slipway.write("a", "1")
    first, second = (slipway.build(f"FROM base\nRUN touch /{name}\nCOPY --link a /d/\n") for name in "xy")
    assert first.manifest["layers"][-1] == second.manifest["layers"][-1]
    assert (second.root / "y").exists()


def test_stages_that_begin_alike_share_those_steps(slipway):
    image = slipway.build(f"""
        FROM base AS a
        RUN {TOKEN} /t
        FROM base AS b
        RUN {TOKEN} /t
        FROM scratch
        COPY --from=a /t /a
        COPY --from=b /t /b
        """)
    assert image.text("/a") == image.text("/b")


def test_a_failure_keeps_the_other_stages(slipway):
    dockerfile = """
        FROM base AS slow
        RUN sleep 1 && echo slow finished && touch /x
        FROM base AS broken
        RUN {}
        FROM base
        COPY --from=broken /bin/busybox /b
        COPY --from=slow /x /x
        """
    assert "slow finished\n" in slipway.fail(dockerfile.format("false"))
    assert "slow finished\n" not in slipway.build(dockerfile.format("true")).result.stderr


def test_the_filter_reaches_stages_built_on_the_named_one(slipway):
    dockerfile = f"FROM base AS one\nRUN touch /a\nFROM one\nRUN {TOKEN} /t\n"
    first = slipway.build(dockerfile, "--no-cache-filter=ome")
    assert 'did you mean "one"' in first.result.stderr
    assert slipway.build(dockerfile, "--no-cache-filter=one").text("/t") != first.text("/t")
