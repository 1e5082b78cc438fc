"""build_wheel.py wheel|editable OUTPUT_DIRECTORY PROJECT_DIRECTORY [KEY=VALUE...]

Builds a wheel. Each KEY=VALUE is a config setting for the project's build back end.
"""

import sys

# Python leaves the script's directory off the search path if the image sets PYTHONSAFEPATH.
sys.path.insert(0, "/mnt/kit/compile")
from back_end import BACK_END_ERRORS, open_project, parse_config_settings


def main() -> None:
    wheel_kind, output_directory, project_directory, *options = sys.argv[1:]
    try:
        open_project(project_directory).build(wheel_kind, output_directory, parse_config_settings(options))
    except BACK_END_ERRORS as error:
        sys.exit(f"The wheel was not built: {error}")


main()
