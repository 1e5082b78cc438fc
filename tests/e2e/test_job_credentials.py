"""Credentials in URLs stay out of the shared cache, and a failed scancel is reported."""
# ruff: noqa: F811

import json
import subprocess

import pytest
from harness import steps
from test_remotes import web  # noqa: F401
from test_slurm_states import FLAGS, KILLED, TEXT, fake_slurm  # noqa: F401

CACHE = "--cache-to=type=local,dest=cache"


def cache_holds(slipway, text):
    files = [path for path in (slipway.folder / "cache").rglob("*") if path.is_file()]
    contents = [subprocess.run(["zstd", "-dcf", path], capture_output=True, check=True).stdout for path in files]
    return any(text.encode() in content for content in contents)


def publish(slipway, text, *flags):
    """Returns the arguments of the only worker, and what `slipway jobs` told the user."""
    result = slipway("jobs", *slipway.build_args(text, CACHE, *flags)[1:])
    assert cache_holds(slipway, "FROM base")
    assert not cache_holds(slipway, "m4deup")
    slipway.empty_store()
    (job,) = json.loads(result.stdout)["jobs"]
    return job["command"][1:], result.stderr


def build_from_cache(slipway, text, *flags):
    slipway.empty_store()
    image = slipway.build(text, "--cache-from=type=local,src=cache", "--progress=json", *flags)
    assert steps(image.result.stderr, "done") == []
    return image


def test_a_worker_needs_no_credential_of_add(slipway, web):
    web.files = {"/f": b"plain", "/f?t=m4deup2": b"two", "/f?t=m4deup3": b"three"}
    host = web.url.removeprefix("http://")
    text = f"""
        FROM scratch AS files
        ARG WORD
        ADD http://me:m4deup1@{host}/f http://m4deup4:x-oauth-basic@{host}/f http://me:$WORD@{host}/f /
        ADD {web.url}/f?t=m4deup2 /2
        ADD {web.url}/f?t=m4deup3 /3
        FROM base
        RUN --mount=from=files,target=/m cat /m/f /m/2 /m/3 >/all
    """
    worker, told = publish(slipway, text, "--build-arg=WORD=m4deup5")
    assert "--secret" not in told
    slipway(*worker)
    assert build_from_cache(slipway, text, "--build-arg=WORD=m4deup5").text("all") == "plaintwothree"


@pytest.mark.parametrize(
    ("command", "secret"),
    [
        ("echo https://me:m4deup-word@a.test", "id=SLIPWAY_DOCKERFILE,src={}/Dockerfile"),
        ("echo $INDEX", "id=SLIPWAY_ARG_INDEX,env=INDEX"),
    ],
)
def test_a_worker_is_told_how_to_get_the_credential_of_a_run(slipway, command, secret):
    declaration = "ARG INDEX\n" if "INDEX" in command else ""
    text, secret = f"FROM base\n{declaration}RUN {command} | tee /url\n", secret.format(slipway.folder)
    slipway.env["INDEX"] = "https://me:m4deup-word@a.test"
    flags = ["--build-arg=INDEX"] if declaration else []

    worker, told = publish(slipway, text, *flags)
    assert f"--secret {secret}" in told
    assert f"--secret {secret}" in slipway(*worker, status=2).stderr
    assert "differs" in slipway(*worker, f"--secret={secret.split(',')[0]},env=PATH", status=2).stderr
    assert "m4deup" not in slipway(*worker, f"--secret={secret}").stderr
    assert build_from_cache(slipway, text, *flags).text("url") == "https://me:m4deup-word@a.test\n"


def test_a_failed_scancel_is_reported_beside_the_builds_error(slipway, fake_slurm):
    fake_slurm(KILLED, "FAILED")
    (slipway.folder / "bin/scancel").write_text("#!/bin/sh\necho 'no controller' >&2; exit 1\n")
    message = slipway.fail(TEXT, *FLAGS)
    for part in ("may still be queued or running", "no controller", "scancel --me --name=slipway-", "exit status 143"):
        assert part in message


def test_a_slurm_job_gets_the_credential_only_as_a_private_secret(slipway, fake_slurm):
    fake_slurm(KILLED, "FAILED")
    sbatch = slipway.folder / "bin/sbatch"
    record = "env >../seen; cat >>../seen; find ../cache/jobs -name 'secret-*' -perm 600 -exec cat {} + >../secrets\n"
    sbatch.write_text(sbatch.read_text().replace("for a;", record + "for a;"))
    slipway.env["INDEX"] = "https://me:m4deup@a.test"
    slipway.fail("FROM base\nARG INDEX\nRUN true\n", *FLAGS, "--build-arg=INDEX")

    seen = (slipway.folder / "seen").read_text()
    assert ("id=SLIPWAY_ARG_INDEX" in seen, "m4deup" in seen) == (True, False)
    assert (slipway.folder / "secrets").read_text() == slipway.env["INDEX"]
    assert not cache_holds(slipway, "m4deup")
