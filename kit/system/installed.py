"""Finds the distributions that this Python has installed.

As a program, prints a line `  "NAME": "VERSION"` for each distribution, which is a member of a JSON object.
"""

import json
import re
import sys
from importlib import metadata

# The tools in this mount may be on the search path, but they are not part of the image.
INSTALLERS_MOUNT = "/mnt/installers"


def normalize(name: str) -> str:
    """Returns a distribution's name in the form that Python's packaging compares."""
    return re.sub(r"[-_.]+", "-", name).lower()


def find_distributions() -> dict[str, metadata.Distribution]:
    """Maps normalized names to distributions. The first on the search path wins, as it does for import."""
    search_path = [directory for directory in sys.path if directory != INSTALLERS_MOUNT]
    distributions: dict[str, metadata.Distribution] = {}
    for distribution in metadata.distributions(path=search_path):
        if distribution.name:
            distributions.setdefault(normalize(distribution.name), distribution)
    return distributions


if __name__ == "__main__":
    installed = find_distributions()
    for name in sorted(installed):
        print(f"  {json.dumps(name)}: {json.dumps(installed[name].version)}")
