"""What one machine's Slurm cannot be made to do, from scripts that stand in for its commands."""

import json

import pytest
from test_isolation import eventually

TEXT = "FROM base\nRUN true\n"
FLAGS = ["--executor=slurm", "--cache-to=type=local,dest=cache"]
KILLED = {"event": "error", "status": 1, "message": "the command failed with exit status 143"}


@pytest.fixture
def pretend(slipway):
    """The job 7 logs an event, and squeue lists it in these states."""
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


def test_a_step_that_dies_of_slurms_signal_has_not_failed(slipway, pretend):
    pretend(KILLED, "PREEMPTED")
    assert "ended as PREEMPTED, 3 times" in slipway.fail(TEXT, *FLAGS, status=3)


def test_a_held_job_is_told_of(slipway, pretend):
    calls = pretend(KILLED, "REQUEUE_HOLD")
    with slipway.start(*slipway.build_args(TEXT, *FLAGS)) as build:
        assert eventually(lambda: calls().count("squeue ") > 4)
        build.terminate()
        assert "waiting: REQUEUE_HOLD; scontrol release 7" in build.stderr.read()


def test_a_job_is_followed_to_its_sibling_in_a_federation(slipway, pretend):
    pretend(KILLED, "FAILED", "REVOKED")
    assert "exit status 143" in slipway.fail(TEXT, *FLAGS)


@pytest.mark.parametrize("variable", ["SBATCH_CLUSTERS", "SLURM_CLUSTERS"])
def test_all_commands_go_to_the_same_cluster(slipway, pretend, variable):
    calls = pretend(KILLED, "FAILED")
    slipway.env[variable] = "far"
    slipway.fail(TEXT, *FLAGS)
    assert set(calls()) == {"sinfo far", "squeue far", "sbatch far", "scancel far"}
    slipway.env[variable] = "near,far"
    assert "one cluster" in slipway.fail(TEXT, *FLAGS, status=2)
