"""Cached audit findings belong to the program that made them."""

import re

from harness import tool


def test_another_build_of_slipway_audits_again(slipway):
    def examines_files():
        log = slipway(*slipway.build_args("FROM scratch\nWORKDIR /a\n", "--audit=h100", "--progress=json")).stderr
        audit = re.search(r'"task":(\d+),[^\n]*"title":"audit"', log)[1]
        return re.search(rf'"event":"output"[^\n]*"task":{audit},', log) is not None

    assert [examines_files(), examines_files()] == [True, False]

    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", tool("readelf", "-n", slipway.program))[1])
    other = slipway.folder / "other-slipway"
    other.write_bytes(slipway.program.read_bytes().replace(build_id, build_id[::-1]))
    other.chmod(0o755)
    slipway.program = other
    assert examines_files()
