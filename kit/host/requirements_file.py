"""Parses one requirements file with pip's own parser. Runs on the host, to make a lock.

The input is a JSON object:
  text    the file's text
  expand  whether ${NAME} stands for an environment variable
The output is a JSON object with the list `lines`. Each line has its `number`, and its text as `written` and as
`expanded`. It also has one of these groups of members:
  requirement, hashes
  requirement_files, constraint_files, indexes, find_links, uv_options
  error   why the line cannot be locked
"""

import json
import re
import sys
from optparse import Values
from urllib.parse import parse_qsl, unquote, urldefrag, urlsplit

from pip._internal.req import req_file
from pip._vendor.packaging.utils import parse_sdist_filename, parse_wheel_filename

ARCHIVE_SUFFIXES = (".whl", ".zip", ".tar.gz", ".tar.bz2", ".tar.xz", ".tgz")
# A name, followed by nothing, or by extras, a version, a marker or a URL.
REQUIREMENT_START = re.compile(r"[A-Za-z0-9][\w.-]*\s*($|[\[(<>=!~;@])")
LOCAL_PATH_ERROR = "it is a path on this machine"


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
    fields = dict(parse_qsl(fragment))
    name = fields.pop("egg", "") or package_name_in_url(url)
    if fields:
        url += "#" + "&".join(f"{key}={value}" for key, value in fields.items())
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


def uv_options_for(pip_options: Values) -> list[str]:
    uv_options = [f"--no-binary={name}" for name in sorted(pip_options.format_control.no_binary)]
    uv_options += [f"--only-binary={name}" for name in sorted(pip_options.format_control.only_binary)]
    if pip_options.pre:
        uv_options.append("--prerelease=allow")
    if pip_options.no_index:
        uv_options.append("--no-index")
    # pip takes the best version from all of its indexes. By default, uv stops at the first index with the package.
    if pip_options.extra_index_urls:
        uv_options.append("--index-strategy=unsafe-best-match")
    return uv_options


def read_line(text: str) -> dict[str, object]:
    requirement, options = req_file.get_line_parser(None)(text)
    if options.editables and not is_remote(options.editables[0]):
        raise ValueError(LOCAL_PATH_ERROR)
    if options.editables or requirement:
        return {
            "requirement": read_requirement(requirement.strip() or options.editables[0]),
            "hashes": (options.hashes or {}).get("sha256", []),
        }

    if not all(is_remote(link) for link in options.find_links):
        raise ValueError(LOCAL_PATH_ERROR)
    return {
        "requirement_files": options.requirements,
        "constraint_files": options.constraints,
        "indexes": [url for url in (options.index_url, *options.extra_index_urls) if url],
        "find_links": options.find_links,
        "uv_options": uv_options_for(options),
    }


def main() -> None:
    request = json.load(sys.stdin)
    numbered_lines = enumerate(request["text"].splitlines(), start=1)
    written = list(req_file.ignore_comments(req_file.join_lines(numbered_lines)))
    expanded = dict(req_file.expand_env_variables(written) if request["expand"] else written)

    lines = []
    for number, text in written:
        line: dict[str, object] = {"number": number, "written": text, "expanded": expanded[number]}
        try:
            line |= read_line(expanded[number])
        except req_file.OptionParsingError as error:
            # The message starts with pip's usage text.
            line["error"] = error.msg.strip().rpartition("error: ")[2]
        except ValueError as error:
            line["error"] = str(error).splitlines()[0]
        lines.append(line)
    json.dump({"lines": lines}, sys.stdout)


main()
