"""Stacks, and the files around them, as users save them."""

import pytest
from stack_lab import python_project

STACK = """\
schema = 1
base = { bootstrap = "bookworm" }
python = "3.10"
gpus = ["h100", "8.0"]
[components]
lib = { path = "lib" }
[image]
run = '''
true
true
'''
"""
FILES = {
    "stack.toml": STACK,
    "recipes/lib/recipe.toml": 'build = """\nmake\nmake check\n"""\n[cuda]\ntargets = ["sm_8*", "sm_90"]\n',
    "recipes/lib/smoke.py": "import lib\nprint(lib)\n",
    "recipes/lib/smoke.sh": "true\ntrue\n",
}
PATCH = """\
diff --git a/run.sh b/run.sh
new file mode 100755
--- /dev/null
+++ b/run.sh
@@ -0,0 +1,2 @@
+#!/bin/sh
+echo ran
"""


def windows(text, encoding="utf-8-sig"):
    return text.replace("\n", "\r\n").encode(encoding)


@pytest.fixture
def clean(slipway):
    for name, text in FILES.items():
        slipway.write(name, text)
    return slipway("render", "context").stdout


@pytest.mark.parametrize("name", FILES)
def test_line_ends_and_encodings(slipway, clean, name):
    slipway.write(name, windows(FILES[name]))
    assert slipway("render", "context").stdout == clean
    slipway.write(name, windows(FILES[name], "utf-16"))
    if name.endswith(".toml"):  # which must be UTF-8
        message = slipway("render", "context", status=2).stderr
        assert name in message
        assert "UTF-16" in message
    else:
        assert slipway("render", "context").stdout == clean


def test_bare_numbers_and_capitals(slipway, clean):
    loose = STACK.replace('"3.10"', "3.10").replace('["h100", "8.0"]', '["H100", 8.0, "SM_90"]')
    slipway.write("stack.toml", loose.replace("bookworm", "Bookworm"))
    recipe = FILES["recipes/lib/recipe.toml"]
    slipway.write("recipes/lib/recipe.toml", recipe.replace("sm_8*", "SM_8*").replace("sm_90", "H100"))
    assert slipway("render", "context").stdout == clean


def test_a_checkout_with_crlf_keeps_its_lock_and_its_image(stack):
    stack.index.publish("torch", "2")
    stack.put(python_project("lib"), "lib")
    stack.put({"new.patch": PATCH})
    stack.write("""
        [components]
        pytorch = { wheel = "2", smoke = "" }
        lib = { path = "lib", patches = ["new.patch"], editable = true }
    """)
    stack("lock")
    for name in ("stack.toml", "stack.lock", "new.patch"):
        stack.put({name: windows((stack.folder / name).read_text())})
    stack.build("--locked")
    assert stack.shell("/opt/src/lib/run.sh") == "ran"

    stack.put({"new.patch": windows(PATCH, "utf-16")})
    assert 'new.patch" is saved as UTF-16' in stack.fail(status=2)
    stack.put({"stack.lock": windows("schema = 1\n", "utf-16")})
    assert "UTF-16" in stack("lock", status=2).stderr


def test_patches_for_a_source_with_crlf(stack):
    change = "--- a/{0}\n+++ b/{0}\n@@ -1 +1 @@\n-old\r\n+new\r\n"
    stack.put({"one": b"old\r\n", "two": b"old\r\n"}, "data")
    stack.put({"1.patch": change.format("one").encode(), "2.patch": windows(change.format("two").replace("\r", ""))})
    stack.write("""
        [components]
        data = { path = "data", patches = ["1.patch", "2.patch"], build = 'cp one two "$OUT/files"' }
    """)
    stack.build()
    assert stack.shell("cat /one /two | tr '\\r\\n' RN") == "newRNnewRN"
