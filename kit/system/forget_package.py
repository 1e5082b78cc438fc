"""forget_package.py NAME

Removes the metadata of a distribution from this Python's own site-packages, and leaves the distribution's other files.
"""

import shutil
import sys
import sysconfig
from pathlib import Path

# Python leaves the script's directory off the search path if the image sets PYTHONSAFEPATH.
sys.path.insert(0, "/mnt/kit/system")
from installed import normalize


def main(name: str) -> None:
    for site in (sysconfig.get_path("purelib"), sysconfig.get_path("platlib")):
        # The names are NAME-VERSION.dist-info and NAME[-VERSION...].egg-info.
        for path in Path(site).glob("*.*-info"):
            if normalize(path.stem.partition("-")[0]) != name:
                continue
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


main(sys.argv[1])
