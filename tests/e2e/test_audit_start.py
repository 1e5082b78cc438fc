"""Whether an image starts. Each verdict of the audit is compared with a real start."""

import re
from pathlib import Path

import pytest
from audit_lab import alarms, audit
from debian_lab import debian_with_python
from gpu_lab import library
from harness import busybox_entries, entry, symlink, tool, write_layout


def script(name, text, mode=0o755):
    return entry(name, text.encode(), mode=mode)


SH = "#!/bin/sh\n"
GOOD = script("start", SH + "true\n")
WRAPPER = script("wrap", SH + 'set -e\nif [ $# = 0 ]; then exec sh; fi\nexec "$@"\n')
HIDDEN = script("root/tool", SH + "true\n")

# The files and the config of an image that cannot start, a part of the message, and the change that repairs it.
CASES = {
    "crlf": ([script("start", "#!/bin/sh\r\ntrue\r\n")], {"Entrypoint": ["/start"]}, "/start has Windows line", [GOOD]),
    "crlf in an argument": ([script("start", "true\r\n")], {"Cmd": ["sh", "/start"]}, "Windows line ends", [GOOD]),
    "byte order mark": ([script("start", "\ufeff" + SH)], {"Cmd": ["/start"]}, "byte order mark", [GOOD]),
    "no first line": ([script("start", "true\n")], {"Cmd": ["/start"]}, "does not start with a #!", [GOOD]),
    "not executable": ([script("start", SH, 0o644)], {"Cmd": ["/start"]}, "/start has the mode 0644", [GOOD]),
    "unreadable": ([script("start", SH, 0o711)], {"Cmd": ["/start"], "User": "app"}, "cannot be read", [GOOD]),
    "no interpreter": ([script("start", "#!/bin/bash\n")], {"Cmd": ["/start"]}, "/bin/bash does not exist", [GOOD]),
    "env finds nothing": ([script("start", "#!/bin/env bash\n")], {"Cmd": ["/start"]}, 'no program "bash"', [GOOD]),
    "directory": ([entry("start")], {"Cmd": ["/start"]}, "/start is not a file", [GOOD]),
    "dangling": ([symlink("start", "gone")], {"Cmd": ["/start"]}, "leads to /gone, which does not exist", [GOOD]),
    "loop": ([symlink("start", "start")], {"Cmd": ["/start"]}, "does not exist", [GOOD]),
    "off the path": ([GOOD], {"Cmd": ["start"]}, 'no program "start" in PATH', {"Env": ["PATH=/bin:/"]}),
    "one item": ([], {"Cmd": ["echo hello"]}, 'no program "echo hello"', {"Cmd": ["echo", "hello"]}),
    "other directory": ([GOOD], {"Cmd": ["./start"], "WorkingDir": "/tmp"}, "/tmp/start does not", {"WorkingDir": "/"}),
    "no such user": ([], {"Cmd": ["true"], "User": "ap"}, 'no user "ap"', {"User": "app"}),
    "into /root": (
        [HIDDEN, symlink("bin/tool", "/root/tool")],
        {"Cmd": ["tool"], "User": "app"},
        "leads to /root/tool, which cannot be run by the user app, because /root has the mode 0700",
        {"User": "root"},
    ),
    "group": (
        [entry("start", SH.encode(), mode=0o750, gid=44)],
        {"Cmd": ["/start"], "User": "app:app"},
        "mode 0750",
        {"User": "app"},
    ),
    "shell form": ([], {"Cmd": ["sh", "-c", "cd /tmp && exec ../start"]}, "/start does not exist", [GOOD]),
    "sourced": ([script("run", "#!/bin/sh -e\n. /start\ntrue\n")], {"Cmd": ["/run"]}, "/start does not", [GOOD]),
    "behind a wrapper": ([WRAPPER], {"Entrypoint": ["env", "A=1", "/wrap"], "Cmd": ["/start"]}, "/start does", [GOOD]),
}


def starts_and_alarms(slipway, files, config):
    layout = slipway.folder / f"image{len(list(slipway.folder.glob('image*')))}"
    write_layout(layout, [busybox_entries(), files], {"Env": ["PATH=/bin"]} | config)
    return slipway("run", f"oci:{layout}", status=None).returncode == 0, alarms(audit(slipway, layout))


@pytest.mark.parametrize("case", CASES)
def test_a_start_that_fails_and_its_sound_twin(slipway, case):
    files, config, message, repair = CASES[case]
    starts, (alarm,) = starts_and_alarms(slipway, files, config)
    assert not starts
    assert alarm.startswith("error CannotStart: ")
    assert message in alarm

    if isinstance(repair, dict):
        config = config | repair
    else:
        files = [one for one in files if one[0].name != "start"] + repair
    assert starts_and_alarms(slipway, files, config) == (True, [])


BASH_SCRIPTS = [
    "set -e\nA=1\nexport A\nARGS=(--host x\n/y)\nARGS+=' --z'\n(( A > 0 )) && echo\n[[ a =~ ^(a|b)$ ]]\ntime true",
    "absent && echo\n[ -f /x ] && echo && /absent\nset -e\nabsent &\n! absent\nset +e\nabsent\nexec true\nabsent",
    "if [ $# = 0 ]; then exec true; fi\nexec /absent",
    'NOTHING=\nSTART="echo a b"\nexec $NOTHING $START',
    "chmod +x /lat*\necho 'a\r'\nexec /later",
]


@pytest.mark.parametrize("text", BASH_SCRIPTS, ids=range(len(BASH_SCRIPTS)))
def test_a_working_script_raises_no_alarm(slipway, text):
    # The host's bash, with its libraries.
    paths = ["/usr/bin/bash", *re.findall(r"/\S+", tool("ldd", "/usr/bin/bash"))]
    files = [entry(path[1:], Path(path).read_bytes(), mode=0o755) for path in paths]
    files += [script("start", f"#!/usr/bin/bash\n{text}\n"), script("later", SH, 0o644)]
    assert starts_and_alarms(slipway, files, {"Cmd": ["/start"]}) == (True, [])


def test_what_a_script_prepares_is_no_fault(slipway):
    files = [
        script("profile", "PATH=/opt:$PATH\n"),
        script("opt/tool", "true\n"),
        script("later", SH, 0o644),
        script("start", SH + "say() { absent; }\nabsent || true\nchmod +x /later && /later\n. /profile\nexec tool\n"),
    ]
    assert starts_and_alarms(slipway, files, {"Cmd": ["/start"]}) == (True, [])
    assert starts_and_alarms(slipway, [], {"Cmd": ["/data/start"], "Volumes": {"/data": {}}})[1] == []
    _, (alarm,) = starts_and_alarms(slipway, files, {"Cmd": ["sh", "-c", ". /profile; exec nowhere"]})
    assert alarm.startswith("warning CannotStart: unless its entrypoint provides the file")


def test_a_program_for_another_c_library(slipway):
    program = library(slipway.folder / "program", "", "-Wl,--dynamic-linker=/lib/ld-musl.so.1", program=True)
    files = [entry("start", program.read_bytes(), mode=0o755)]
    starts, (alarm,) = starts_and_alarms(slipway, files, {"Cmd": ["/start"]})
    assert not starts
    assert "/start needs a dynamic loader, but /lib/ld-musl.so.1 does not exist" in alarm


PYTHON = """
FROM python AS sound
RUN useradd app && python3 -m venv --without-pip /opt/venv && cd /opt/venv/lib/python3.11/site-packages && \\
    mkdir -p pkg/sub && echo 'from .sub import part' >pkg/__init__.py && echo 'import ssl' >pkg/sub/part.py && \\
    printf '#!/opt/venv/bin/python\\nimport pkg\\n' >/opt/venv/bin/serve && chmod +x /opt/venv/bin/serve
ENV PATH=/opt/venv/bin:/opt/moved/bin:$PATH
RUN eval "{}"
USER app
CMD ["serve"]
"""
PYTHON_FAULTS = {
    "true": None,
    "mv /opt/venv /opt/moved": "/opt/moved/bin/serve names an interpreter in its #! line, but /opt/venv/bin/python",
    "cp /usr/bin/python3.11 /root && ln -sf /root/python3.11 /opt/venv/bin/python3": "because /root has the mode 0700",
    "chmod 700 /opt/venv/lib/*/site-packages/pkg/sub": "site-packages/pkg/sub has the mode 0700",
    "mv /opt/venv/lib/python3.11 /opt/venv/lib/python3.12": "but the environment's packages are for Python 3.12",
    "sed -i 1s,/opt/venv/bin/python,/usr/bin/python3, /opt/venv/bin/serve": "needs the module pkg",
    "chmod 700 /usr/lib/python3.11": "/usr/lib/python3.11 has the mode 0700",
    "rm /usr/lib/*/libssl.so.3": "needs libssl.so.3, which is not there",
}


def test_real_python_environments(slipway):
    python = f"--build-context=python=oci-layout://{debian_with_python(slipway.program)}"
    for fault, message in PYTHON_FAULTS.items():
        # The audit of a build reads the store's files, which is much faster than reading the layers.
        flags = [python, "--tag=python", "--audit=h100", "--output=type=image,compression=uncompressed"]
        lines = slipway.fail(PYTHON.format(fault), *flags).partition("fails its audit:")[2].splitlines()
        errors = [line for line in lines if "]; " in line and "[NoGpuCode]" not in line]
        assert (slipway("run", "python", status=None).returncode == 0) == (message is None), fault
        assert message in errors[0] if message else errors == [], fault
