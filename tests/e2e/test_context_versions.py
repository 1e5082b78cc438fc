"""One build sees one version of its contexts, and never trusts a wrong cached digest."""

import shutil
import subprocess
import time

import pytest
from harness import tool
from slurm_lab import gated


def test_edits_during_a_build_reach_no_step(slipway):
    other = slipway.folder / "other"
    other.mkdir()
    for path in (slipway.write("early"), slipway.write("d/edited"), slipway.write("d/deleted"), other / "named"):
        path.write_text("old")

    with gated() as gate:
        text = f"""
            FROM base
            COPY early /out/
            RUN wget -qO- {gate.url}/wait
            COPY d/* /out/
            COPY --from=other named /out/
            RUN --mount=source=d,target=/d cp /d/edited /out/mounted
            FROM scratch
            COPY --from=0 /out /
        """
        with slipway.start(*slipway.build_args(text, f"--build-context=other={other}", "-o", "out")) as build:
            while not gate.arrived and build.poll() is None:
                time.sleep(0.01)
            for path in (slipway.write("early"), slipway.write("d/edited"), slipway.write("d/added"), other / "named"):
                path.write_text("new")
            (slipway.context / "d/deleted").unlink()
            gate.opened.set()
            log = build.communicate()[1]
    assert build.returncode == 0, log
    files = {path.name: path.read_text() for path in (slipway.folder / "out").iterdir()}
    assert files == dict.fromkeys(["early", "edited", "deleted", "named", "mounted"], "old")


@pytest.mark.parametrize("mount_point", ["context", "context/nested"])
def test_file_system_images_with_equal_times_are_told_apart(slipway, mount_point):
    source, image = slipway.folder / "source", slipway.folder / "release.sqsh"
    for folder in (source, slipway.context / "nested"):
        folder.mkdir()
    for version in ("1.0", "1.1"):
        (source / "VERSION").write_text(version)
        tool("mksquashfs", source, image, "-all-time", "1700000000", "-noappend", "-quiet", "-no-progress")
        mount = f'mount -o loop,ro {image} {slipway.folder / mount_point} && exec "$@"'
        slipway.prefix = ["unshare", "--mount", "sh", "-c", mount, "sh"]
        if subprocess.run([*slipway.prefix, "true"], check=False).returncode != 0:
            pytest.skip("this host cannot mount a SquashFS image")
        shutil.rmtree(slipway.folder / "out", ignore_errors=True)
        slipway(*slipway.build_args("FROM scratch\nCOPY . /\n", "-o", "out"))
        assert [path.read_text() for path in (slipway.folder / "out").rglob("VERSION")] == [version]
