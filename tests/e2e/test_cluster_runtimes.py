"""SquashFS images, and GPUs in `run`."""

import json
import os
import shutil

import pytest
from harness import tool

TEXT = """
    FROM base
    RUN seq 9999 >/f && ln /f /g && chown 5:6 /f && chmod 4750 /f && rm /bin/ls
    ENV GREETING="it's \\$HOME `x`"
    WORKDIR /home
    ENTRYPOINT ["sh", "-c", "echo \\"$GREETING|$0\\""]
    CMD ["a b"]
"""


@pytest.mark.parametrize("codec", ["gzip", "zstd", "uncompressed"])
def test_squashfs_has_the_tree_and_starts_as_the_image_does(slipway, codec):
    image = slipway.build(TEXT, f"--output=type=squashfs,dest=out/image.sqsh,compression={codec}")
    right = image.listing()
    image.root = slipway.folder / "unpacked"
    tool("unsquashfs", "-q", "-d", image.root, slipway.folder / "out/image.sqsh")
    assert [line for line in set(right) - set(image.listing()) if " d " not in line] == []
    script = ". /.singularity.d/env/10-docker2singularity.sh; /.singularity.d/runscript; sh /etc/rc c"
    assert tool("chroot", image.root, "/bin/sh", "-c", script) == "it's $HOME `x`|a b\nit's $HOME `x`|c\n"
    assert "GREETING=it's $HOME `x`\n" in image.text("/etc/environment")


@pytest.mark.skipif(not shutil.which("apptainer"), reason="Debian 12 has no Apptainer; put one on PATH")
def test_apptainer_runs_it(user):
    user(*user.build_args(TEXT, "-t", "made"))
    user("export", "made", "--output=type=squashfs,dest=image.sqsh")
    tool("chown", "-R", "65534", user.folder)  # it wants a user with a name
    command = [
        "setpriv",
        "--reuid=65534",
        "--regid=65534",
        "--clear-groups",
        "apptainer",
        "-s",
        "run",
        "--unsquash",
        "--no-eval",
        "image.sqsh",
    ]
    assert tool(*command, env=user.env, cwd=user.folder) == "it's $HOME `x`|a b\n"


@pytest.mark.parametrize("who", ["slipway", "user"])
def test_gpus_by_cdi(request, who):
    slipway = request.getfixturevalue(who)
    library = slipway.write("driver/libcuda.so.580.1", "driver")
    os.symlink(library.name, library.with_name("libcuda.so.1"))
    devices = [
        {"name": str(n), "containerEdits": {"deviceNodes": [{"path": f"/dev/gpu{n}", "hostPath": "/dev/zero"}]}}
        for n in range(2)
    ]
    text = f"""
cdiVersion: 0.5.0
kind: example.com/gpu
devices: {json.dumps(devices)}
containerEdits:
  env: [GIVEN=1]
  mounts:
  - hostPath: {library}
    containerPath: /usr/lib/{library.name}
"""
    slipway.env["CDI_SPEC_DIRS"] = str(slipway.write("cdi/gpu.yaml", text).parent)

    def run(gpus, status=0):
        script = "head -c 1 /dev/gpu* >/dev/null && echo /dev/gpu* $GIVEN $(cat $LD_LIBRARY_PATH/libcuda.so.1)"
        result = slipway("run", "--gpus", gpus, "-u", "app", f"oci:{slipway.base}", "sh", "-c", script, status=status)
        return result.stdout + result.stderr

    assert run("all") == "/dev/gpu0 /dev/gpu1 1 driver\n"
    assert run("1") == "/dev/gpu0 1 driver\n"
    assert run('"device=1"') == run("example.com/gpu=1") == "/dev/gpu1 1 driver\n"
    assert "too few GPUs" in run("3", 3)
    assert "malformed" in run("some", 2)
    slipway.write("cdi/gpu.yaml", "kind: [")
    assert "gpu.yaml" in run("all", 3)


@pytest.mark.parametrize("dest", ["pipe", "/dev/stdout"])
def test_squashfs_is_not_streamed(slipway, dest):
    os.mkfifo(slipway.folder / "pipe")
    assert "cannot be streamed" in slipway.fail("FROM base\n", f"--output=type=squashfs,dest={dest}", status=2)
    assert (slipway.folder / "pipe").is_fifo()
