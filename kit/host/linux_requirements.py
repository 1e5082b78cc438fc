"""Keeps the requirements whose markers hold on this kind of host, for some version of Python.

The input and the output are JSON objects with the list `requirements`.
"""

import json
import sys

from pip._vendor.packaging.requirements import Requirement

PYTHON_VERSIONS = [f"3.{minor}" for minor in range(10, 30)]


def applies(text: str) -> bool:
    marker = Requirement(text).marker
    return marker is None or any(
        marker.evaluate({"python_version": version, "python_full_version": f"{version}.99", "extra": ""})
        for version in PYTHON_VERSIONS
    )


json.dump({"requirements": list(filter(applies, json.load(sys.stdin)["requirements"]))}, sys.stdout)
