"""Prints the path of this Python as JSON. The command python3 may be a wrapper script."""

import json
import sys

print(json.dumps({"path": sys.executable}))
