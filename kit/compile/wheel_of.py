"""wheel_of.py wheel|editable OUT FOLDER [KEY=VALUE...]: builds with the tools that are installed."""

import sys

sys.path.insert(0, "/mnt/installers")
import build

kind, out, folder, *options = sys.argv[1:]
settings: dict[str, list[str]] = {}
for option in options:
    key, _, value = option.partition("=")
    settings.setdefault(key, []).append(value)
try:
    build.ProjectBuilder(folder).build(
        kind, out, {key: one[0] if len(one) == 1 else one for key, one in settings.items()}
    )
except (build.BuildException, build.BuildBackendException) as error:
    sys.exit(f"The wheel was not built: {error}")
