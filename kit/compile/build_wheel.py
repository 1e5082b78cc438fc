"""build_wheel.py wheel|editable OUTPUT_DIRECTORY PROJECT_DIRECTORY [KEY=VALUE...]

Builds a wheel with the tools that are installed. The build is not isolated, so it uses the versions of the lock.
Each KEY=VALUE is a config setting for the project's build backend.
"""

import sys

# The package `build` is one of the mounted tools.
sys.path.insert(0, "/mnt/installers")
import build


def parse_config_settings(options: list[str]) -> dict[str, str | list[str]]:
    """A key that is given once maps to its value. A repeated key maps to the list of its values."""
    values_by_key: dict[str, list[str]] = {}
    for option in options:
        key, _, value = option.partition("=")
        values_by_key.setdefault(key, []).append(value)
    return {key: values[0] if len(values) == 1 else values for key, values in values_by_key.items()}


def main() -> None:
    wheel_kind, output_directory, project_directory, *options = sys.argv[1:]
    try:
        build.ProjectBuilder(project_directory).build(wheel_kind, output_directory, parse_config_settings(options))
    except (build.BuildException, build.BuildBackendException) as error:
        sys.exit(f"The wheel was not built: {error}")


main()
