"""unzip.py ARCHIVE DIRECTORY

Unpacks a zip archive with its executable bits and symlinks, which the module zipfile alone would drop.
"""

import os
import stat
import sys
import zipfile

# The upper half of a member's external attributes is its Unix mode.
UNIX_MODE_SHIFT = 16

archive_path, directory = sys.argv[1:]
symlinks = []
with zipfile.ZipFile(archive_path) as archive:
    for member in archive.infolist():
        # Windows writes backslashes in paths, and macOS adds a directory of metadata.
        member.filename = member.filename.replace("\\", "/")
        if member.filename.startswith("__MACOSX/"):
            continue

        path = archive.extract(member, directory)
        mode = member.external_attr >> UNIX_MODE_SHIFT
        if stat.S_ISLNK(mode):
            symlinks.append((path, archive.read(member)))
        elif mode & stat.S_IXUSR:
            os.chmod(path, 0o755)

# The symlinks are created last, so that no member is written through a symlink.
for path, target in symlinks:
    os.remove(path)
    os.symlink(target, path)
