"""Each rule of `check` on a fault, and on the sound form beside it."""

import json
import re
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
CLONE = "RUN git clone https://example.org/a/b.git"
TORCHES = """RUN pip install torch==2.6.0
RUN pip wheel .
FROM debian:12
RUN --mount=from=0,target=/w pip install torch=={} /w/a.whl"""

# The rule, what follows FROM, and the same put right.
CASES = [
    ("VersionRedirect", "RUN pip install torch>2.6", 'RUN pip install "torch>2.6" >log 2>&1'),
    ("VersionRedirect", "RUN sudo python3 -m pip install a>=1,<2", "RUN echo a>1"),
    ("VersionRedirect", "RUN <<EOF\nset -e\nuv pip install numpy<2\nEOF", "RUN cat <<EOF\npip install a>2\nEOF"),
    ("VersionRedirect", 'RUN ["bash", "-c", "conda install a >= 2"]', 'RUN ["pip", "install", "a>2"]'),
    ("CommandSubstitution", 'ENV A="$(pwd)/x"', "ENV A='$(pwd)' PS1=\"$(pwd)\""),
    ("EmptyPathEntry", "ENV LD_LIBRARY_PATH=/a:", "ENV LD_LIBRARY_PATH=/a${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"),
    ("EmptyPathEntry", "ENV PYTHONPATH=$PYTHONPATH:/a", "ENV PATH=$PATH:/a"),
    ("TrailingComment", "ARG A=1 # why\nRUN echo $A", 'ARG A="1 # why"\nRUN echo $A # why'),
    ("UnusedArg", "ARG A=1", "ARG A=1\nFROM first\nRUN echo $A"),
    ("ArgOutOfScope", "ARG A=1\nRUN echo $A\nFROM debian:12\nRUN echo $A", "ARG GPUS=a;b\nFROM first\nRUN echo $GPUS"),
    ("RepeatedDefault", "ARG A=1\nARG A=2\nRUN echo $A", "ARG A=1\nARG A\nRUN echo $A"),
    (
        "EarlyVolatileArg",
        "ARG BUILD_DATE\nRUN make\nLABEL a=$BUILD_DATE",
        "RUN make\nARG BUILD_DATE\nLABEL a=$BUILD_DATE",
    ),
    ("DuplicateKey", "ENV A=1 A=2", "ENV A=1\nENV A=2"),
    ("SameInstruction", "ENV A=1 B=$A", "ENV A=1\nENV B=$A"),
    ("LegacyKeyValueFormat", "ENV A 1 B=2", "ENV A 1"),
    ("ErasedVariable", 'ENV XLA_FLAGS=""', 'ENV XLA_FLAGS="$XLA_FLAGS -a"'),
    ("BuildSettingShips", "ENV SCCACHE_BUCKET=a", "ENV SCCACHE_BUCKET=a\nFROM debian:12"),
    ("SecretsUsedInArgOrEnv", "ENV HF_TOKEN=abcdef", "ENV TOKEN_FILE=/a TOKENIZERS_PARALLELISM=false"),
    ("MovingTag", "FROM debian", "FROM debian:latest@sha256:" + "0" * 64),
    ("MovingRef", CLONE, CLONE + "\nRUN cd b && git checkout 0123abc"),
    ("MovingRef", f"ARG REF=main\n{CLONE} -b $REF", f"ARG REF=v1.2\n{CLONE} -b $REF"),
    ("MovingRef", "RUN pip install git+https://example.org/a@main", "RUN pip install git+https://example.org/a@v1"),
    ("MovingRef", "ADD https://example.org/a.git#main /a", "ADD https://example.org/a.git#v1.0 /a"),
    ("UnpinnedTool", "RUN pip install cmake", 'RUN pip install "cmake<4"'),
    ("PipedDownload", "RUN curl -sS https://example.org/a | sudo bash", "RUN curl https://example.org/a | grep b"),
    ("PipedDownload", 'RUN sh -c "$(wget -qO- https://example.org/a)"', "RUN curl http://localhost/a | sh"),
    ("UnverifiedDownload", "RUN wget https://example.org/a", "RUN wget https://example.org/a && sha256sum -c b"),
    ("UnverifiedDownload", "ADD https://example.org/a /", f"ADD --checksum=sha256:{'0' * 64} https://example.org/a /"),
    ("PlainHttp", "RUN echo baseurl=http://example.org >a", "RUN echo deb http://example.org a b >c"),
    ("DisabledVerification", "RUN echo gpgcheck=0 >a", "RUN echo gpgcheck=1 >a"),
    ("LookAlikeHost", "ENV A=https://github.com.example.org/a", "ENV A=https://gitlab.example.org/a"),
    ("LookAlikeHost", "ENV A=https://github.mirror.example/a", "ENV A=https://a.github.io/b"),
    ("FixedJobCount", "RUN MAX_JOBS=64 python3 setup.py build", "RUN make -j$(nproc)"),
    ("FixedJobCount", "RUN cmake --build . --parallel 16", "RUN make -j 1"),
    ("IgnoredFailure", "RUN cp a b || true", "RUN grep a b || true"),
    ("RetryLoopSucceeds", "RUN for i in 1 2; do a && break || sleep 1; done", "RUN for i in 1 2; do a && break; done"),
    ("RecursiveChange", "COPY a /a\nRUN chmod -R g+w /a", "RUN mkdir /a && tar xf b -C /a && chmod -R g+w /a"),
    ("LateRemoval", "COPY a.tar /\nRUN tar xf a.tar && rm a.tar", "RUN apt-get update && rm -rf /var/lib/apt/lists/*"),
    ("LateRemoval", "RUN dnf install gcc\nRUN make && dnf remove gcc", "RUN dnf install gcc && dnf remove gcc"),
    (
        "RecursiveChange",
        "RUN a\nRUN find /a -exec chmod g+w {} +",
        "WORKDIR /a\nRUN useradd u && chown -R u /home/u /a",
    ),
    ("MovingRef", f"{CLONE} && git clone c && git checkout v1", f"{CLONE} && git checkout v1"),
    ("UnverifiedDownload", "RUN sha256sum -c a && wget $B && sha256sum b", "RUN wget $B\nRUN sha256sum b | grep 12"),
    ("LookAlikeHost", "FROM nvrc.io/a:1", "FROM gcr.io/a:1\nRUN sed -i s/gpgcheck=0/gpgcheck=1/ a"),
    ("ShippedPackageFile", "COPY a.whl /", "COPY a.whl /\nFROM debian:12"),
    ("MissingMetadata", "COPY build/lib.linux /usr/lib/site-packages", "COPY build/lib /usr/lib"),
    ("TorchMismatch", TORCHES.format("2.7.0"), TORCHES.format("2.6")),
    (
        "TorchInstalledTwice",
        "RUN pip install torch==2.6\nRUN pip install torch==2.7",
        "RUN pip install torch==2.6 torch",
    ),
    (
        "TorchFromAnyIndex",
        "RUN pip install torch --extra-index-url https://example.org/rocm6.4",
        "RUN pip install torch --index-url https://example.org/rocm6.4",
    ),
    ("JSONArgsRecommended", "CMD ['a', 'b']", 'CMD ["a", "b"]'),
    ("MultipleInstructionsDisallowed", 'CMD ["a"]\nCMD ["b"]', 'CMD ["a"]\nFROM first\nCMD ["b"]'),
    ("WorkdirRelativePath", "WORKDIR a", "WORKDIR /a\nWORKDIR b"),
    ("FromPlatformFlagConstDisallowed", "FROM --platform=linux/amd64 a:1", "FROM --platform=$BUILDPLATFORM a:1"),
    ("LostLabel", "LABEL a=b\nFROM first\nFROM debian:12", "LABEL a=b\nFROM first"),
]


def findings(slipway, text):
    result = slipway("check", "--format=json", "-", input=text, status=None)
    found = json.loads(result.stdout)["findings"]
    assert result.returncode == any(one["severity"] == "error" for one in found)
    return found


@pytest.mark.parametrize(("rule", "wrong", "right"), CASES, ids=[case[0] for case in CASES])
def test_rule(slipway, rule, wrong, right):
    (finding,) = findings(slipway, f"FROM debian:12 AS first\n{wrong}\n")
    assert (finding["rule"], finding["line"] > 1, bool(finding["remedy"])) == (rule, True, True)
    assert findings(slipway, f"FROM debian:12 AS first\n{right}\n") == []


def test_every_rule_is_tested_and_documented():
    source = "".join(path.read_text() for path in (REPOSITORY / "src/check").glob("*.cpp"))
    rules = set(re.findall(r'"([A-Z]\w+)",\s+(?:Severity|severity|is_forged|earlier|line\.as)', source))
    assert rules == {case[0] for case in CASES}
    assert not [rule for rule in rules if f"`{rule}`" not in (REPOSITORY / "docs/check.md").read_text()]


def test_a_version_bound_is_shown_quoted_at_its_line(slipway):
    (finding,) = findings(slipway, "FROM a:1\nRUN pip install \\\n  a \\\n  torch>2.6 b\n")
    assert (finding["line"], finding["severity"], finding["remedy"]) == (4, "error", 'quote it: "torch>2.6"')


def test_a_comment_silences_one_rule_for_one_instruction(slipway):
    text = "FROM scratch\n# slipway: ignore UndefinedVar,DuplicateKey it is meant\nENV A=$B A=$(c)\nENV D=1 D=2\n"
    assert [(one["rule"], one["line"]) for one in findings(slipway, text)] == [
        ("CommandSubstitution", 3),
        ("DuplicateKey", 4),
    ]


def test_a_secret_is_not_printed(slipway):
    assert "hunter2" not in slipway("check", "-", input="FROM a:1\nARG PASSWORD=hunter2\n").stdout


def test_build_shows_findings_first_and_goes_on(slipway):
    text = "FROM base AS unused\nRUN cp a b || true\nFROM base\nENV A=1 A=2\nENV B=$(c)\nRUN echo started\n"
    shown = slipway.build(text).result.stderr
    assert shown.index("CommandSubstitution") < shown.index("DuplicateKey") < shown.index("started")
    assert "IgnoredFailure" not in shown
    assert "MovingTag" not in shown


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("tgi-rocm", "MovingTag MovingRef UnpinnedTool RepeatedDefault IgnoredFailure MissingMetadata"),
        (
            "vllm-triton-ubi",
            "LookAlikeHost PlainHttp DisabledVerification VersionRedirect TorchMismatch CommandSubstitution "
            "FixedJobCount DuplicateKey UnusedArg ShippedPackageFile",
        ),
        ("training-workbench-rocm", "LostLabel IgnoredFailure RecursiveChange LateRemoval MovingRef"),
        ("vllm-rocm-base", "EmptyPathEntry TrailingComment PipedDownload RetryLoopSucceeds BuildSettingShips"),
        ("jax-cuda", "MovingRef UnverifiedDownload EarlyVolatileArg ErasedVariable"),
    ],
)
def test_the_faults_of_real_files(slipway, name, rules):
    path = REPOSITORY.parent / f"shared/reference/{name}.Dockerfile"
    if not path.exists():
        pytest.skip("../shared/reference is absent")
    found = {one["rule"] for one in findings(slipway, path.read_text())}
    assert set(rules.split()) <= found
    assert ("TorchMismatch" in found) == ("TorchMismatch" in rules)
