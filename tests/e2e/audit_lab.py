"""Small images for the audit, written straight as OCI layouts, and ways to read the audit's findings."""

import io
import json
import os
import tarfile

from harness import write_layout

SITE = "opt/venv/lib/python3.12/site-packages"


def audit(slipway, subject, *flags):
    result = slipway("audit", "--format=json", *flags, subject, status=None)
    report = json.loads(result.stdout)
    assert result.returncode == any(one["severity"] == "error" for one in report["findings"])
    return report


def verdicts(report, name):
    return [row["verdict"] for row in report["coverage"] if row["path"].endswith(name)]


def found(report, rule):
    return [f"{one['severity']}: {one['message']}" for one in report["findings"] if one["rule"] == rule]


def alarms(report):
    """The errors and the warnings."""
    findings = [one for one in report["findings"] if one["severity"] != "note"]
    return [f"{one['severity']} {one['rule']}: {one['message']}" for one in findings]


def entries_of(root):
    """The files of a directory, with their modes and owners, as a layer."""
    with tarfile.open(fileobj=io.BytesIO(), mode="w") as tar:
        paths = sorted(root.rglob("*"))
        infos = [tar.gettarinfo(path, str(path.relative_to(root))) for path in paths]
    return [(info, path.read_bytes() if info.isreg() else None) for info, path in zip(infos, paths, strict=True)]


def image_of(root, *, below=(), **config):
    """An image whose top layer is the directory as it is now. `config` has keys such as User and Cmd."""
    return write_layout(root.parent / f"image-{os.urandom(4).hex()}", [*below, entries_of(root)], config)
