"""Reads a setuptools project without running it.

Takes JSON with the texts of setup.py and setup.cfg, and prints `name`, `install_requires` and `setup_requires` as far
as they are literal, with `files`: the requirement files that setup.py names, if its list is computed.
"""

import ast
import configparser
import json
import re
import sys

KEYS = ("name", "install_requires", "setup_requires")
texts = json.load(sys.stdin)
facts: dict[str, list[str]] = {}

config = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=["#"])
try:
    config.read_string(texts["setup.cfg"])
    tree = ast.parse(texts["setup.py"])
except (configparser.Error, SyntaxError, ValueError):
    tree = ast.parse("")
for key in KEYS:
    text = config.get("metadata" if key == "name" else "options", key, fallback="")
    facts[key] = [
        line.strip() for line in text.splitlines() if line.strip() and not line.startswith(("file:", "attr:"))
    ]

names = {
    node.targets[0].id: node.value
    for node in tree.body
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
}


def strings(node: ast.AST, depth: int = 0) -> list[str]:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return [line.strip() for line in node.value.splitlines() if line.strip()]
    if isinstance(node, ast.Name) and node.id in names and depth < 10:
        return strings(names[node.id], depth + 1)
    if isinstance(node, ast.List | ast.Tuple):
        return [one for item in node.elts for one in strings(item, depth)]
    if isinstance(node, ast.BinOp) and isinstance(node.left, ast.List | ast.Name) and isinstance(node.right, ast.List):
        return strings(node.left, depth) + strings(node.right, depth)
    return []


for call in ast.walk(tree):
    if isinstance(call, ast.Call) and ast.unparse(call.func).split(".")[-1] == "setup":
        for keyword in call.keywords:
            if keyword.arg in KEYS:
                facts[keyword.arg] = strings(keyword.value) or facts[keyword.arg]
computed = "install_requires" in texts["setup.py"] and not facts["install_requires"]
facts["files"] = re.findall(r"""["'](requirements\.txt)["']""", texts["setup.py"])[:1] if computed else []
json.dump(facts, sys.stdout)
