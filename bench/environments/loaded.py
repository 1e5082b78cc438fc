"""Runs the image's command, and lists in a JSON file what the command loaded. Faults are drawn from that list."""

import json
import runpy
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

runpy.run_path("/opt/env/bin/main")

mapped = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
modules = {str(vars(module).get("__file__")) for module in list(sys.modules.values()) if hasattr(module, "__dict__")}
top_names = {name.partition(".")[0] for name in sys.modules}
packages = {package for name, packages in packages_distributions().items() if name in top_names for package in packages}
loaded = {
    "libraries": sorted(path for path in mapped if ".so" in path and Path(path).is_file()),
    "directories": sorted({str(Path(path).parent) for path in modules if "/site-packages/" in path}),
    "packages": sorted(packages),
}
Path(sys.argv[1]).write_text(json.dumps(loaded))
