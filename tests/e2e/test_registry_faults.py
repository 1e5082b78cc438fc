"""Transfers through a front that cuts, stalls, corrupts, throttles and redirects."""
# ruff: noqa: F811

import random
import signal
import subprocess
import threading
import time

import pytest
from harness import Image, entry, write_layout
from registry_lab import (  # noqa: F401
    answer,
    corrupt,
    cut_request,
    cut_response,
    lab,
    lose_response,
    registries,
    serving,
)


def noise(factory, size):
    return Image(write_layout(factory.mktemp("noise"), [[entry("noise", random.Random(size).randbytes(size))]]))


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return noise(tmp_path_factory, 500_000)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Three chunks of an upload."""
    return noise(tmp_path_factory, 17 << 20)


def layer(image):
    return image.manifest["layers"][0]["digest"].removeprefix("sha256:")


def pull_and_check(slipway, name, image):
    slipway("export", name, "-o", "type=oci,tar=false,dest=out")
    pulled = Image(slipway.folder / "out")
    assert pulled.digest == image.digest
    assert list(pulled.layer(0)) == ["noise"]


def push_and_check(lab, front, image):
    lab.slipway("push", f"oci:{image.layout}", f"{front.host}/{lab.repository}")
    assert lab.fetch(front, lab.repository).digest == image.digest


def refusing(revoked):
    """An action that has the registry itself refuse the tokens in `revoked`."""

    def action(front, request):
        changed = {"Authorization": "Bearer expired"} if request.headers["Authorization"] in revoked else {}
        request.reply(*front.forward(request, **changed))

    return action


def test_a_download_resumes_as_long_as_it_advances(lab, slipway, small):
    front = lab.front()
    slipway.env["SLIPWAY_HTTP_RETRIES"] = "1"
    front.on("GET .*manifests", cut_response(20), times=2)
    front.on(layer(small), cut_response(100_000), times=3)
    pull_and_check(slipway, lab.seed(front, small.layout, lab.repository), small)
    ranges = [seen.headers["Range"] for seen in front.seen(layer(small))]
    assert ranges == [None, "bytes=100000-", "bytes=200000-", "bytes=300000-"]


def test_a_server_that_ignores_ranges(lab, slipway, small):
    front = lab.front()
    for size in (200_000, 100_000, None):
        front.on(layer(small), cut_response(size, Range=None))
    pull_and_check(slipway, lab.seed(front, small.layout, lab.repository), small)


def test_a_stalled_download_resumes_with_a_new_token(lab, slipway, small):
    front = lab.front()
    slipway.env["SLIPWAY_HTTP_TIMEOUT"] = "2"
    revoked = set()

    def stall(front, request):
        revoked.add(request.headers["Authorization"])
        cut_response(1000)(front, request)
        request.rfile.read(1)  # until the client hangs up

    front.on(layer(small), stall)
    front.on(layer(small), refusing(revoked), times=99)
    pull_and_check(slipway, lab.seed(front, small.layout, lab.repository), small)
    assert front.log[-1].headers["Range"] == "bytes=1000-"
    assert front.log[-1].headers["Authorization"] not in revoked


def test_transient_statuses_and_retry_after(lab, slipway, small):
    front = lab.front("open")
    name = lab.seed(front, small.layout, lab.repository)
    front.on("manifests", answer(429, headers={"Retry-After": "86400"}))
    assert "429" in slipway("pull", name, status=3).stderr
    assert len(front.seen("manifests")) == 1

    slipway.env["SLIPWAY_HTTP_RETRIES"] = "2"
    front.on("manifests", answer(503), times=3)
    assert "503" in slipway("pull", name, status=3).stderr

    front.on("manifests", answer(429, headers={"Retry-After": "0"}))
    front.on("manifests", lose_response)
    front.on(layer(small), answer(502))
    pull_and_check(slipway, name, small)


def test_retry_after_is_waited_for(lab, slipway, small):
    front = lab.front("open")
    asked = []

    def throttle(front, request):
        asked.append(time.monotonic())
        if asked[-1] < asked[0] + 1:
            return request.reply(429, headers={"Retry-After": "1"})
        return request.reply(*front.forward(request))

    front.on("manifests", throttle, times=99)
    pull_and_check(slipway, lab.seed(front, small.layout, lab.repository), small)
    assert len(asked) == 2


@pytest.mark.parametrize("part", ["manifest", "layer"])
def test_damage_is_found_and_not_kept(lab, slipway, small, part):
    front = lab.front("open")
    name = lab.seed(front, small.layout, lab.repository)
    front.on("manifests" if part == "manifest" else layer(small), corrupt)
    assert "does not match its digest" in slipway("pull", name, status=3).stderr
    assert name not in slipway("images").stdout
    pull_and_check(slipway, name, small)


def test_a_manifest_is_held_to_the_digest_that_was_asked_for(lab, slipway, small):
    front = lab.front("open")
    front.on("manifests", answer(200, small.blob(small.descriptor), {"Docker-Content-Digest": small.digest}))
    assert "does not match" in slipway("pull", f"{front.host}/a@sha256:{'1' * 64}", status=3).stderr


@pytest.mark.parametrize("kind", ["token", "basic"])
def test_a_redirect_carries_no_credentials(lab, slipway, small, kind):
    front = lab.front(kind)
    name = lab.seed(front, small.layout, lab.repository)
    heard = []

    def storage(request):
        heard.append(request.headers["Authorization"])
        if len(heard) == 1:
            return request.reply(401, headers={"WWW-Authenticate": f'Bearer realm="https://{host}/token"'})
        return request.reply(200, small.blob(small.manifest["layers"][0]), cut_at=5000 if len(heard) == 2 else None)

    with serving(storage, lab.keys) as host:
        front.on(layer(small), answer(307, headers={"Location": f"https://{host}/blob?signature=hidden"}), times=9)
        assert "hidden" not in slipway("pull", name, status=3).stderr
        pull_and_check(slipway, name, small)
    assert heard == [None] * 3


@pytest.mark.parametrize("location", ["{path}", "file://{file}"])
def test_bad_redirects(lab, slipway, location):
    front = lab.front("open")
    front.on(
        "manifests",
        answer(302, headers={"Location": location.format(path="latest", file=slipway.write("file"))}),
        times=99,
    )
    assert "redirect" in slipway("pull", f"{front.host}/a", status=3).stderr


def test_an_interrupt_ends_a_silent_transfer(lab, slipway):
    front = lab.front("open")
    asked = threading.Event()
    front.on("manifests", lambda _, request: (asked.set(), request.rfile.read(1)))
    slipway.env["SLIPWAY_HTTP_TIMEOUT"] = "3600"
    with subprocess.Popen([slipway.program, "pull", f"{front.host}/a"], env=slipway.env) as process:
        assert asked.wait(120)
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 130


@pytest.mark.parametrize("fault", [cut_request, lose_response, answer(500), answer(404)])
def test_an_upload_is_tried_again(lab, small, fault):
    front = lab.front()
    front.on(f"PUT .*{layer(small)}", fault, times=2)
    front.on("POST", answer(503))
    front.on("PUT .*manifests", lose_response)
    push_and_check(lab, front, small)


def test_a_long_upload_outlives_its_tokens_and_goes_on_in_chunks(lab, large):
    front = lab.front()
    revoked = set()

    def outlive(front, request):
        refusing(revoked)(front, request)
        revoked.add(request.headers["Authorization"])

    front.on(f"PUT .*{layer(large)}", cut_request, times=2)
    front.on("PATCH", outlive)
    front.on("PATCH", cut_request, times=2)
    front.on("", refusing(revoked), times=999)
    push_and_check(lab, front, large)
    starts = [int(seen.headers["Content-Range"].split("-")[0]) for seen in front.seen("PATCH")]
    assert starts.count(0) == 1
    assert sorted(set(starts)) == [0, 8 << 20, 16 << 20]


def test_a_registry_that_takes_no_chunks(lab, large):
    front = lab.front("open")
    front.on(f"PUT .*{layer(large)}", answer(502))
    front.on("PATCH", answer(405), times=99)
    push_and_check(lab, front, large)
    assert len(front.seen("PATCH")) == 1


def test_no_manifest_follows_a_failed_blob(lab, slipway, small):
    front = lab.front("open")
    slipway.env["SLIPWAY_HTTP_RETRIES"] = "1"
    front.on(f"PUT .*{layer(small)}", cut_request, times=99)
    assert "broke" in slipway("push", f"oci:{small.layout}", f"{front.host}/{lab.repository}", status=3).stderr
    assert front.seen("manifests") == []


def test_a_refused_mount_becomes_an_upload(lab, slipway, small):
    front = lab.front()
    name = lab.seed(front, small.layout, f"{lab.repository}/base")
    front.on("mount=", answer(403))
    assert "mounted" not in slipway("push", name, f"{front.host}/{lab.repository}").stderr
    assert lab.fetch(front, lab.repository).digest == small.digest


def test_the_least_chunk_of_an_upload_that_a_mount_opened(lab, slipway, large):
    front = lab.front("open")
    name = lab.seed(front, large.layout, f"{lab.repository}/base")

    def open_instead(front, request):
        request.path = request.path.partition("?")[0]
        status, body, headers = front.forward(request)
        request.reply(status, body, headers | {"OCI-Chunk-Min-Length": 10 << 20})

    front.on("mount=", open_instead, times=9)
    front.on(f"PUT .*{layer(large)}", answer(502))
    front.on("GET .*uploads/", answer(204, headers={"Range": "0-9"}))
    front.on("PATCH", answer(405))
    slipway("push", name, f"{front.host}/{lab.repository}")
    assert front.seen("PATCH")[0].headers["Content-Length"] == str(10 << 20)
