"""Parses one requirements file with pip's own parser. Runs on the host, to make a lock.

The input is a JSON object:
  text    the file's text
  expand  whether ${NAME} stands for an environment variable
The output is a JSON object with the list `lines`. Each line has its `number`, and its text as `written` and as
`expanded`. It also has either `error`, which says why the line cannot be locked, or these members:
  requirement   in the syntax of PEP 508; empty if the line has none
  options       every option, in order, as an object with its long `name` and its `value`
  warnings      the other parts of the line that a lock does not honour
This script gives the options no meaning. src/stack/python/pip_options.cpp does.
"""

import json
import optparse
import re
import shlex
import sys
from typing import NoReturn
from urllib.parse import unquote, urldefrag, urlsplit

from pip._internal.req import req_file
from pip._vendor.packaging.utils import parse_sdist_filename, parse_wheel_filename

ARCHIVE_SUFFIXES = (".whl", ".zip", ".tar.gz", ".tar.bz2", ".tar.xz", ".tgz")
# A name, followed by nothing, or by extras, a version, a marker or a URL.
REQUIREMENT_START = re.compile(r"[A-Za-z0-9][\w.-]*\s*($|[\[(<>=!~;@])")
VARIABLE = re.compile(r"\$\{\w+\}")
LOCAL_PATH_ERROR = "it is a path on this machine"
# The fields after the "#" of a URL that locking understands.
HONOURED_URL_FIELDS = ("egg", "subdirectory", "sha256")
# Options that only a recent pip has. A file should mean the same on a host with an older pip.
RECENT_OPTIONS = ("--all-releases", "--config-settings", "--only-final")


class OptionRecorder(optparse.OptionParser):
    """Accepts pip's options, and only lists them. So an option that a later pip adds is reported too."""

    def __init__(self) -> None:
        super().__init__(add_help_option=False)
        self.recorded: list[dict[str, str]] = []
        for option in req_file.build_parser().option_list:
            self.accept(str(option).split("/"), "string" if option.takes_value() else None)
        for name in RECENT_OPTIONS:
            if not self.has_option(name):
                self.accept([name], "string")

    def accept(self, names: list[str], value_type: str | None) -> None:
        self.add_option(*names, action="callback", callback=self.record, type=value_type)

    def record(self, option: optparse.Option, _spelling: str, value: str | None, _parser: object) -> None:
        self.recorded.append({"name": option.get_opt_string(), "value": value or ""})

    def error(self, msg: str) -> NoReturn:
        raise ValueError(msg)

    def read(self, text: str) -> tuple[list[dict[str, str]], list[str]]:
        """Returns the options, and the words that belong to no option."""
        self.recorded = []
        if not text:
            return [], []
        _, stray_words = self.parse_args(shlex.split(text), optparse.Values())
        return self.recorded, stray_words


def is_remote(text: str) -> bool:
    return urlsplit(text).scheme in ("http", "https") or text.startswith("git+")


def is_local_path(text: str) -> bool:
    is_bare_archive = text.endswith(ARCHIVE_SUFFIXES) and "@" not in text
    return text.startswith((".", "/", "file:")) or is_bare_archive


def package_name_in_url(url: str) -> str:
    file_name = unquote(urlsplit(url).path.rpartition("/")[2])
    if file_name.endswith(".whl"):
        return parse_wheel_filename(file_name)[0]
    if file_name.endswith(ARCHIVE_SUFFIXES):
        return parse_sdist_filename(file_name)[0]
    raise ValueError("the URL does not name its package")


def requirement_for_url(text: str) -> str:
    """Turns a bare URL into NAME @ URL, which a lock needs. The name comes from #egg= or from the file's name."""
    address, _, marker = text.partition("; ")
    url, fragment = urldefrag(address.strip())
    fields = [field for field in fragment.split("&") if field]
    egg_names = [unquote(field.removeprefix("egg=")) for field in fields if field.startswith("egg=")]
    other_fields = [field for field in fields if not field.startswith("egg=")]
    name = egg_names[0] if egg_names else package_name_in_url(url)
    if other_fields:
        url += "#" + "&".join(other_fields)
    if marker:
        return f"{name} @ {url} ; {marker}"
    return f"{name} @ {url}"


def read_requirement(text: str) -> str:
    if is_remote(text):
        text = requirement_for_url(text)
    elif is_local_path(text):
        raise ValueError(LOCAL_PATH_ERROR)
    # Only the start is checked. uv parses the rest, and accepts the loose versions of old projects, such as >=3.1.*
    if not REQUIREMENT_START.match(text):
        raise ValueError("it does not start with a name and a version")
    return text


def url_field_warnings(requirement: str) -> list[str]:
    fragment = requirement.partition("#")[2].partition(" ")[0]
    keys = [field.partition("=")[0] for field in fragment.split("&") if field]
    return [f"#{key} in a URL is ignored" for key in keys if key not in HONOURED_URL_FIELDS]


def read_line(text: str, recorder: OptionRecorder) -> dict[str, object]:
    requirement, option_text = req_file.break_args_options(text)
    options, stray_words = recorder.read(option_text)

    editables = [option["value"] for option in options if option["name"] == "--editable"]
    if len(editables) + bool(requirement) > 1:
        raise ValueError("--editable and another requirement share the line")
    if editables and "://" not in editables[0]:
        raise ValueError(LOCAL_PATH_ERROR)
    if editables or requirement:
        requirement = read_requirement(requirement.strip() or editables[0])

    warnings = url_field_warnings(requirement)
    warnings += [f"{variable} has no value here, and stays as written" for variable in VARIABLE.findall(text)]
    if stray_words:
        warnings.append("the words that follow an option and its value are ignored, as in pip")
    return {"requirement": requirement, "options": options, "warnings": warnings}


def main() -> None:
    request = json.load(sys.stdin)
    numbered_lines = enumerate(request["text"].splitlines(), start=1)
    written = list(req_file.ignore_comments(req_file.join_lines(numbered_lines)))
    expanded = dict(req_file.expand_env_variables(written) if request["expand"] else written)

    recorder = OptionRecorder()
    lines = []
    for number, text in written:
        line: dict[str, object] = {"number": number, "written": text, "expanded": expanded[number]}
        try:
            line |= read_line(expanded[number], recorder)
        except ValueError as error:
            line["error"] = str(error).splitlines()[0]
        lines.append(line)
    print(json.dumps({"lines": lines}))


main()
