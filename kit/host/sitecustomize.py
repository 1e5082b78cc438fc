"""Keeps uv from running a package's code while uv resolves requirements.

To learn the metadata of a source distribution, uv unpacks the source and starts Python there, to ask the build backend.
Python imports this module before any code of the package. The module prints the source's directory, and ends Python.
Slipway then reads the source's files as text, and gives the metadata to uv.
"""

import os

STDERR = 2

os.write(STDERR, b"slipway-source: " + os.getcwdb() + b"\n")
os._exit(1)
