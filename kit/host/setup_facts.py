"""Reads the metadata of a setuptools project without running the project's code. Runs on the host, to make a lock.

The input is a JSON object:
  setup.py, setup.cfg  the texts of those files
  requires.txt         the text of that file in an .egg-info directory
  in_functions         whether the variables of the function that calls setup() count too
The output is a JSON object of lists:
  name, version, install_requires, setup_requires
                       those arguments of setup(), as far as the files state them literally
  files                the requirements file that setup.py names, if setup.py computes install_requires
  egg_info             the requirements in requires.txt
"""

import ast
import configparser
import json
import re
import sys
import tempfile
from importlib import metadata
from pathlib import Path

# The arguments of setup() that are read, each with its section in setup.cfg.
SECTION_OF_KEY = {
    "name": "metadata",
    "version": "metadata",
    "install_requires": "options",
    "setup_requires": "options",
}
# How many variables are followed in a row. The limit ends a cycle, such as `a = b` with `b = a`.
MAX_VARIABLE_DEPTH = 10

Variables = dict[str, ast.expr]


def nonblank_lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def read_setup_cfg(config: configparser.ConfigParser) -> dict[str, list[str]]:
    values = {}
    for key, section in SECTION_OF_KEY.items():
        lines = config.get(section, key, fallback="").splitlines()
        # These directives take the value from another file, or from a module.
        literal_lines = [line for line in lines if not line.startswith(("file:", "attr:"))]
        values[key] = [line.strip() for line in literal_lines if line.strip()]
    return values


def assigned_variables(body: list[ast.stmt]) -> Variables:
    """Returns the last expression that the statements assign to each name."""
    return {
        statement.targets[0].id: statement.value
        for statement in body
        if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)
    }


def literal_strings(node: ast.AST, variables: Variables, depth: int = 0) -> list[str]:
    """Returns the lines of a string, list, tuple, variable or sum of lists. Any other expression gives nothing."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return nonblank_lines(node.value)
    if isinstance(node, ast.Name) and node.id in variables and depth < MAX_VARIABLE_DEPTH:
        return literal_strings(variables[node.id], variables, depth + 1)
    if isinstance(node, ast.List | ast.Tuple):
        return [text for element in node.elts for text in literal_strings(element, variables, depth)]
    if isinstance(node, ast.BinOp) and isinstance(node.left, ast.List | ast.Name) and isinstance(node.right, ast.List):
        return literal_strings(node.left, variables, depth) + literal_strings(node.right, variables, depth)
    return []


def setup_arguments(statement: ast.stmt) -> list[ast.keyword]:
    """Returns the keyword arguments of each call of setup() or MODULE.setup() in the statement."""
    arguments = []
    for node in ast.walk(statement):
        if isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] == "setup":
            arguments += node.keywords
    return arguments


def read_setup_py(module: ast.Module, in_functions: bool) -> dict[str, list[str]]:
    """Returns only the arguments that have a literal value."""
    values = {}
    for statement in module.body:
        variables = assigned_variables(module.body)
        if isinstance(statement, ast.FunctionDef) and in_functions:
            variables |= assigned_variables(statement.body)
        for argument in setup_arguments(statement):
            if argument.arg not in SECTION_OF_KEY:
                continue
            strings = literal_strings(argument.value, variables)
            if strings:
                values[argument.arg] = strings
    return values


def read_requires_txt(text: str) -> list[str]:
    """importlib parses this format, but only in a metadata directory."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "PKG-INFO").write_text("Name: project\n")
        Path(directory, "requires.txt").write_text(text, encoding="utf-8")
        return metadata.Distribution.at(directory).requires or []


def main() -> None:
    request = json.load(sys.stdin)
    setup_py = request["setup.py"]
    config = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=["#"])
    try:
        config.read_string(request["setup.cfg"])
        module = ast.parse(setup_py)
    except (configparser.Error, SyntaxError, ValueError):
        module = ast.parse("")

    # An argument of setup() overrides setup.cfg.
    answer = read_setup_cfg(config) | read_setup_py(module, request["in_functions"])

    computes_requirements = "install_requires" in setup_py and not answer["install_requires"]
    names_requirements_file = re.search(r"""["']requirements\.txt["']""", setup_py)
    answer["files"] = ["requirements.txt"] if computes_requirements and names_requirements_file else []
    answer["egg_info"] = read_requires_txt(request["requires.txt"])
    json.dump(answer, sys.stdout)


main()
