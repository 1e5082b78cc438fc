"""Builds on several Slurm clusters, with scripts that stand in for Slurm's commands.

The handling of job states is tested in tests/unit/cluster.
"""

import json

import pytest

TEXT = "FROM base\nRUN true\n"
FLAGS = ["--executor=slurm", "--cache-to=type=local,dest=cache"]
KILLED = {"event": "error", "status": 1, "message": "the command failed with exit status 143"}


@pytest.fixture
def fake_slurm(slipway):
    """Installs fake commands: sbatch logs an event for the job 7, and squeue lists that job in each given state."""
    folder = slipway.folder / "bin"
    folder.mkdir()
    (folder / "calls").touch()
    slipway.env["PATH"] = f"{folder}:{slipway.env['PATH']}"

    def install(event, *states):
        scripts = {
            "sinfo": "echo 'CLUSTER: far'; echo '4 8000|build*'",
            "sbatch": f"for a; do case $a in --output=*) echo '{json.dumps(event)}' >>${{a#*=}};; esac; done; "
            "echo '7;far'",
            "squeue": "\n".join(f"echo '7|job|{state}|None'" for state in states),
            "scancel": "",
        }
        for name, script in scripts.items():
            (folder / name).write_text(f'#!/bin/sh\ncd {folder}\necho "{name} $SLURM_CLUSTERS" >>calls\n{script}\n')
            (folder / name).chmod(0o755)
        return lambda: (folder / "calls").read_text().splitlines()

    return install


def test_a_job_is_followed_to_its_sibling_in_a_federation(slipway, fake_slurm):
    fake_slurm(KILLED, "FAILED", "REVOKED")
    assert "exit status 143" in slipway.fail(TEXT, *FLAGS)


@pytest.mark.parametrize("variable", ["SBATCH_CLUSTERS", "SLURM_CLUSTERS"])
def test_all_commands_go_to_the_same_cluster(slipway, fake_slurm, variable):
    calls = fake_slurm(KILLED, "FAILED")
    slipway.env[variable] = "far"
    slipway.fail(TEXT, *FLAGS)
    assert set(calls()) == {"sinfo far", "squeue far", "sbatch far", "scancel far"}
    slipway.env[variable] = "near,far"
    assert "one cluster" in slipway.fail(TEXT, *FLAGS, status=2)
