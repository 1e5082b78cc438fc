"""move_packages.py ROOT NAME...

Moves the files of the installed distributions to the same paths under ROOT.

A copy of ROOT over / installs the distributions again. For that purpose, the paths under ROOT lead through no symlink,
and each directory has the owner and the mode of its original.
"""

from __future__ import annotations

import csv
import os
import shutil
import sys
import sysconfig
from importlib import metadata, util

# Python leaves the script's directory off the search path if the image sets PYTHONSAFEPATH.
sys.path.insert(0, "/mnt/kit/system")
from installed import normalize


def mirror_directory(directory: str, root: str) -> None:
    mirror = root + directory
    if os.path.isdir(mirror):
        return
    if directory != "/":
        mirror_directory(os.path.dirname(directory), root)
    status = os.stat(directory)
    os.mkdir(mirror)
    os.chown(mirror, status.st_uid, status.st_gid)
    os.chmod(mirror, status.st_mode)


def move_file(file: str, root: str) -> None:
    directory = os.path.realpath(os.path.dirname(file))
    mirror_directory(directory, root)
    shutil.move(file, os.path.join(root + directory, os.path.basename(file)))


def find_recorded_distributions() -> dict[str, metadata.Distribution]:
    """Looks only where uv installs. An older version that has no RECORD may still lie beside the new version."""
    sites = [sysconfig.get_path("purelib"), sysconfig.get_path("platlib")]
    return {
        normalize(distribution.metadata["Name"] or ""): distribution
        for distribution in metadata.distributions(path=sites)
        if distribution.read_text("RECORD")
    }


def recorded_paths(distribution: metadata.Distribution) -> list[str]:
    """The paths start at the directory site-packages."""
    return [row[0] for row in csv.reader((distribution.read_text("RECORD") or "").splitlines()) if row]


def mirror_empty_directories(site: str, paths: list[str], root: str) -> None:
    """A wheel may hold empty directories, which its RECORD does not list."""
    for top_level_name in {path.partition("/")[0] for path in paths} - {".."}:
        for directory, subdirectories, files in os.walk(os.path.realpath(os.path.join(site, top_level_name))):
            if not subdirectories and not files:
                mirror_directory(directory, root)


def main(root: str, names: list[str]) -> None:
    installed = find_recorded_distributions()
    sites = {name: str(installed[name].locate_file("")) for name in names}
    paths = {name: recorded_paths(installed[name]) for name in names}
    for name in names:
        mirror_empty_directories(sites[name], paths[name], root)

    files = {os.path.join(sites[name], path) for name in names for path in paths[name]}
    files |= {util.cache_from_source(file) for file in files if file.endswith(".py")}
    for file in sorted(files):
        # A module may have no bytecode.
        if os.path.lexists(file):
            move_file(file, root)


main(sys.argv[1], sys.argv[2:])
