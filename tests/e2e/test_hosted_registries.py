"""The habits of hosted registries (registry_habits.py), each in front of the real registry."""
# ruff: noqa: F811

import json
import os

import pytest
from harness import Image, entry, steps, write_layout
from registry_habits import (
    ChunkLimit,
    CountedPulls,
    ExpiringPasswords,
    HiddenUntilCreated,
    ImmutableTags,
    ManifestLimits,
    UploadTimeLimit,
)
from registry_lab import BASIC, PASSWORD, USER, answer, lab, lose_response, registries  # noqa: F401

MIB = 1 << 20
TWO_STEPS = "FROM base\nRUN head -c 99 /dev/urandom >/a\nRUN head -c 99 /dev/urandom >/b\n"


def cache_flags(lab, front):
    name = f"{front.host}/{lab.repository}:cache"
    return f"--cache-to={name}", f"--cache-from={name}"


def build(slipway, text, *flags):
    """Returns the progress, and exports nothing."""
    return slipway(*slipway.build_args(text, "--output=type=cacheonly", *flags)).stderr


def steps_run_elsewhere(slipway, text, *flags):
    slipway.empty_store()
    return steps(slipway.build(text, "--progress=json", *flags).result.stderr, "done")


def noise(slipway, size):
    return Image(write_layout(slipway.folder / os.urandom(4).hex(), [[entry("noise", os.urandom(size))]]))


def push(lab, front, image, status=0):
    return lab.slipway("push", f"oci:{image.layout}", f"{front.host}/{lab.repository}", status=status).stderr


def fail_first_upload(front, image):
    front.on(f"PUT .*{image.manifest['layers'][0]['digest'].removeprefix('sha256:')}", answer(502))


@pytest.mark.parametrize("style", ["basic", "bearer", "anonymous"])
def test_a_helpers_password_expires_during_the_build(lab, slipway, style):
    front = lab.front("open", "http", logged_in=False)
    vault = slipway.folder / "vault"
    passwords = front.adopt(ExpiringPasswords(vault, style))
    slipway.write("docker-credential-lab", f"#!/bin/sh\ncat {vault}\n", 0o755)
    slipway.env["PATH"] += f":{slipway.context}"
    lab.docker_config.write_text(json.dumps({"credsStore": "lab"}))

    def expire_after_first_entry(front, request):
        response = front.forward(request)
        passwords.expire()
        request.reply(*response)

    front.on("PUT .*manifests/cache", expire_after_first_entry)
    name = f"{front.host}/{lab.repository}:1"
    told = slipway(*slipway.build_args(TWO_STEPS, *cache_flags(lab, front), "--push", "-t", name)).stderr
    assert "warning" not in told.lower()
    assert lab.fetch(front, f"{lab.repository}:1").stat("b").st_size == 99
    assert steps_run_elsewhere(slipway, TWO_STEPS, cache_flags(lab, front)[1]) == []


@pytest.mark.parametrize(
    "limit", [ChunkLimit(4 * MIB), ChunkLimit(3 * MIB, 413, ("PATCH", "PUT"))], ids=["chunks", "all bodies"]
)
def test_chunks_shrink_to_the_limit(lab, slipway, limit):
    front = lab.front("open", "http")
    front.adopt(limit)
    image = noise(slipway, 9 * MIB)
    fail_first_upload(front, image)
    slipway.env["SLIPWAY_HTTP_RETRIES"] = "1"
    push(lab, front, image)
    assert lab.fetch(front, lab.repository).digest == image.digest
    assert 1 <= limit.refusals <= 3


def test_a_time_limit_on_requests_is_met_with_small_chunks(lab, slipway):
    front = lab.front("open", "http")
    front.adopt(UploadTimeLimit(MIB, per="request"))
    image = noise(slipway, 3 * MIB // 2)
    push(lab, front, image)
    assert lab.fetch(front, lab.repository).digest == image.digest


def test_a_time_limit_on_sessions_is_met_with_one_request(lab, slipway):
    front = lab.front("open", "http")
    front.adopt(UploadTimeLimit(12 * MIB, per="session", latency=2 * MIB))
    image = noise(slipway, 9 * MIB)
    fail_first_upload(front, image)
    push(lab, front, image)
    assert front.seen("PATCH")
    assert lab.fetch(front, lab.repository).digest == image.digest


@pytest.mark.parametrize("created_by", ["token", "manifest"])
def test_a_cache_is_written_to_a_repository_that_reads_as_401(lab, slipway, created_by):
    front = lab.front("open", "http")
    front.adopt(HiddenUntilCreated(created_by))
    assert "warning" not in build(slipway, TWO_STEPS, *cache_flags(lab, front)).lower()
    assert steps_run_elsewhere(slipway, TWO_STEPS, cache_flags(lab, front)[1]) == []


def test_a_cache_that_the_account_cannot_write_is_still_a_warning(lab, slipway):
    front = lab.front(logged_in=False)
    assert "slipway login" in build(slipway, TWO_STEPS, *cache_flags(lab, front))


@pytest.mark.parametrize("limits", [ManifestLimits(layers=3), ManifestLimits(size=1100)], ids=["layers", "size"])
def test_an_entry_is_packed_into_fewer_layers(lab, slipway, limits):
    front = lab.front("open", "http")
    front.adopt(limits)
    text = "FROM base\nRUN for n in 1 2 3 4 5; do yes $n | head -c 4200000 >/$n; done\nRUN chmod 600 /?\n"
    to_cache, from_cache = cache_flags(lab, front)
    assert "warning" not in build(slipway, text, to_cache).lower()
    assert limits.refusals > 0
    assert steps_run_elsewhere(slipway, text, from_cache) == []


@pytest.mark.parametrize(("request_line", "status"), [("PUT .*manifests", 400), ("PUT .*uploads", 413)])
def test_one_refusal_does_not_end_publishing(lab, slipway, request_line, status):
    front = lab.front("open", "http")
    front.on(request_line, answer(status))
    assert build(slipway, TWO_STEPS, cache_flags(lab, front)[0]).count("lacks one result") == 1
    assert len(lab.tags(front)) == 1


def test_an_unchanged_build_costs_no_pull(lab, slipway, busybox):
    front = lab.front("open", "http")
    counter = front.adopt(CountedPulls())
    text = TWO_STEPS.replace("base", lab.seed(front, busybox, f"{lab.repository}:base"))
    flags = [*cache_flags(lab, front), "--pull", "--push", "-t", f"{front.host}/{lab.repository}:app"]
    slipway(*slipway.build_args(text, *flags))
    assert counter.pulls == 1  # the base image
    front.log.clear()
    slipway(*slipway.build_args(text, *flags))
    assert counter.pulls == 1
    assert front.seen("PUT") == []

    slipway.empty_store()
    for _ in range(2):
        build(slipway, text, cache_flags(lab, front)[1], "--pull")
        assert counter.pulls == 4  # the base image again, and each of the two entries once


def test_a_cache_is_written_after_the_pulls_are_used_up(lab, slipway):
    front = lab.front("open", "http")
    build(slipway, TWO_STEPS, cache_flags(lab, front)[0])
    counter = front.adopt(CountedPulls(allowed=0))
    slipway.empty_store()
    assert "429" in build(slipway, TWO_STEPS, *cache_flags(lab, front))
    assert counter.pulls == 1
    counter.allowed = 99
    assert steps_run_elsewhere(slipway, TWO_STEPS, cache_flags(lab, front)[1]) == []


def test_an_immutable_tag_takes_its_own_image_again(lab, slipway):
    front = lab.front("open", "http")
    tags = front.adopt(ImmutableTags())
    image = noise(slipway, 10)
    front.on("PUT .*manifests", lose_response)
    push(lab, front, image)
    refusals = tags.refusals
    push(lab, front, image)
    assert tags.refusals == refusals
    assert "push to a new tag" in push(lab, front, noise(slipway, 10), status=3)
    assert lab.fetch(front, lab.repository).digest == image.digest


@pytest.mark.parametrize("status", [412, 400])
def test_immutable_tags_keep_old_entries_and_take_new_entries(lab, slipway, status):
    front = lab.front("open", "http")
    tags = front.adopt(ImmutableTags(status))
    text = "FROM base\nRUN echo a >/a\nRUN echo b >/b\n"
    to_cache, from_cache = cache_flags(lab, front)
    build(slipway, text, to_cache)
    text += "RUN echo c >/c\n"
    assert build(slipway, text, to_cache, "--no-cache").count("keeps its older results") == 1
    assert tags.refusals == 1
    assert steps_run_elsewhere(slipway, text, from_cache) == []


def test_podmans_files_are_read_after_dockers(lab, slipway):
    front = lab.front("basic", logged_in=False)
    image = noise(slipway, 10)

    def write(path, auth):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"auths": {front.host: {"auth": auth}}}))

    wrong = "YTpi"
    in_runtime = slipway.folder / "runtime/containers/auth.json"
    in_config = slipway.folder / "config/containers/auth.json"
    lab.docker_config.write_text("{}")
    for path in (in_config, in_runtime):
        write(in_config, wrong)
        write(path, BASIC)
        push(lab, front, image)

    # An old login of Podman's hides no new login.
    write(in_runtime, wrong)
    push(lab, front, image, status=3)
    slipway("login", "-u", USER, "--password-stdin", front.host, input=PASSWORD)
    push(lab, front, image)

    slipway.env["REGISTRY_AUTH_FILE"] = str(in_runtime)
    push(lab, front, image, status=3)
    del slipway.env["REGISTRY_AUTH_FILE"]
    slipway("logout", front.host)
    assert front.host not in in_runtime.read_text() + lab.docker_config.read_text()
