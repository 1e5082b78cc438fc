"""protect_frameworks.py REQUIREMENTS_FILE PROTECTED

Fails if the requirements would replace a framework that the base image holds, such as a vendor's build of torch.
PROTECTED names the frameworks, with spaces between.
"""

import re
import sys
from pathlib import Path

# Python leaves the script's directory off the search path if the image sets PYTHONSAFEPATH.
sys.path.insert(0, "/mnt/kit/system")
from installed import find_distributions

# A name at the start of a line, and the text that directly follows the name, such as "==2.6.0".
REQUIREMENT = re.compile(r"^([\w.-]+)(\S*)", re.MULTILINE)


def main(requirements_file: str, protected: list[str]) -> None:
    installed = find_distributions()
    for name, specifier in REQUIREMENT.findall(Path(requirements_file).read_text()):
        if name not in protected or name not in installed:
            continue
        version = installed[name].version
        if specifier != f"=={version}":
            sys.exit(
                f"slipway: error: {name}{specifier} would replace the base's {name} {version}\n"
                f"  hint: add the component {name} = {{ preinstalled = true }} to keep it, or give it another source"
            )


main(sys.argv[1], sys.argv[2].split())
