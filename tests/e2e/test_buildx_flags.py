"""The flags that CI systems give to `docker buildx build` work unchanged."""

import json
import resource

import pytest
from harness import steps, tool

LIMITS = "FROM base\nRUN echo $(ulimit -Sn) $(ulimit -Hn) $(df -k /dev/shm | awk 'NR == 2 { print $2 }') >/seen\n"
LIMIT_FLAGS = ["--shm-size=3m", "--ulimit", "nofile=100:200", "--ulimit=locks=5"]


@pytest.mark.parametrize("who", ["slipway", "user"])
def test_limits_reach_the_step_and_its_cache_key(request, who):
    slipway = request.getfixturevalue(who)
    assert slipway.build(LIMITS, *LIMIT_FLAGS).text("seen") == "100 200 3072\n"
    assert not slipway.build(LIMITS, "--shm-size=3m").text("seen").startswith("100 ")
    assert not slipway.build(LIMITS).text("seen").endswith(" 3072\n")


def test_limits_reach_a_worker(slipway):
    arguments = slipway.build_args(LIMITS, "--cache-to=type=local,dest=cache", *LIMIT_FLAGS)
    (job,) = json.loads(slipway("jobs", *arguments[1:]).stdout)["jobs"]
    slipway.empty_store()
    slipway(*job["command"][1:])
    slipway.empty_store()
    image = slipway.build(LIMITS, "--cache-from=type=local,src=cache", "--progress=json", *LIMIT_FLAGS)
    assert (steps(image.result.stderr, "done"), image.text("seen")) == ([], "100 200 3072\n")


def test_the_shell_of_a_failed_step_has_its_limits(slipway):
    slipway.fail("FROM base\nRUN false\n", *LIMIT_FLAGS)
    assert slipway("shell", "-c", "ulimit -n").stdout == "100\n"


def test_a_limit_that_the_host_forbids_is_an_error(user):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    assert f"hard limit of {hard}" in user.fail(LIMITS, f"--ulimit=nofile={hard + 1}", status=3)


def test_what_cannot_change_the_image_is_a_warning(slipway):
    text = "FROM base\nENV A=1\n"
    slipway.env["SOURCE_DATE_EPOCH"] = "1"
    flags = ["--builder=ci", "--debug", "--cache-from", "", "--cache-from=type=gha,scope=a", "--cache-to=type=inline"]
    flags += ["--cache-to=type=s3,secret_access_key=m4deup", "-otype=image,unpack=false,oci-artifact=true"]
    image = slipway.build(text, *flags)
    assert image.digest == slipway.build(text).digest
    said = image.result.stderr
    assert (said.count(" is ignored"), said.count("type=registry,ref=NAME"), "m4deup" in said) == (4, 3, False)


def test_annotations_of_each_level(slipway):
    flags = ["--annotation=plain=a=b", "--annotation=index,manifest-descriptor:both=2", "--metadata-file=meta"]
    flags += ["--annotation=manifest[linux/s390x]:foreign=3", "--annotation=index-descriptor:outer=4"]
    output = "--output=type=oci,tar=false,dest=out,annotation-index.Own=5,annotation-manifest[linux].here=6"
    slipway(*slipway.build_args("FROM base\n", output, *flags))

    (top,) = json.loads((slipway.folder / "out/index.json").read_text())["manifests"]
    assert top["annotations"]["outer"] == "4"
    assert json.loads((slipway.folder / "meta").read_text())["containerimage.digest"] == top["digest"]
    index = json.loads(tool("skopeo", "inspect", "--raw", f"oci:{slipway.folder}/out:latest"))
    assert (index["annotations"], index["manifests"][0]["annotations"]) == ({"both": "2", "Own": "5"}, {"both": "2"})
    manifest = slipway.folder / "out/blobs" / index["manifests"][0]["digest"].replace(":", "/")
    assert json.loads(manifest.read_text())["annotations"] == {"plain": "a=b", "here": "6"}

    assert slipway.build("FROM base\n", "--annotation=only=1").manifest["annotations"] == {"only": "1"}


def test_a_dockerfile_sets_its_own_source_date_epoch(slipway):
    text = "ARG SOURCE_DATE_EPOCH=86400\nFROM base\nRUN touch /new\n"
    image = slipway.build(text)
    assert (image.config["created"], image.layer(-1)["new"].mtime) == ("1970-01-02T00:00:00Z", 86400)
    assert slipway.build(text, "--build-arg=SOURCE_DATE_EPOCH=0").config["created"] == "1970-01-01T00:00:00Z"
    assert "sets no timestamp" in slipway.build(text.replace("86400", "context")).result.stderr


def test_check_lints_and_builds_nothing(slipway):
    result = slipway(*slipway.build_args("FROM base\nENV A=1 A=2\nRUN false\n", "--check", "-t", "app"))
    assert "DuplicateKey" in result.stdout
    result = slipway(*slipway.build_args("FROM base\nCMD a\nCMD b\n", "--call=check"), status=1)
    assert "MultipleInstructionsDisallowed" in result.stdout
    assert not slipway.store.exists()
