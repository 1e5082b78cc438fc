"""seed_tempfile.py SCRIPT [ARGUMENT...]

Runs a Python script, in which the module tempfile chooses the same names in every run.

scikit-build-core, meson-python and setuptools compile in temporary directories. The names of those directories
reach a wheel through __FILE__, debug information and the ids that GPU compilers give to files.
"""

import os
import runpy
import sys
import tempfile

# tempfile has no public way to set its seed. If a name is taken, tempfile tries the next name.
if hasattr(tempfile, "_get_candidate_names"):
    tempfile._get_candidate_names().rng.seed(0)

del sys.argv[0]
# The script sees its own directory on the search path, as if Python had started the script.
if sys.path[0] == os.path.dirname(__file__):
    sys.path[0] = os.path.dirname(sys.argv[0])
runpy.run_path(sys.argv[0], run_name="__main__")
