"""ask_back_end.py requirements|metadata wheel|editable OUTPUT_DIRECTORY [KEY=VALUE...]

Asks the build back end of the project in the current directory what the build needs, and builds nothing.
Writes the needed packages that are not installed to the file `build-requires` of the output directory.
If there are none, the mode "metadata" also asks for the wheel's metadata, and writes its .dist-info directory.
"""

import sys
from pathlib import Path

# Python leaves the script's directory off the search path if the image sets PYTHONSAFEPATH.
sys.path.insert(0, "/mnt/kit/compile")
sys.path.insert(0, "/mnt/kit/system")
from back_end import BACK_END_ERRORS, open_project, parse_config_settings
from installed import find_distributions, normalize
from packaging.requirements import Requirement


def is_met(text: str) -> bool:
    requirement = Requirement(text)
    if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
        return True
    installed = find_distributions().get(normalize(requirement.name))
    return installed is not None and requirement.specifier.contains(installed.version, prereleases=True)


def main() -> None:
    mode, wheel_kind, output_directory, *options = sys.argv[1:]
    settings = parse_config_settings(options)
    try:
        project = open_project(".")
        unmet = sorted(text for text in project.get_requires_for_build(wheel_kind, settings) if not is_met(text))
        Path(output_directory, "build-requires").write_text("".join(f"{text}\n" for text in unmet))
        if mode == "metadata" and not unmet:
            # This call does nothing if the back end can give the metadata only by building the wheel.
            project.prepare(wheel_kind, output_directory, settings)
    except BACK_END_ERRORS as error:
        sys.exit(f"The back end has failed: {error}")


main()
