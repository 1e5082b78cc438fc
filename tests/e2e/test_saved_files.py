"""Dockerfiles as users save them, and as large as they may be."""

import resource

import pytest
from describe import Describer

CLEAN = """\
FROM base AS one
ENV A=1 \\
    B=2
RUN <<EOF
#!/bin/sh
echo $A$B > /ran
EOF
COPY <<EOF /text
line
EOF
"""


def test_every_way_to_save_gives_one_image(slipway):
    describe = Describer(slipway.base)
    clean = slipway.build(CLEAN)
    assert (clean.text("/ran"), clean.text("/text")) == ("12\n", "line\n")
    crlf = CLEAN.replace("\n", "\r\n")
    lower = CLEAN.replace("FROM base AS", "from base as").replace("RUN", "Run").replace("COPY", "copy")
    texts = [crlf, lower, CLEAN.replace("\\", "\\ \t"), CLEAN.rstrip()]
    for saved in [*(text.encode() for text in texts), crlf.encode("utf-8-sig"), crlf.encode("utf-16")]:
        assert describe(slipway.build(saved).layout) == describe(clean.layout), saved


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("My training image\nFROM base\n", ["Dockerfile:1", "My training image", "title"]),
        ("1 FROM base\n2 RUN true\n", ["1 FROM base", "line numbers"]),
        ("1\tFROM base\n2\tRUN true\n", ["FROM base", "line numbers"]),
        ("1\n2\nFROM base\nRUN true\n", ["Dockerfile:1", "line numbers"]),
    ],
)
def test_pasted_text_is_named(slipway, text, words):
    message = slipway.fail(text, status=2)
    assert [word for word in words if word not in message] == [], message


TOO_MUCH = {
    "file": "#" * (3 << 20),
    "instructions": "USER a\n" * 60_000,
    "stages": "FROM base\n" * 2_000,
    "nesting": "ENV A=" + "${A:-" * 10_000 + "}" * 10_000,
    "doubling": "ENV A=x\n" + "ENV A=$A$A\n" * 60,
    "replacing": "ENV A=xxxxxxxx\n" + "ENV A=${A//x/$A}\n" * 10,
    "pattern": "COPY --exclude=" + "*a" * 5_000 + " . /",
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_past_a_limit(slipway, name):
    def allow_little_time():
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    message = slipway(*slipway.build_args(f"FROM base\n{TOO_MUCH[name]}\n"), status=2, preexec_fn=allow_little_time)
    assert "limit" in message.stderr
    assert len(message.stderr) < 5_000


def test_a_stage_of_a_thousand_steps(slipway):
    slipway.write("f", "x")
    steps = [
        f"RUN rm /t/{i - 1} && ls /t | wc -l >> /log" if i % 100 == 0 else f"COPY f /t/{i}" for i in range(1, 1001)
    ]
    image = slipway.build("\n".join(["FROM base", *steps]), "-q")
    assert len(image.manifest["layers"]) <= 127
    assert image.text("/log").split() == [str(98 * i) for i in range(1, 11)]
    assert {int(path.name) for path in (image.root / "t").iterdir()} == {i for i in range(1000) if 0 < i % 100 < 99}
    assert sum(not step.get("empty_layer") for step in image.config["history"]) == len(image.manifest["layers"])
